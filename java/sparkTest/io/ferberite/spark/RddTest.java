package io.ferberite.spark;

import static io.ferberite.Unsupported.onUnsupportedPlatform;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ferberite.bridge.NativeLibrary;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.Partitioner;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.TaskContextImpl;
import org.apache.spark.TaskKilledException;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.MemoryMode;
import org.apache.spark.rdd.ShuffledRDD;
import org.apache.spark.serializer.JavaSerializer;
import org.apache.spark.util.MutablePair;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import scala.Option;
import scala.Tuple2;
import scala.math.Ordering;
import scala.math.Ordering$;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/** RDD operations on seeded data, with stock Spark as the oracle. */
class RddTest {
  private static final String KRYO = "spark.serializer=org.apache.spark.serializer.KryoSerializer";
  private static final String JAVA = "spark.serializer=org.apache.spark.serializer.JavaSerializer";
  private static final String SPILLS = "spark.shuffle.spill.numElementsForceSpillThreshold=1700";
  private static final String LITTLE_MEMORY = "spark.ferberite.memory=4m";
  private static final int RECORDS = 12_000;
  private static final ClassTag<Object> ANY = ClassTag$.MODULE$.Any();

  @RegisterExtension static final LocalSpark spark = new LocalSpark();

  private interface Order extends Comparator<Object>, Serializable {}

  private interface Pairs extends Serializable {
    Tuple2<Object, Object> next(Random random, int number);
  }

  static Stream<List<String>> settings() {
    return Stream.of(List.of(KRYO, SPILLS, LITTLE_MEMORY), List.of(JAVA));
  }

  private static JavaPairRDD<Object, Object> generate(int maps, int count, Pairs pairs) {
    return spark
        .context()
        .parallelize(IntStream.range(0, maps).boxed().toList(), maps)
        .flatMapToPair(
            map -> {
              Random random = new Random(map);
              return IntStream.range(0, count).mapToObj(i -> pairs.next(random, i)).iterator();
            });
  }

  private static JavaPairRDD<Object, Object> generate(Fields keys, Fields values) {
    return generate(
        2, RECORDS, (random, i) -> new Tuple2<>(keys.next(random, 5000), values.next(random, 99)));
  }

  /** The values give the input order within the one map. */
  private static JavaPairRDD<Object, Object> numbered(Fields keys) {
    return generate(1, 2 * RECORDS, (random, i) -> new Tuple2<>(keys.next(random, 5000), i));
  }

  private static List<List<String>> partitions(JavaPairRDD<?, ?> pairs, boolean ordered) {
    return pairs
        .map(pair -> Fields.show(pair._1()) + " = " + Fields.show(pair._2()))
        .glom()
        .collect()
        .stream()
        .map(lines -> ordered ? List.copyOf(lines) : lines.stream().sorted().toList())
        .toList();
  }

  private static void assertSame(String what, boolean ordered, Supplier<JavaPairRDD<?, ?>> job)
      throws Exception {
    List<List<String>> stock = spark.onStock(() -> partitions(job.get(), ordered));
    assertTrue(stock.stream().anyMatch(partition -> !partition.isEmpty()));
    assertTrue(stock.equals(partitions(job.get(), ordered)), what);
  }

  /** Stock's own sort is stable only while it does not spill, so the oracle is the JDK's. */
  private static void assertStablySorted(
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

  private static JavaPairRDD<Object, Object> sortedBy(
      JavaPairRDD<Object, Object> input, Ordering<Object> ordering) {
    var shuffled =
        new ShuffledRDD<Object, Object, Object>(input.rdd(), new HashPartitioner(1), ANY, ANY, ANY);
    return new JavaPairRDD<>(shuffled.setKeyOrdering(ordering), ANY, ANY);
  }

  @ParameterizedTest
  @MethodSource("settings")
  void everyKindOfFieldComesBackAsItselfInInputOrder(List<String> settings) throws Exception {
    spark.use(settings.toArray(String[]::new));
    for (Fields kind : Fields.values()) {
      Pairs pairs = (random, i) -> new Tuple2<>(i, kind.next(random, 999));
      List<String> expected = partitions(generate(1, RECORDS, pairs), true).get(0);
      var moved = partitions(generate(1, RECORDS, pairs).partitionBy(new HashPartitioner(3)), true);
      assertTrue(
          expected.equals(
              IntStream.range(0, RECORDS).mapToObj(i -> moved.get(i % 3).get(i / 3)).toList()),
          kind.name());
    }
    assertSame(
        "object keys",
        false,
        () -> generate(Fields.OBJECT, Fields.OBJECT).partitionBy(new HashPartitioner(300)));
    assertSame("repartition", false, () -> generate(Fields.BYTES, Fields.PAIR).repartition(3));
    assertSame(
        "join",
        false,
        () ->
            generate(Fields.LONG, Fields.OBJECT)
                .distinct()
                .join(generate(Fields.LONG, Fields.INT).reduceByKey((a, b) -> 0), 3));
    assertSame(
        "cogroup",
        false,
        () ->
            generate(Fields.STRING_OR_NULL, Fields.INT)
                .cogroup(generate(Fields.STRING_OR_NULL, Fields.OBJECT), 3));
  }

  @ParameterizedTest
  @MethodSource("settings")
  void groupsAreStocks(List<String> settings) throws Exception {
    spark.use(settings.toArray(String[]::new));
    for (Fields keys :
        List.of(
            Fields.INT,
            Fields.STRING,
            Fields.STRING_OR_NULL,
            Fields.PAIR,
            Fields.LONG_THEN_OBJECT,
            Fields.LARGE)) {
      assertSame(
          "groupByKey " + keys, false, () -> generate(keys, Fields.PRIMITIVE_PAIR).groupByKey(3));
    }
    for (Fields values : List.of(Fields.OBJECT, Fields.LONG_THEN_OBJECT, Fields.LARGE)) {
      assertSame(
          "groupByKey of " + values, false, () -> generate(Fields.LONG, values).groupByKey(3));
    }
    assertSame(
        "distinct",
        false,
        () ->
            generate(Fields.STRING, Fields.INT)
                .keys()
                .distinct(3)
                .mapToPair(key -> new Tuple2<>(key, 0)));
  }

  @Test
  void javaSerializationsStreamsMayBeRestarted() throws Exception {
    Pairs large =
        (random, i) ->
            new Tuple2<>(new Fields.Thing(i), new ArrayList<>(List.of("x".repeat(9000) + i)));
    assertSame(
        "40 MB",
        false,
        () ->
            generate(1, 4500, large)
                .partitionBy(new HashPartitioner(7))
                .mapValues(Object::hashCode));
  }

  /** Stock's answer for these depends on whether it spills, so neither side does. */
  @Test
  void keysWithTwoNotionsOfEqualityAreGroupedAsStockDoes() throws Exception {
    for (Fields keys : List.of(Fields.DOUBLE, Fields.MIXED_NUMBERS, Fields.PRIMITIVE_PAIR)) {
      assertSame("groupByKey " + keys, false, () -> numbered(keys).groupByKey(2));
      assertSame(
          "reduceByKey " + keys,
          false,
          () -> numbered(keys).reduceByKey((a, b) -> (int) a + (int) b, 2));
    }
  }

  /** More keys than the table takes, then keys that it has, and last maybe one oddity. */
  private static JavaPairRDD<Object, Object> overflowing(Object lastKey, Object lastValue) {
    return generate(
        1,
        90_000,
        (random, i) ->
            i == 89_000
                ? new Tuple2<>(lastKey, lastValue)
                : new Tuple2<>(i < 60_000 ? (Object) ("k" + i) : "k" + random.nextInt(70_000), i));
  }

  @ParameterizedTest
  @ValueSource(strings = {KRYO, JAVA, LITTLE_MEMORY})
  void aMapFoldsEachKeyInInputOrderFromOneZero(String setting) throws Exception {
    spark.use(setting);
    Object[][] oddities = {
      {"k5", 1}, {null, 1}, {7L, 1}, {"k50000", new Fields.Thing(1)}, {"k9", "x".repeat(20_000)}
    };
    for (Object[] last : oddities) {
      assertSame(
          "aggregateByKey with " + Fields.show(last[0]),
          false,
          () ->
              overflowing(last[0], last[1])
                  .aggregateByKey(
                      "zero", 3, (text, value) -> text + " " + value, (a, b) -> a + " + " + b));
    }
  }

  @ParameterizedTest
  @MethodSource("settings")
  void combinersAreStocks(List<String> settings) throws Exception {
    spark.use(settings.toArray(String[]::new));
    for (int variety : new int[] {3, 50_000}) {
      Pairs counts = (random, i) -> new Tuple2<>(Fields.LONG.next(random, variety), (long) i);
      assertSame(
          "reduceByKey",
          false,
          () -> generate(3, 40_000, counts).reduceByKey((a, b) -> (long) a + (long) b, 2));
      assertSame(
          "combineByKey",
          false,
          () ->
              generate(3, 40_000, counts)
                  .combineByKey(
                      value -> new ArrayList<>(List.of(value)),
                      (list, value) -> {
                        list.add(value);
                        return list;
                      },
                      (a, b) -> {
                        a.addAll(b);
                        return a;
                      },
                      2));
    }
  }

  @Test
  void combinersThatOutgrowTheTableAreHandedToSpark() throws Exception {
    Pairs large = (random, i) -> new Tuple2<>(i % 500, "v".repeat(1000) + i);
    assertSame(
        "lengths",
        false,
        () ->
            generate(1, 30_000, large)
                .reduceByKey((a, b) -> a + "" + b, 2)
                .mapValues(Object::hashCode));
  }

  @SuppressWarnings("unchecked")
  private static Ordering<Object> untyped(Ordering<?> ordering) {
    return (Ordering<Object>) ordering;
  }

  @SuppressWarnings("unchecked")
  private static int natural(Object a, Object b) {
    return ((Comparable<Object>) a).compareTo(b);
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
    orderings.forEach(
        (keys, ordering) -> {
          assertFalse(KeyOrdering.of(ordering).collation.isGuessed(), keys.name());
          assertStablySorted(
              keys.name(), numbered(keys), ordering, input -> sortedBy(input, ordering));
        });
    for (Fields keys : List.of(Fields.LONG, Fields.DOUBLE, Fields.STRING)) {
      assertStablySorted(
          "Java " + keys, numbered(keys), RddTest::natural, input -> input.sortByKey(true, 3));
      assertStablySorted(
          "Java down " + keys,
          numbered(keys),
          (a, b) -> natural(b, a),
          input -> input.sortByKey(false, 3));
    }
    var reversed = Ordering$.MODULE$.comparatorToOrdering(Collections.reverseOrder());
    assertFalse(KeyOrdering.of(reversed).collation.isGuessed());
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

  private static void assertSortsBy(String what, JavaPairRDD<Object, Object> input, Order order) {
    assertStablySorted(
        what, input, order, pairs -> pairs.repartitionAndSortWithinPartitions(new One(), order));
  }

  private static final class One extends Partitioner {
    @Override
    public int numPartitions() {
      return 1;
    }

    @Override
    public int getPartition(Object key) {
      return 0;
    }
  }

  @Test
  @SuppressWarnings({"unchecked", "rawtypes"})
  void aReusedPairGivesDistinctRecords() {
    var reused =
        spark
            .context()
            .parallelize(List.of(0), 1)
            .flatMap(
                map -> {
                  MutablePair<Object, Object> pair = new MutablePair<>();
                  return IntStream.range(0, 999).mapToObj(i -> pair.update(i, "v" + i)).iterator();
                });
    var shuffled = new ShuffledRDD(reused.rdd(), new HashPartitioner(1), ANY, ANY, ANY);
    var expected = IntStream.range(0, 999).mapToObj(i -> new Tuple2<>(i, "v" + i)).toList();
    assertEquals(expected, new JavaPairRDD<>(shuffled, ANY, ANY).collect());
  }

  /** About 45 MB for one reducer, which has 2 MB. */
  private static JavaPairRDD<Object, Object> large() {
    spark.use(LITTLE_MEMORY);
    return generate(
        2, 200_000, (random, i) -> new Tuple2<>(random.nextLong(50_000), "v".repeat(100)));
  }

  @Test
  void readersWorkOnTwentyTimesTheirMemory() throws Exception {
    var input = large();
    var stages =
        spark.stagesOf(
            () -> {
              var keys =
                  input
                      .sortByKey(true, 1)
                      .map(
                          pair -> {
                            assertTrue(NativeLibrary.reservedBytes() <= 2 << 20);
                            return (long) pair._1();
                          })
                      .collect();
              assertTrue(keys.equals(input.keys().collect().stream().sorted().toList()));
              return null;
            });
    assertTrue(
        stages.stream().anyMatch(stage -> stage.taskMetrics().memoryBytesSpilled() > 40 << 20));
    assertSame(
        "sizes", false, () -> input.groupByKey(1).mapValues(group -> Fields.show(group).length()));
  }

  @ParameterizedTest
  @ValueSource(strings = {"spark.ferberite.memory=200m", "spark.ferberite.memory=20m"})
  void aReaderGivesItsMemoryBackWhileItIsRead(String setting) {
    spark.use(setting);
    assertSortSurvives(200_000, 77_777, RddTest::takeAllMemory);
  }

  @Test
  void aSpillThatFailsWhileReadingRepeatsNoRecord() {
    assertSortSurvives(
        30_000,
        1,
        () -> {
          // A kill fails the spill's first write, and is then taken back.
          TaskContextImpl task = (TaskContextImpl) TaskContext.get();
          task.markInterrupted("test");
          assertThrows(TaskKilledException.class, RddTest::takeAllMemory);
          var reason = TaskContextImpl.class.getDeclaredField("reasonIfKilled");
          reason.setAccessible(true);
          reason.set(task, Option.empty());
        });
  }

  private interface Disturbance extends Serializable {
    void run() throws Exception;
  }

  /** Sorts {@code count} pairs, and disturbs the reader once it has given {@code after} of them. */
  private static void assertSortSurvives(int count, int after, Disturbance disturbance) {
    Pairs pairs = (random, i) -> new Tuple2<>(random.nextLong(50_000), i + "v".repeat(60));
    assertStablySorted(
        "disturbed after " + after,
        generate(1, count, pairs),
        RddTest::natural,
        input ->
            input
                .sortByKey(true, 1)
                .mapPartitionsToPair(
                    sorted -> {
                      List<Tuple2<Object, Object>> all = new ArrayList<>();
                      while (sorted.hasNext()) {
                        all.add(sorted.next());
                        if (all.size() == after) {
                          disturbance.run();
                        }
                      }
                      return all.iterator();
                    }));
  }

  private static void takeAllMemory() {
    var memory = TaskContext.get().taskMemoryManager();
    long ours = memory.getMemoryConsumptionForThisTask();
    assertTrue(ours > 0);
    MemoryConsumer other =
        new MemoryConsumer(memory, 1 << 20, MemoryMode.ON_HEAP) {
          @Override
          public long spill(long size, MemoryConsumer trigger) {
            return 0;
          }
        };
    try {
      other.freeMemory(other.acquireMemory(1L << 40));
    } catch (TaskKilledException killed) {
      // Spark has granted the rest of its pool by now, and would report that as a leak.
      memory.releaseExecutionMemory(memory.getMemoryConsumptionForThisTask() - ours, other);
      throw killed;
    }
    assertEquals(0, memory.getMemoryConsumptionForThisTask());
    assertEquals(0, NativeLibrary.reservedBytes());
  }

  @Test
  void abandonedReadersAndChainedShufflesFreeEverything() throws Exception {
    var input = large();
    assertEquals(0L, input.sortByKey(true, 1).first()._1());
    assertEquals(0L, input.groupByKey(1).keys().sortBy(key -> key, true, 2).first());
    assertEquals(1, input.groupByKey(1).take(1).size());
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2, 3})
  void weWriteNoMoreBytesThanKryo(int shape) throws Exception {
    spark.use(KRYO);
    Callable<Long> bytes =
        () -> {
          Pairs pairs =
              (random, i) ->
                  switch (shape) {
                    case 0 -> new Tuple2<>("key-" + random.nextInt(400_000), 1L);
                    case 1 -> new Tuple2<>(random.nextLong(), (long) i);
                    case 2 ->
                        new Tuple2<>(random.nextInt(-999, 999), "value " + random.nextInt(99));
                    default -> new Tuple2<>(i, new Fields.Thing(random.nextInt(999)));
                  };
          var input = generate(2, 100_000, pairs);
          return spark.shuffleBytesOf(
              () ->
                  (shape == 0
                          ? input.reduceByKey((a, b) -> a, 4)
                          : input.partitionBy(new HashPartitioner(4)))
                      .count());
        };
    long stock = spark.onStock(bytes);
    long ours = bytes.call();
    assertTrue(ours <= stock, ours + " bytes against " + stock);
  }

  /** Unknown to us. */
  public static final class OwnSerializer extends JavaSerializer {
    public OwnSerializer() {
      super(SparkEnv.get().conf());
    }
  }

  @Test
  void anotherSerializerGoesToStockUnlessStrict() throws Exception {
    Callable<Long> count =
        () ->
            new ShuffledRDD<Object, Object, Object>(
                    numbered(Fields.INT).rdd(), new One(), ANY, ANY, ANY)
                .setSerializer(new OwnSerializer())
                .count();
    assertTrue(
        assertThrows(IllegalStateException.class, count::call)
            .getMessage()
            .contains("OwnSerializer"));
    spark.use(Settings.STRICT + "=false");
    assertEquals(2 * RECORDS, count.call());
  }

  @Test
  void withoutTheLibraryShufflesGoToStockUnlessStrict() throws Exception {
    onUnsupportedPlatform(
        () -> {
          spark.use("spark.app.name=unsupported");
          var refusal =
              assertThrows(IllegalStateException.class, numbered(Fields.INT).repartition(2)::count);
          assertTrue(refusal.getMessage().contains("-sparc"), refusal.getMessage());
          spark.session().conf().set(Settings.STRICT, false);
          assertEquals(2 * RECORDS, numbered(Fields.INT).repartition(2).count());
          return null;
        });
  }
}
