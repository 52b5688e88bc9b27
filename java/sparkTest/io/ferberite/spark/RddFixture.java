package io.ferberite.spark;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.Partitioner;
import org.apache.spark.api.java.JavaPairRDD;
import org.junit.jupiter.api.extension.RegisterExtension;
import scala.Tuple2;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/** Seeded pairs for the tests of RDDs, with stock Spark as the oracle. */
abstract class RddFixture {
  static final String KRYO = "spark.serializer=org.apache.spark.serializer.KryoSerializer";
  static final String JAVA = "spark.serializer=org.apache.spark.serializer.JavaSerializer";
  static final String SPILLS = LocalSpark.FORCE_SPILL + 1700;
  static final String LITTLE_MEMORY = "spark.ferberite.memory=4m";

  /** Spark can then grant 19 MB in all. */
  static final String SMALL_POOL = "spark.memory.fraction=0.01";

  static final int RECORDS = 12_000;
  static final ClassTag<Object> ANY = ClassTag$.MODULE$.Any();

  @RegisterExtension static final LocalSpark spark = new LocalSpark();

  interface Pairs extends Serializable {
    Tuple2<Object, Object> next(Random random, int number);
  }

  static Stream<List<String>> settings() {
    return Stream.of(List.of(KRYO, SPILLS, LITTLE_MEMORY), List.of(JAVA));
  }

  static JavaPairRDD<Object, Object> generate(int maps, int count, Pairs pairs) {
    return spark
        .context()
        .parallelize(IntStream.range(0, maps).boxed().toList(), maps)
        .flatMapToPair(map -> {
          Random random = new Random(map);
          return IntStream.range(0, count).mapToObj(i -> pairs.next(random, i)).iterator();
        });
  }

  static JavaPairRDD<Object, Object> generate(Fields keys, Fields values) {
    return generate(
        2, RECORDS, (random, i) -> new Tuple2<>(keys.next(random, 5000), values.next(random, 99)));
  }

  /** The values give the input order within the one map. */
  static JavaPairRDD<Object, Object> numbered(Fields keys) {
    return generate(1, 2 * RECORDS, (random, i) -> new Tuple2<>(keys.next(random, 5000), i));
  }

  static List<List<String>> partitions(JavaPairRDD<?, ?> pairs, boolean ordered) {
    return pairs
        .map(pair -> Fields.show(pair._1()) + " = " + Fields.show(pair._2()))
        .glom()
        .collect()
        .stream()
        .map(lines -> ordered ? List.copyOf(lines) : lines.stream().sorted().toList())
        .toList();
  }

  static void assertSame(String what, boolean ordered, Supplier<JavaPairRDD<?, ?>> job)
      throws Exception {
    List<List<String>> stock = spark.onStock(() -> partitions(job.get(), ordered));
    assertTrue(stock.stream().anyMatch(partition -> !partition.isEmpty()));
    assertTrue(stock.equals(partitions(job.get(), ordered)), what);
  }

  /** Counts the instances among the values of one group. */
  static void assertNoMoreObjectsThanStock(Pairs ofOneKey) throws Exception {
    Callable<Integer> objects =
        () ->
            generate(1, 30_000, ofOneKey)
                .groupByKey(1)
                .map(group -> {
                  Set<Object> distinct = Collections.newSetFromMap(new IdentityHashMap<>());
                  group._2().forEach(distinct::add);
                  return distinct.size();
                })
                .first();
    assertTrue(objects.call() <= spark.onStock(objects));
  }

  /** Stock's own sort is stable only while it does not spill, so the oracle is the JDK's. */
  static void assertStablySorted(
      String what,
      JavaPairRDD<Object, Object> input,
      Comparator<Object> order,
      Function<JavaPairRDD<Object, Object>, JavaPairRDD<Object, Object>> sort) {
    List<Tuple2<Object, Object>> expected = new ArrayList<>(input.collect());
    expected.sort(Comparator.comparing(Tuple2::_1, order));
    List<Tuple2<Object, Object>> sorted = sort.apply(input).collect();
    assertTrue(
        expected.stream()
            .map(Fields::show)
            .toList()
            .equals(sorted.stream().map(Fields::show).toList()),
        what);
  }

  @SuppressWarnings("unchecked")
  static int natural(Object a, Object b) {
    return ((Comparable<Object>) a).compareTo(b);
  }

  static final class One extends Partitioner {
    @Override
    public int numPartitions() {
      return 1;
    }

    @Override
    public int getPartition(Object key) {
      return 0;
    }
  }
}
