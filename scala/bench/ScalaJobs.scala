package io.ferberite.bench

import java.sql.Timestamp
import java.util.SplittableRandom

import scala.reflect.ClassTag

import org.apache.spark.SparkContext
import org.apache.spark.graphx.{Edge, Graph}
import org.apache.spark.mllib.fpm.FPGrowth
import org.apache.spark.mllib.recommendation.{ALS, Rating}
import org.apache.spark.rdd.RDD

final case class PageKey(site: String, page: Int)
final case class Totals(views: Long, seconds: Double)
final case class Address(town: String, postcode: Option[Int])
final case class Customer(name: String, address: Address, isActive: Boolean)
final case class Purchase(item: Long, count: Int, price: Double, at: Timestamp, channel: String)
final case class Moment(user: String, time: Long)

/** Jobs on case classes, and Spark's own libraries. `ScalaWorkload` calls `run` by name. */
object ScalaJobs {
  private val Maps = 8

  def run(name: String, spark: SparkContext, withDigest: Boolean): String = {
    def generate[T: ClassTag](count: Int)(record: SplittableRandom => T): RDD[T] =
      spark.parallelize(0 until Maps, Maps).flatMap { map =>
        val random = new SplittableRandom(map.toLong)
        Iterator.fill(count / Maps)(record(random))
      }
    def finish(result: RDD[_]): String =
      (if (withDigest) result.map(_.hashCode.toLong).fold(0L)(_ + _) else result.count()).toString

    name match {
      case "reduce" =>
        val views = generate(3000000) { random =>
          (PageKey("site-" + random.nextInt(1000), random.nextInt(1000)), Totals(1, random.nextInt(99) / 4.0))
        }
        finish(views.reduceByKey((a, b) => Totals(a.views + b.views, a.seconds + b.seconds), Maps))
      case "sort" =>
        val moments = generate(3000000)(random => (Moment("user-" + random.nextInt(100000), random.nextLong(1L << 40)), 1))
        implicit val order: Ordering[Moment] = Ordering.by(moment => (moment.user, moment.time))
        finish(moments.sortByKey(ascending = true, Maps))
      case "group" =>
        val purchases = generate(3000000)(random => (random.nextLong(300000), purchase(random)))
        finish(purchases.groupByKey(Maps).mapValues(_.iterator.map(_.item).sum))
      case "join" =>
        val purchases = generate(2000000)(random => (random.nextLong(400000), purchase(random)))
        finish(purchases.join(generate(400000)(random => (random.nextLong(400000), customer(random))), Maps))
      case "pagerank" =>
        val edges = generate(1500000)(random => Edge(random.nextLong(150000), skewed(random, 150000).toLong, 1))
        val ranks = Graph.fromEdges(edges, 0).staticPageRank(5).vertices
        uncached(spark, ranks.filter(_._2 > 2).count().toString)
      case "als" =>
        val ratings = generate(1000000)(random => Rating(random.nextInt(50000), skewed(random, 10000), random.nextInt(5) + 1.0))
        val model = new ALS().setRank(10).setIterations(3).setBlocks(Maps).setSeed(1).run(ratings)
        uncached(spark, model.userFeatures.count().toString)
      case "fpgrowth" =>
        val baskets = generate(16000)(random => Array.fill(12)("item-" + skewed(random, 300)).distinct)
        val sets = new FPGrowth().setMinSupport(0.002).setNumPartitions(Maps).run(baskets).freqItemsets
        finish(sets.map(set => (set.items.toSet, set.freq)))
    }
  }

  private def uncached(spark: SparkContext, result: String): String = {
    spark.getPersistentRDDs.values.foreach(_.unpersist(blocking = true))
    result
  }

  private def skewed(random: SplittableRandom, bound: Int): Int = (math.pow(random.nextDouble(), 3) * bound).toInt

  private def purchase(random: SplittableRandom) = Purchase(
    random.nextLong(1000000), 1 + random.nextInt(9), random.nextInt(100000) / 100.0,
    new Timestamp(1700000000000L + random.nextInt(1 << 30)), if (random.nextBoolean()) "web" else "shop")

  private def customer(random: SplittableRandom) = Customer(
    "customer-" + random.nextInt(1 << 30),
    Address("town-" + random.nextInt(2000), Some(random.nextInt(99999)).filter(_ % 5 > 0)), random.nextBoolean())
}
