package io.ferberite.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.io.Output;
import com.esotericsoftware.kryo.serializers.DefaultSerializers;
import io.ferberite.spark.task.Settings;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkConf;
import org.apache.spark.io.LZ4CompressionCodec;
import org.apache.spark.serializer.KryoRegistrator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import scala.Tuple2;

/** What goes through the user's serializer means what it does on stock, and costs no more. */
class SerializerTest extends RddFixture {
  /** With 3 or more, stock itself repeats stale values, and we must repeat the same ones. */
  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 100, -1})
  void aReusedObjectIsWrittenAgainWhereStockResetsItsStream(int reset) throws Exception {
    spark.use(JAVA, "spark.serializer.objectStreamReset=" + reset);
    int[] reused = {0};
    Pairs pairs =
        (random, i) -> {
          reused[0] = i;
          return new Tuple2<>(i, i > 9 && i % 7 == 0 ? "direct" : reused);
        };
    assertSame(
        "reset " + reset,
        true,
        () ->
            generate(1, 1000, pairs)
                .partitionBy(new HashPartitioner(3))
                .mapValues(value -> value instanceof int[] array ? array[0] : -1));
  }

  @ParameterizedTest
  @ValueSource(ints = {3, 300})
  void aLongStringThatManyRecordsShareTakesNoMoreBytes(int partitionCount) throws Exception {
    String[] shared = {""};
    Pairs pairs =
        (random, i) -> {
          if (i % 200 == 0) {
            StringBuilder text = new StringBuilder();
            random.ints(100_000, 'a', 'z').forEach(text::appendCodePoint);
            shared[0] = text.toString();
          }
          return new Tuple2<>(i % 200 * 100, shared[0]);
        };
    Callable<Long> bytes =
        () ->
            spark.shuffleBytesOf(() -> {
              assertEquals(200, generate(1, 2000, pairs).groupByKey(partitionCount).count());
              return null;
            });
    long stock = spark.onStock(bytes);
    long ours = bytes.call();
    // Until it comes a second time, a string is not known to be shared.
    assertTrue(ours <= stock + 100_000, ours + " bytes against " + stock);
  }

  @Test
  void aShortStringThatAGroupRepeatsIsMostlyOneObject() throws Exception {
    assertNoMoreObjectsThanStock((random, i) -> new Tuple2<>(0, i % 2 == 0 ? "open" : "closed"));
  }

  @ParameterizedTest
  @ValueSource(strings = {JAVA, KRYO})
  void fieldsOfEverySizeAroundAPieceComeBackAndCountOnce(String serializer) throws Exception {
    spark.use(serializer);
    Pairs pairs =
        (random, i) -> {
          int length = i < 240 ? (32 << 10) * (1 + i / 120) - 115 + i % 120 : 3 << 20;
          Object large =
              i < 240 ? new ArrayList<>(List.of("x".repeat(length))) : "é".repeat(length);
          return new Tuple2<>(i % 3 == 0 ? i : large, i % 3 == 1 ? i : large);
        };
    assertSame(
        "pieces",
        true,
        () ->
            generate(1, 243, pairs)
                .partitionBy(new One())
                .mapToPair(pair -> new Tuple2<>(pair._1().hashCode(), pair._2().hashCode())));
    var stages = spark.stagesOf(generate(1, 243, pairs).partitionBy(new One())::count);
    assertEquals(243, stages.get(0).taskMetrics().shuffleWriteMetrics().recordsWritten());
    assertEquals(243, stages.get(1).taskMetrics().shuffleReadMetrics().recordsRead());
  }

  public static final class ShoutingStrings implements KryoRegistrator {
    @Override
    public void registerClasses(Kryo kryo) {
      kryo.register(
          String.class,
          new DefaultSerializers.StringSerializer() {
            @Override
            public void write(Kryo kryo, Output out, String text) {
              super.write(kryo, out, text.toUpperCase(Locale.ROOT));
            }
          });
    }
  }

  @Test
  void aUsersKryoSerializerForStringsSeesThemAll() {
    spark.use(KRYO, "spark.kryo.registrator=" + ShoutingStrings.class.getName());
    Pairs pairs = (random, i) -> new Tuple2<>(i % 2 == 0 ? "key" : "KEY", 1);
    assertEquals(
        List.of(4),
        generate(1, 4, pairs).reduceByKey((a, b) -> (int) a + (int) b, 1).values().collect());
  }

  public static final class OwnCodec extends LZ4CompressionCodec {
    public OwnCodec(SparkConf conf) {
      super(conf);
    }
  }

  @Test
  void aUsersCodecSendsTheShuffleToStockUnlessStrict() throws Exception {
    spark.use("spark.io.compression.codec=" + OwnCodec.class.getName());
    Callable<Long> count = () -> numbered(Fields.INT).partitionBy(new One()).count();
    String refusal = assertThrows(IllegalStateException.class, count::call).getMessage();
    assertTrue(refusal.contains("OwnCodec"), refusal);
    spark.session().conf().set(Settings.STRICT, false);
    assertTrue(LocalSpark.notesOf(spark.stagesOf(count)).get(0).contains("stock, since the codec"));
  }

  @ParameterizedTest
  @ValueSource(strings = {JAVA, KRYO})
  void aReaderMayBeDrainedOnAThreadThatCannotSeeTheJobsClasses(String serializer) throws Exception {
    spark.use(serializer);
    var shuffled = generate(1, 0, null).partitionBy(new One());
    HandRun<Object> shuffle = new HandRun<>(HandRun.shuffleOf(shuffled.rdd()), 1);
    Tuple2<Object, Object> pair = new Tuple2<>(1, new Fields.Thing(1));
    try (TestTask task = new TestTask()) {
      shuffle.write(0, task, HandRun.iterate(List.of(pair).stream()));
      FutureTask<Object> read = new FutureTask<>(shuffle.open(task, 0, 1, 0, 1)::next);
      Thread stranger = new Thread(read);
      stranger.setContextClassLoader(ClassLoader.getPlatformClassLoader());
      stranger.start();
      assertEquals(pair, read.get());
    }
  }
}
