package io.ferberite.spark;

import static io.ferberite.Soak.pick;
import static io.ferberite.Soak.size;
import static org.apache.spark.sql.functions.col;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ferberite.Faults;
import io.ferberite.Soak;
import io.ferberite.spark.compat.Internals;
import io.ferberite.spark.task.Settings;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.Partitioner;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.util.collection.ExternalAppendOnlyMap;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import scala.Tuple2;

/**
 * Generated jobs, with stock Spark as the oracle. Each has a careless habit in how it emits its
 * records or in how it reads them, and some of their tasks are killed.
 */
@Tag("scalable")
class SoakTest extends RddFixture {
  private static final int JOB_COUNT = Faults.THOROUGH ? 1800 : 16;
  private static final int JOBS_PER_APPLICATION = Faults.THOROUGH ? 25 : 4;

  private static final double SMALL_POOL_BYTES = 200e6;
  private static final List<String> COLUMNS =
      List.of(
          "id, xxhash64(id)",
          "if(id % 7 = 0, null, string(id)), id / 3",
          "repeat(md5(string(id)), int(id % 30)), array(id, 1)",
          "cast(id as decimal(30, 2)), named_struct('a', id % 5 = 0)");

  /** What a map does with its values. */
  private enum Emitting {
    FRESH,
    /** One array is filled again for each record. */
    REUSED,
    /** One long string serves many records. */
    SHARED,
    /** Keys of several types, of which Scala finds some equal. */
    MIXED_KEYS
  }

  /** What a reduce does with its iterator. */
  private enum Reading {
    WHOLE,
    DROPPED,
    ON_ANOTHER_THREAD,
    AFTER_THE_TASK,
    /** It counts in a thread-local, which the comparator uses as scratch. */
    WITH_SCRATCH
  }

  private static final ThreadLocal<long[]> SCRATCH = ThreadLocal.withInitial(() -> new long[1]);
  private static final Map<Integer, Iterator<?>> KEPT = new ConcurrentHashMap<>();

  private static void startApplication(int seed) {
    Random random = Soak.random(-1 - seed / JOBS_PER_APPLICATION);
    spark.use(
        "spark.master=local[" + pick(random, 1, 2, 8) + "]",
        pick(random, KRYO, JAVA),
        Settings.MEMORY + "=" + pick(random, "1m", "4m", "12m", "96m"),
        "spark.io.compression.codec=" + pick(random, "lz4", "lzf", "zstd", "snappy"),
        "spark.shuffle.compress=" + (random.nextInt(5) > 0),
        "spark.shuffle.spill.compress=" + random.nextBoolean(),
        "spark.io.encryption.enabled=" + (random.nextInt(6) == 0),
        "spark.memory.offHeap.enabled=" + (random.nextInt(5) == 0),
        "spark.memory.offHeap.size=256m",
        "spark.sql.adaptive.enabled=" + random.nextBoolean(),
        "spark.serializer.objectStreamReset=" + pick(random, 2, 100, 100),
        "spark.memory.fraction="
            + pick(random, 0.6, 0.6, SMALL_POOL_BYTES / Runtime.getRuntime().maxMemory()),
        LocalSpark.FORCE_SPILL + pick(random, 900, 1 << 30, 1 << 30));
  }

  /** Has the first attempt of the task killed, as the scheduler would. */
  private static <T> T killingIf(boolean due, T record) {
    if (due && TaskContext.get().attemptNumber() == 0) {
      TaskContext.get().markInterrupted("soak");
    }
    return record;
  }

  private static JavaPairRDD<?, ?> rddJob(Random random, int partitions, Emitting emitting) {
    Fields keys =
        emitting == Emitting.MIXED_KEYS
            ? Fields.MIXED_NUMBERS
            : pick(random, Fields.INT, Fields.LONG, Fields.STRING, Fields.OBJECT, Fields.LARGE);
    Fields values = pick(random, Fields.values());
    int count = size(random, emitting == Emitting.SHARED ? 20 : 200) * 100;
    byte[] reused = new byte[4];
    String shared = "shared".repeat(size(random, 2000));
    int variety = size(random, 200_000);
    int hotPercent = pick(random, 0, 0, 50, 90);
    int killedAt = random.nextInt(6 * count);
    var input =
        generate(
            size(random, 4),
            count,
            (source, i) -> {
              Object key = keys.next(source, source.nextInt(100) < hotPercent ? 1 : variety);
              Object value = values.next(source, variety);
              if (emitting == Emitting.REUSED) {
                source.nextBytes(reused);
                value = reused;
              } else if (emitting == Emitting.SHARED) {
                value = i % 9 == 0 ? value : shared;
              }
              return killingIf(i == killedAt, new Tuple2<>(key, value));
            });
    var hashes = input.mapValues(value -> (long) Fields.show(value).hashCode());
    Order descending =
        (a, b) -> {
          SCRATCH.get()[0] = 0;
          return natural(b, a);
        };
    Partitioner partitioner = new HashPartitioner(partitions);
    // Keys of several types have no order.
    return switch (random.nextInt(emitting == Emitting.MIXED_KEYS ? 4 : 6)) {
      case 0 -> input.partitionBy(partitioner);
      case 1 -> input.groupByKey(partitioner);
      case 2 -> hashes.reduceByKey(partitioner, Long::sum);
      case 3 -> hashes.reduceByKey(Long::sum).join(input, partitioner);
      case 4 -> withPlaces(input.repartitionAndSortWithinPartitions(partitioner));
      default -> withPlaces(input.repartitionAndSortWithinPartitions(partitioner, descending));
    };
  }

  /** Adds a pair for each key and its place, since the order of equal keys may differ. */
  private static JavaPairRDD<Object, Object> withPlaces(JavaPairRDD<Object, Object> sorted) {
    AtomicLong place = new AtomicLong();
    return sorted.flatMapToPair(pair ->
        List.of(pair, new Tuple2<Object, Object>(pair._1(), place.incrementAndGet())).iterator());
  }

  private static JavaPairRDD<?, ?> sqlJob(Random random, int partitions) {
    String range = "range(0, " + (size(random, 300) * 200 - 200) + ", 1, " + size(random, 5) + ")";
    String key = "id % " + pick(random, 1, 7, 1 << 30) + " key, ";
    return spark
        .sql("select " + key + COLUMNS.get(random.nextInt(COLUMNS.size())) + " from " + range)
        .repartition(partitions, col("key"))
        .javaRDD()
        .mapToPair(row -> new Tuple2<>(row.toString(), 0));
  }

  private static List<Long> digests(int seed, boolean onStock) {
    Random random = Soak.random(seed);
    int partitions = size(random, random.nextInt(10) == 0 ? 250 : 8);
    boolean isSql = random.nextInt(4) == 0;
    Emitting emitting = isSql ? Emitting.FRESH : pick(random, emittings(partitions));
    Reading reading = pick(random, readings(emitting));
    var job = isSql ? sqlJob(random, partitions) : rddJob(random, partitions, emitting);
    int killedAt = size(random, 1 << 28);
    if (reading == Reading.AFTER_THE_TASK && !onStock) {
      try {
        return digestsAfterTheTasks(job);
      } catch (IllegalStateException refusal) {
        assertTrue(refusal.getMessage().contains("after their task"), refusal.getMessage());
      }
    }
    return job.mapPartitions(pairs -> List.of(read(pairs, reading, killedAt)).iterator()).collect();
  }

  /** Leaves out those with which stock's own answer would be a matter of luck. */
  private static Emitting[] emittings(int partitions) {
    SparkConf conf = SparkEnv.get().conf();
    boolean writesAtOnce =
        conf.get("spark.serializer").contains("Kryo")
            || (partitions <= 200 && conf.get("spark.serializer.objectStreamReset").equals("2"));
    return Stream.of(Emitting.values())
        .filter(habit -> habit != Emitting.REUSED || writesAtOnce)
        .filter(habit -> habit != Emitting.MIXED_KEYS || stockNeverSpills())
        .toArray(Emitting[]::new);
  }

  private static Reading[] readings(Emitting emitting) {
    return Stream.of(Reading.values())
        .filter(habit -> habit != Reading.WHOLE || emitting != Emitting.FRESH)
        .filter(habit -> habit.compareTo(Reading.AFTER_THE_TASK) < 0 || stockNeverSpills())
        .toArray(Reading[]::new);
  }

  private static boolean stockNeverSpills() {
    SparkConf conf = SparkEnv.get().conf();
    return conf.getInt(LocalSpark.FORCE_SPILL.replace("=", ""), 0) > 900
        && conf.getDouble("spark.memory.fraction", 0) == 0.6;
  }

  private static long read(Iterator<?> pairs, Reading reading, int killedAt) throws Exception {
    return switch (reading) {
      case WHOLE, AFTER_THE_TASK -> digest(pairs, new long[1], killedAt);
      case WITH_SCRATCH -> digest(pairs, SCRATCH.get(), killedAt);
      case DROPPED -> {
        int count = 0;
        for (; count < 7 && pairs.hasNext(); pairs.next()) {
          count++;
        }
        releaseSparksOwnMaps();
        yield count;
      }
      case ON_ANOTHER_THREAD -> {
        FutureTask<Long> digest = new FutureTask<>(() -> digest(pairs, new long[1], 0));
        new Thread(digest).start();
        yield digest.get();
      }
    };
  }

  /** Left unread, they keep their memory, on stock too. That must not pass for a leak of ours. */
  private static void releaseSparksOwnMaps() {
    var consumers =
        (Set<?>) Internals.fieldIfPresent(TaskContext.get().taskMemoryManager(), "consumers");
    for (Object consumer : List.copyOf(consumers)) {
      if (consumer instanceof ExternalAppendOnlyMap<?, ?, ?> map) {
        map.releaseMemory();
      }
    }
  }

  private static long digest(Iterator<?> pairs, long[] sum, int killedAt) {
    // An operator after the shuffle's reader may sort only when it is first asked.
    boolean more = pairs.hasNext();
    sum[0] = 0;
    for (int i = 1; more; i++, more = pairs.hasNext()) {
      Object pair = killingIf(i == killedAt, pairs.next());
      sum[0] += new SplittableRandom(Fields.show(pair).hashCode()).nextLong();
    }
    return sum[0];
  }

  private static List<Long> digestsAfterTheTasks(JavaPairRDD<?, ?> job) {
    try {
      job.foreachPartition(pairs -> {
        KEPT.put(TaskContext.getPartitionId(), pairs);
        releaseSparksOwnMaps();
      });
      return IntStream.range(0, KEPT.size())
          .mapToObj(i -> digest(KEPT.get(i), new long[1], 0))
          .toList();
    } finally {
      KEPT.clear();
    }
  }

  @Test
  void givesStocksResults() throws Exception {
    // Stock has its turn before the memory is watched: it leaks a zstd context for each reader that
    // is not read to its end.
    List<List<Long>> expected = new ArrayList<>();
    while (expected.size() < JOB_COUNT) {
      int seed = expected.size();
      startApplication(seed);
      expected.add(spark.onStock(() -> digests(seed, true)));
    }
    Soak.run(
        JOB_COUNT,
        seed -> {
          startApplication(seed);
          assertEquals(expected.get(seed), digests(seed, false));
          assertEquals(0, SparkEnv.get().memoryManager().executionMemoryUsed());
        });
  }
}
