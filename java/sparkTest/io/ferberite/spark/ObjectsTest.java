package io.ferberite.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.serializers.FieldSerializer;
import io.ferberite.Program;
import io.ferberite.bridge.RecordBatch;
import io.ferberite.spark.codec.DirectCodec;
import io.ferberite.spark.codec.PairEncoder;
import io.ferberite.spark.compat.Internals;
import java.io.Serializable;
import java.lang.management.ManagementFactory;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.serializer.KryoRegistrator;
import org.apache.spark.util.collection.Spillable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import scala.Tuple2;

/** Case classes and other objects, from a jar that only the tasks' class loader has. */
class ObjectsTest extends RddFixture {
  private static final String ASKS_AT_ONCE = "spark.shuffle.spill.initialMemoryThreshold=1";

  /** What needs neither serializer. */
  private static final List<String> VALUES =
      List.of(
          "nested",
          "small",
          "tuples",
          "library",
          "shared",
          "twice",
          "body",
          "subclass",
          "unserializable");

  /** What may change, so that only Kryo is known to write it as it then is. */
  private static final List<String> MUTABLE = List.of("arrays", "beans", "lazy");

  private static final List<String> JAVAS_HOOKS = List.of("writing", "resolving");
  private static final List<String> NEVER_DIRECT = List.of("cycle", "external", "collection");

  private static void use(String... settings) {
    spark.use(
        Stream.concat(
                Stream.of(settings), Stream.of("spark.jars=" + System.getProperty("samples.jar")))
            .toArray(String[]::new));
  }

  private static Class<?> samples() throws ClassNotFoundException {
    return Class.forName("example.Samples", true, Thread.currentThread().getContextClassLoader());
  }

  private static Object sample(String kind, int id) {
    try {
      return samples().getMethod("make", String.class, int.class).invoke(null, kind, id);
    } catch (ReflectiveOperationException cause) {
      throw new LinkageError(kind, cause);
    }
  }

  private static String show(Object field) throws ReflectiveOperationException {
    return (String) samples().getMethod("show", Object.class).invoke(null, field);
  }

  private static JavaPairRDD<Object, Object> shown(JavaPairRDD<?, ?> pairs) {
    return pairs.mapToPair(pair -> new Tuple2<>(show(pair._1()), show(pair._2())));
  }

  /** Whether a map would encode such an object without the serializer. */
  private static boolean isDirect(Pairs pairs) {
    var shuffle = HandRun.shuffleOf(generate(1, 0, null).partitionBy(new One()).rdd());
    return spark
        .context()
        .parallelize(List.of(0), 1)
        .map(ignored -> {
          RecordBatch batch = new RecordBatch();
          var manager = (FerberiteShuffleManager) SparkEnv.get().shuffleManager();
          try (var encoder =
              new PairEncoder(shuffle, manager.taskOfSort(TaskContext.get()), batch, full -> {})) {
            encoder.tryEncode(pairs.next(new Random(1), 1)._1(), null, 0);
          }
          return DirectCodec.isDirect(batch.array()[0]);
        })
        .first();
  }

  /** Whether none of Spark's own collections has asked for memory in the job's last stage. */
  private static boolean staysNative(JavaPairRDD<?, ?> job) {
    return job.mapPartitions(
            pairs -> {
              var consumers =
                  (Set<?>)
                      Internals.fieldIfPresent(TaskContext.get().taskMemoryManager(), "consumers");
              boolean isNative = consumers.stream().noneMatch(Spillable.class::isInstance);
              pairs.forEachRemaining(pair -> {});
              return List.of(isNative).iterator();
            })
        .reduce(Boolean::logicalAnd);
  }

  @ParameterizedTest
  @ValueSource(strings = {JAVA, KRYO})
  void eachKindComesBackAsTheSerializerWouldGiveIt(String serializer) throws Exception {
    use(serializer);
    for (var kinds : List.of(VALUES, MUTABLE, JAVAS_HOOKS, NEVER_DIRECT, List.of("deep"))) {
      for (String kind : kinds) {
        Pairs pairs = (random, i) -> new Tuple2<>(sample(kind, i), sample(kind, i + 1));
        assertSame(kind, true, () -> shown(generate(1, 200, pairs).partitionBy(new One())));
        boolean needsSerializer =
            kinds.equals(NEVER_DIRECT)
                || (serializer.equals(JAVA)
                    && (kinds.equals(MUTABLE) || kinds.equals(JAVAS_HOOKS)));
        assertEquals(!needsSerializer, isDirect(pairs), kind);
      }
    }
  }

  private record Rounded(int number, String text) implements Serializable {
    Rounded {
      number = number * 2;
    }
  }

  @Test
  void aRecordsConstructorRunsAsOftenAsOnStock() throws Exception {
    Pairs pairs = (random, i) -> new Tuple2<>(new Rounded(i % 20_000, "key"), new Rounded(i, null));
    assertSame("groups", false, () -> generate(1, 30_000, pairs).groupByKey(2));
    assertSame("folds", false, () -> generate(1, 30_000, pairs).reduceByKey((a, b) -> b, 2));
    assertTrue(isDirect(pairs));
  }

  private static int hashInOrder(Iterable<Object> values) {
    int hash = 0;
    for (Object value : values) {
      hash = hash * 31 + value.hashCode();
    }
    return hash;
  }

  /** With one map, stock keeps the first of equal keys and the order of their values. */
  @ParameterizedTest
  @ValueSource(strings = {JAVA, KRYO})
  void keysAreGroupedByTheirOwnEquality(String serializer) throws Exception {
    use(serializer, LITTLE_MEMORY, ASKS_AT_ONCE);
    for (String kind : List.of("nested", "caseless", "colliding", "body", "reals", "mixed")) {
      Pairs pairs =
          (random, i) -> new Tuple2<>(sample(kind, random.nextInt(60_000)), sample("visit", i));
      List<Supplier<JavaPairRDD<?, ?>>> jobs =
          List.of(
              () ->
                  generate(1, 36_000, pairs)
                      .aggregateByKey(
                          0, 2, (sum, value) -> sum * 31 + value.hashCode(), Integer::sum),
              () -> generate(1, 36_000, pairs).groupByKey(2).mapValues(ObjectsTest::hashInOrder));
      for (var job : jobs) {
        assertSame(kind, false, () -> shown(job.get()));
        assertEquals(!kind.equals("mixed"), staysNative(job.get()), kind);
      }
    }
  }

  @Test
  void aMapKeepsTheFirstOfEqualKeysAndOnesThatEqualOnlyThemselves() throws Exception {
    use();
    Pairs late = (random, i) -> new Tuple2<>(sample("caseless", i == 69_999 ? 1 : 2 * i), 1);
    byte[] shared = {1};
    Pairs withArray = (random, i) -> new Tuple2<>(new Tuple2<>(i % 20_000, shared), 1);
    for (Pairs pairs : List.of(late, withArray)) {
      assertSame(
          "sums",
          false,
          () -> generate(1, 70_000, pairs).reduceByKey((a, b) -> (int) a + (int) b, 1));
    }
  }

  @Test
  void aSmallObjectThatManyRecordsShareIsMostlyOneObject() throws Exception {
    use();
    Object[] shared = new Object[3];
    assertNoMoreObjectsThanStock((random, i) -> {
      shared[i % 3] = i < 3 ? sample("visit", i) : shared[i % 3];
      return new Tuple2<>(0, shared[i % 3]);
    });
  }

  @Test
  void aMapFoldsTheObjectsThemselvesWhereACopyWouldLackAField() throws Exception {
    use();
    Pairs pairs = (random, i) -> new Tuple2<>(i % 20_000, sample("body", i));
    assertSame(
        "folds",
        false,
        () ->
            generate(1, 30_000, pairs)
                .aggregateByKey("", 2, (text, value) -> text + show(value), String::concat));
  }

  @ParameterizedTest
  @ValueSource(strings = {JAVA, KRYO})
  void keysAreSortedByTheirOwnOrder(String serializer) throws Exception {
    use(serializer, LITTLE_MEMORY, ASKS_AT_ONCE);
    Pairs pairs = (random, i) -> new Tuple2<>(sample("visit", random.nextInt(9000)), i);
    Supplier<JavaPairRDD<?, ?>> job =
        () -> generate(1, 30_000, pairs).repartitionAndSortWithinPartitions(new HashPartitioner(2));
    assertSame("visits", true, () -> shown(job.get()));
    assertTrue(staysNative(job.get()));
  }

  @Test
  void aLargeObjectThatManyRecordsShareTakesNoMoreBytes() throws Exception {
    record Text(String a, String b, String c) implements Serializable {}
    Supplier<String> noise = () -> new String(new Random().ints(900, 'a', 'z').toArray(), 0, 900);
    List<Text> shared =
        Stream.generate(() -> new Text(noise.get(), noise.get(), noise.get())).limit(100).toList();
    Callable<Long> bytes =
        () ->
            spark.shuffleBytesOf(
                generate(1, 20_000, (random, i) -> new Tuple2<>(i, shared.get(i / 200)))
                        .groupByKey(1)
                    ::count);
    long stock = spark.onStock(bytes);
    long ours = bytes.call();
    assertTrue(ours <= stock * 1.05, ours + " bytes against " + stock);
  }

  @Test
  void aClassThatMustBeRegisteredStillMustBe() {
    use(KRYO, "spark.kryo.registrationRequired=true");
    var job =
        generate(1, 9, (random, i) -> new Tuple2<>(i, sample("visit", i))).partitionBy(new One());
    String failure = assertThrows(Exception.class, job::count).getMessage();
    assertTrue(failure.contains("Class is not registered: example.Visit"), failure);
  }

  public static final class WithoutUsers implements KryoRegistrator {
    @Override
    public void registerClasses(Kryo kryo) {
      var serializer = new FieldSerializer<>(kryo, Account.class);
      serializer.removeField("user");
      kryo.register(Account.class, serializer);
    }
  }

  static final class Account {
    String user = "nobody";
    int number;

    @Override
    public String toString() {
      return user + number;
    }
  }

  @Test
  void aFieldThatTheUserHasTakenFromKryoDoesNotTravel() throws Exception {
    spark.use(KRYO, "spark.kryo.registrator=" + WithoutUsers.class.getName());
    Pairs pairs =
        (random, i) -> {
          Account account = new Account();
          account.user = "somebody";
          account.number = i;
          return new Tuple2<>(account, i);
        };
    assertSame("accounts", true, () -> generate(1, 9, pairs).partitionBy(new One()));
    assertTrue(isDirect(pairs));
  }

  /** A filter holds for a whole JVM. */
  @Test
  void aSerialFilterStillSeesEveryClass() throws Exception {
    String output =
        new Program(
                Map.of(),
                List.of(
                    Program.JAVA,
                    "-XX:TieredStopAtLevel=1",
                    "-Djdk.serialFilter=!" + Rounded.class.getName()),
                ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
                    .filter(option -> option.startsWith("--add-opens"))
                    .toList(),
                List.of("-cp", System.getProperty("java.class.path"), ObjectsTest.class.getName()))
            .succeed();
    assertTrue(output.contains("filter status: REJECTED"), output);
  }

  public static void main(String[] arguments) {
    spark.use();
    try {
      var job =
          generate(1, 9, (random, i) -> new Tuple2<>(i, new Rounded(i, ""))).partitionBy(new One());
      System.out.println(assertThrows(Exception.class, job::count).getMessage());
    } finally {
      spark.afterAll(null);
    }
  }
}
