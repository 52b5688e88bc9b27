package io.ferberite.spark;

import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ferberite.spark.rdd.KeyOrdering;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.rdd.ShuffledRDD;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import scala.Tuple2;
import scala.Tuple3;
import scala.math.Ordering;
import scala.math.Ordering$;

/** Sorting. */
class RddSortingTest extends RddFixture {
  private static final AtomicLong COMPARISONS = new AtomicLong();

  private static JavaPairRDD<Object, Object> sortedBy(
      JavaPairRDD<Object, Object> input, Ordering<Object> ordering) {
    var shuffled =
        new ShuffledRDD<Object, Object, Object>(input.rdd(), new HashPartitioner(1), ANY, ANY, ANY);
    return new JavaPairRDD<>(shuffled.setKeyOrdering(ordering), ANY, ANY);
  }

  @SuppressWarnings("unchecked")
  private static Ordering<Object> untyped(Ordering<?> ordering) {
    return (Ordering<Object>) ordering;
  }

  @ParameterizedTest
  @MethodSource("settings")
  void knownOrderingsSortNativelyAndStably(List<String> settings) throws Exception {
    spark.use(settings.toArray(String[]::new));
    Ordering<Object> ints = untyped(Ordering.Int$.MODULE$);
    Ordering<Object> longs = untyped(Ordering.Long$.MODULE$);
    Ordering<Object> doubles =
        untyped(
            (Object) Ordering.Double$.MODULE$ instanceof Ordering<?> own ? own : totalDoubles());
    Ordering<Object> strings = untyped(Ordering.String$.MODULE$);
    var orderings =
        Map.of(
            Fields.INT, ints,
            Fields.LONG, longs.reverse(),
            Fields.DOUBLE, doubles,
            Fields.STRING, strings.reverse(),
            Fields.PAIR, untyped(Ordering$.MODULE$.Tuple2(strings, longs)),
            Fields.PRIMITIVE_PAIR, untyped(Ordering$.MODULE$.Tuple2(ints, doubles)).reverse());
    orderings.forEach((keys, ordering) -> {
      assertNotNull(KeyOrdering.known(ordering), keys.name());
      assertStablySorted(keys.name(), numbered(keys), ordering, input -> sortedBy(input, ordering));
    });
    for (Fields keys : List.of(Fields.LONG, Fields.DOUBLE, Fields.STRING)) {
      assertStablySorted(
          "Java " + keys, numbered(keys), RddFixture::natural, input -> input.sortByKey(true, 3));
      assertStablySorted(
          "Java down " + keys,
          numbered(keys),
          (a, b) -> natural(b, a),
          input -> input.sortByKey(false, 3));
    }
    var reversed = Ordering$.MODULE$.comparatorToOrdering(Collections.reverseOrder());
    assertNotNull(KeyOrdering.known(reversed));
    assertStablySorted(
        "reverseOrder", numbered(Fields.INT), reversed, input -> sortedBy(input, reversed));
  }

  /** From Scala 2.13. */
  private static Ordering<?> totalDoubles() throws ReflectiveOperationException {
    return (Ordering<?>)
        Class.forName("scala.math.Ordering$DeprecatedDoubleOrdering$")
            .getField("MODULE$")
            .get(null);
  }

  @ParameterizedTest
  @MethodSource("settings")
  void otherSortsGiveStocksKeysInStocksOrder(List<String> settings) throws Exception {
    spark.use(settings.toArray(String[]::new));
    Pairs rareNan =
        (random, i) ->
            new Tuple2<>(
                i == 9000 ? Double.longBitsToDouble(-1L) : Fields.DOUBLE.next(random, 999), 0);
    for (var input :
        List.of(
            generate(Fields.OBJECT, Fields.INT),
            generate(Fields.LARGE, Fields.INT),
            generate(Fields.LONG, Fields.LONG_THEN_OBJECT),
            generate(2, RECORDS, rareNan))) {
      assertSame(
          "keys",
          true,
          () ->
              input
                  .repartitionAndSortWithinPartitions(new HashPartitioner(2))
                  .mapValues(value -> 0));
      assertSame(
          "pairs", false, () -> input.repartitionAndSortWithinPartitions(new HashPartitioner(2)));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {KRYO, LITTLE_MEMORY})
  void aComparatorHasTheLastWord(String setting) {
    spark.use(setting);
    Order signedBytes = (a, b) -> Arrays.compare((byte[]) a, (byte[]) b);
    assertSortsBy("signed bytes", numbered(Fields.BYTES), signedBytes);
    assertSortsBy("descending", numbered(Fields.LONG), (a, b) -> natural(b, a));
    assertSortsBy(
        "by length",
        numbered(Fields.STRING),
        (a, b) -> ((String) a).length() - ((String) b).length());
    assertSortsBy(
        "by hash", numbered(Fields.STRING), (a, b) -> Integer.compare(a.hashCode(), b.hashCode()));

    // Each run agrees with the guess. Only the merge, and only late, sees that two keys tie.
    Pairs rising = (random, i) -> new Tuple2<>(i == 0 ? 299_999L : 2L * i, i);
    assertSortsBy(
        "late tie",
        generate(1, 160_000, rising),
        (a, b) -> Long.compare((long) a / 2, (long) b / 2));
  }

  @Test
  void aSecondarySortOfTuplesCostsFewComparisons() {
    spark.use(KRYO);
    int count = 150_000;
    Pairs clicks =
        (random, i) -> {
          String user = "group/".repeat(random.nextInt(3)) + random.nextInt(300);
          int year = random.nextInt(2001, 2031);
          return new Tuple2<>(new Tuple3<>(year, user, random.nextLong(1L << 40)), i);
        };
    Order latestFirst =
        (a, b) -> {
          COMPARISONS.incrementAndGet();
          var first = (Tuple3<?, ?, ?>) a;
          var second = (Tuple3<?, ?, ?>) b;
          int sign = natural(second._1(), first._1());
          sign = sign != 0 ? sign : natural(first._2(), second._2());
          return sign != 0 ? sign : natural(second._3(), first._3());
        };
    assertStablySorted(
        "clicks",
        generate(1, count, clicks),
        latestFirst,
        pairs -> {
          COMPARISONS.set(0);
          return pairs.repartitionAndSortWithinPartitions(new One(), latestFirst);
        });
    assertTrue(COMPARISONS.get() < 4L * count, COMPARISONS + " comparisons");
  }

  private static void assertSortsBy(String what, JavaPairRDD<Object, Object> input, Order order) {
    assertStablySorted(
        what, input, order, pairs -> pairs.repartitionAndSortWithinPartitions(new One(), order));
  }
}
