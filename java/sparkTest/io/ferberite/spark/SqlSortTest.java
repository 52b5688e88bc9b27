package io.ferberite.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.ferberite.bridge.NativeLibrary;
import io.ferberite.spark.memory.ExecutorMemory;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.ToLongFunction;
import java.util.stream.LongStream;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.executor.TaskMetrics;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.scheduler.StageInfo;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Spark SQL's sort in whole queries, with stock as the oracle. */
class SqlSortTest {
  private static final String ROWS =
      "(select id, hash(id) % 500 k, string(hash(id, 1)) text from range(0, 20000, 1, 3))";

  /** About 25 MB in one task. */
  private static final String LARGE =
      "select id, repeat('v', 80) from range(0, 200000, 1, 1) sort by hash(id), id";

  private static volatile boolean isNative;

  @RegisterExtension
  static final LocalSpark spark = new LocalSpark("spark.sql.autoBroadcastJoinThreshold=-1");

  /** Also compares the order, and returns how many of the sorts were ours. */
  private static int assertSameRowsInOrder(String sql) throws Exception {
    Dataset<Row> ours = spark.sql(sql);
    assertTrue(
        spark.onStock(() -> spark.sql(sql).collectAsList()).equals(ours.collectAsList()), sql);
    return Plans.nativeSorts(ours);
  }

  private static long sum(List<StageInfo> stages, ToLongFunction<TaskMetrics> metric) {
    return stages.stream().map(StageInfo::taskMetrics).mapToLong(metric).sum();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "spark.sql.adaptive.enabled=true",
        "spark.sql.adaptive.enabled=false",
        "spark.sql.codegen.wholeStage=false",
        LocalSpark.FORCE_SPILL + 700
      })
  void windowsJoinsAggregatesAndOrdersGiveStocksRows(String setting) throws Exception {
    spark.use(setting, "spark.sql.codegen.fallback=false");
    for (String query :
        List.of(
            "select id, lag(text) over (partition by k order by text desc, id) from ROWS",
            "select a.id, b.text from ROWS a join ROWS b on a.k = b.id",
            "select a.id, b.id from ROWS a full join ROWS b on a.text = b.text and a.k = b.k + 1",
            "select k, max(text), min(text) from ROWS group by k",
            "select * from ROWS where k > 999")) {
      assertTrue(
          assertSameRowsInOrder(query.replace("ROWS", ROWS) + " order by 1, 2") > 0
              || query.contains("999"));
    }
    assertEquals(
        1,
        assertSameRowsInOrder("select * from " + ROWS + " order by k * 2 desc, lower(text), id"));
  }

  /** Spark cannot move this filter below the shuffle, and it passes on the shuffle's row object. */
  @ParameterizedTest
  @ValueSource(strings = {"", "where (spark_partition_id() + id) % 3 = 0"})
  void aShuffleWithSomeLargeRowsIsSortedWithOrWithoutAFilterBetween(String filter)
      throws Exception {
    spark.use("spark.sql.codegen.wholeStage=false");
    String shuffled =
        """
        select /*+ repartition(1) */ hash(id) k, id, repeat('v', if(id % 9000 = 8999, id * 90, 3))
        from range(0, 30000, 1, 2)
        """;
    assertEquals(
        1, assertSameRowsInOrder("select * from (" + shuffled + ") " + filter + " sort by k, id"));
  }

  @Test
  void equalKeysKeepTheirOrderEvenThroughSpills() {
    spark.use(LocalSpark.FORCE_SPILL + 700);
    List<Row> rows =
        spark.sql("select id % 3, id from range(0, 9000, 1, 1) sort by 1").collectAsList();
    for (int i = 0; i < 9000; i++) {
      assertEquals(i % 3000 * 3 + i / 3000, rows.get(i).getLong(1));
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      value = {
        "id, 1 / (id - 5); key 2 might fail",
        "string(id) collate unicode_ci; key 1 has no exact encoding",
        "id, array(string(id) collate utf8_lcase); key 2 has no exact encoding"
      })
  void aKeyThatTheEngineCannotMakeStaysWithSparkAndThePlanSaysWhy(String keys, String reason)
      throws Exception {
    assumeTrue(spark.isAtLeast("4") || !keys.contains("collate"));
    spark.use("spark.sql.ansi.enabled=true");
    String sql = "select id from range(0, 99, 1, 1) sort by " + keys.replace("id, 1", "-id, 1");
    assertEquals(0, assertSameRowsInOrder(sql));
    assertTrue(Plans.executed(spark.sql(sql)).contains("not by Ferberite since " + reason));
  }

  @Test
  void offMeansOff() throws Exception {
    Callable<String> plan = () -> Plans.executed(spark.sql(LARGE));
    assertTrue(plan.call().contains("FerberiteSort"));
    assertTrue(
        spark.sql(LARGE).queryExecution().executedPlan().toJSON().contains("FerberiteSortExec"));
    assertFalse(spark.onStock(plan).contains("Ferberite"));
    spark.use("spark.shuffle.manager=sort");
    assertFalse(plan.call().contains("Ferberite"));
  }

  @Test
  void aSessionThatIsMadeAsPySparkMakesItHasTheSortToo() throws Exception {
    spark.use("spark.sql.extensions=org.example.Absent");
    SparkSession session =
        spark
            .session()
            .getClass()
            .getConstructor(SparkContext.class, HashMap.class)
            .newInstance(spark.session().sparkContext(), new HashMap<>());
    assertEquals(1, Plans.nativeSorts(session.sql(LARGE)));
    assertTrue(session.conf().get("spark.sql.extensions").startsWith("org.example.Absent"));
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void thePlanIsOtherwiseStocks(boolean adaptive) throws Exception {
    spark.use("spark.sql.adaptive.enabled=" + adaptive);
    String ranked =
        "(select id % 50 g, rank() over (partition by k order by id) r from " + ROWS + ")";
    Callable<String> plan =
        () -> {
          var query =
              spark.sql("select count(*) from " + ranked + " a join " + ranked + " b using (g, r)");
          query.collectAsList();
          return Plans.executed(query).replace("FerberiteSort", "Sort").replaceAll("\\d+", "");
        };
    assertTrue(plan.call().contains("ReusedExchange"));
    assertEquals(spark.onStock(plan), plan.call());
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"spark.memory.offHeap.enabled=false", "spark.memory.offHeap.enabled=true"})
  void aSortThatFitsSparksMemoryDoesNotSpill(String mode) throws Exception {
    spark.use(RddFixture.LITTLE_MEMORY, mode, "spark.memory.offHeap.size=200m");
    var stages = spark.stagesOf(() -> spark.sql(LARGE).collectAsList());
    assertEquals(0, sum(stages, TaskMetrics::diskBytesSpilled));
    assertTrue(sum(stages, TaskMetrics::peakExecutionMemory) > 20 << 20);
    assertEquals(1, assertSameRowsInOrder(LARGE));
  }

  @Test
  void aLargerOneSpillsThroughTheCipherAndReportsThat() throws Exception {
    spark.use(RddFixture.LITTLE_MEMORY, RddFixture.SMALL_POOL, "spark.io.encryption.enabled=true");
    assertEquals(1, assertSameRowsInOrder(LARGE));
    List<String> reported = new ArrayList<>();
    var stage = spark.stagesOf(() -> spark.sql(LARGE).collectAsList()).get(0);
    for (var metrics = stage.accumulables().valuesIterator(); metrics.hasNext(); ) {
      var metric = metrics.next();
      if (metric.value().get() instanceof Long value && value > 0) {
        reported.add(metric.name().get());
      }
    }
    assertTrue(
        reported.containsAll(List.of("sort time", "peak memory", "spill size")),
        reported.toString());
  }

  @Test
  void anotherOperatorGetsTheMemoryWhileTheRowsAreRead() throws Exception {
    spark.use(RddFixture.LITTLE_MEMORY);
    MapPartitionsFunction<Row, Long> disturb =
        rows -> {
          List<Long> ids = new ArrayList<>();
          while (ids.size() < 50_000 && rows.hasNext()) {
            ids.add(rows.next().getLong(0));
          }
          var memory = TaskContext.get().taskMemoryManager();
          MemoryConsumer other = TestTask.idleConsumer(memory);
          other.freeMemory(other.acquireMemory(1L << 40));
          assertEquals(0, memory.getMemoryConsumptionForThisTask() + NativeLibrary.reservedBytes());
          rows.forEachRemaining(row -> ids.add(row.getLong(0)));
          return ids.iterator();
        };
    List<Long> expected =
        spark.onStock(
            () -> spark.sql(LARGE).collectAsList().stream().map(row -> row.getLong(0)).toList());
    assertTrue(
        expected.equals(spark.sql(LARGE).mapPartitions(disturb, Encoders.LONG()).collectAsList()));
  }

  /** After that many narrow rows, the rows grow. */
  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      value = {
        "hash(id); 3000; true",
        "id % 7, id desc; 3000; true",
        "left(text, 9000), id; 3000; true",
        "text desc, id; 3000; false",
        "hash(id); 0; false"
      })
  void rowsAndKeysOfAnySizeAreSorted(String keys, int narrowRows, boolean staysNative)
      throws Exception {
    spark.use(RddFixture.LITTLE_MEMORY);
    String length = "int(greatest(0, id) * if(id % 300 = 299, 5000, 61))";
    String sorted =
        "select id, repeat(char(abs(id) % 3), "
            + length
            + ") text from range("
            + -narrowRows
            + ", 1200, 1, 1) sort by "
            + keys;
    isNative = false;
    Callable<List<String>> rows =
        () ->
            spark
                .sql(sorted)
                .javaRDD()
                .map(row -> {
                  isNative = isNative || NativeLibrary.openHandles() > 0;
                  return row.getLong(0) + " " + row.getString(1).hashCode();
                })
                .collect();
    assertTrue(spark.onStock(rows).equals(rows.call()));
    assertEquals(staysNative, isNative);
  }

  @Test
  void aJoinThatEndsLeavesAnotherPartitionOfTheSamePlanAlone() throws Exception {
    spark.use("spark.sql.adaptive.enabled=false", "spark.sql.shuffle.partitions=2");
    String wide =
        "(select id, repeat('x', if(pmod(hash(id), 2) = 0, 9000, 1)) text from range(40))";
    Callable<Long> pairs =
        () -> {
          var joined = spark.sql("select * from " + wide + " join range(40) using (id)").javaRDD();
          return joined.cartesian(joined).count();
        };
    assertEquals(spark.onStock(pairs), pairs.call());
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 900})
  void anotherThreadMayDrainTheRows(int width) {
    MapPartitionsFunction<Row, Long> count =
        rows -> {
          long[] seen = {0};
          CompletableFuture.runAsync(() -> rows.forEachRemaining(row -> seen[0]++)).join();
          return List.of(seen[0]).iterator();
        };
    var sorted =
        spark.sql(
            "select -id k, repeat(string(id % 9), "
                + width
                + ") from range(0, 999, 1, 1) sort by k");
    assertEquals(999L, sorted.mapPartitions(count, Encoders.LONG()).first());
  }

  /** Each restart of the merge would read its files from their start. */
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aShareThatShrinksWhileTheRowsAreReadIsMetInAFewSteps(boolean offHeap) {
    spark.use(
        "spark.ferberite.memory=32m",
        "spark.memory.offHeap.enabled=" + offHeap,
        "spark.memory.offHeap.size=200m");
    var rows = spark.sql(LARGE).queryExecution().toRdd();
    var manager = (FerberiteShuffleManager) SparkEnv.get().shuffleManager();
    try (TestTask task = new TestTask()) {
      var sorted = rows.iterator(rows.partitions()[0], task.context);
      assertTrue(sorted.hasNext());
      var executor = manager.taskOfSort(task.context).memory;
      var others = LongStream.range(0, 7).mapToObj(id -> executor.open(id, null)).toList();
      int requestsBefore = task.requestCount;
      assertEquals(200_000, sorted.size());
      others.forEach(ExecutorMemory.Account::close);
      assertTrue(task.requestCount > requestsBefore && task.requestCount < requestsBefore + 10);
      assertEquals(0, task.spilledBytes());
    }
  }

  @Test
  void joinsThatStopEarlyAndManySortsInOneTaskLeaveNothing() throws Exception {
    spark.use(
        RddFixture.LITTLE_MEMORY,
        "spark.sql.adaptive.enabled=false",
        "spark.sql.shuffle.partitions=50");
    String join =
        "select /*+ coalesce(1) */ * from (select * from range(200000) join range(60) using (id))";
    assertEquals(2, assertSameRowsInOrder(join));
    assertEquals(3, spark.sql(LARGE).javaRDD().take(3).size());
  }

  @Test
  void aStreamsBatchesAndASortedWriteUseIt(@TempDir Path folder) throws Exception {
    String input = folder.resolve("input").toString();
    Dataset<Row> rows = spark.sql("select *, id % 3 part from " + ROWS);
    var stages =
        spark.stagesOf(() -> {
          rows.write().partitionBy("part").parquet(input);
          return null;
        });
    assertTrue(sum(stages, TaskMetrics::peakExecutionMemory) > 0);
    var stream =
        spark
            .session()
            .readStream()
            .schema(rows.schema())
            .parquet(input)
            .groupBy("k")
            .count()
            .orderBy("k")
            .writeStream()
            .format("memory")
            .queryName("counts")
            .outputMode("complete")
            .start();
    try {
      stream.processAllAvailable();
      var wrapper = stream.getClass().getMethod("explainInternal", boolean.class);
      assertTrue(wrapper.invoke(stream, false).toString().contains("FerberiteSort"));
    } finally {
      stream.stop();
    }
    assertEquals(
        spark.onStock(() -> rows.groupBy("k").count().orderBy("k").collectAsList()),
        spark.session().table("counts").collectAsList());
  }
}
