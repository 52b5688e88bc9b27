package io.ferberite.spark;

import static org.apache.spark.sql.functions.col;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ferberite.spark.task.Settings;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.scheduler.StageInfo;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Whole queries, with stock Spark as the oracle. */
class SqlTest {
  private static final List<String> EVERY_TYPE =
      List.of(
          "id % 2 = 0",
          "tinyint(id % 200 - 100)",
          "smallint(id - 999)",
          "int(hash(id))",
          "xxhash64(id)",
          "float(id / 7)",
          "array(double('NaN'), -0d, 0d, double('-inf'), id / 3d)[int(id % 5)]",
          "cast(id / 9 as decimal(12, 3))",
          "cast(id as decimal(38, 4)) * if(id % 3 = 0, 1, -12345678901234567)",
          "repeat('é𝄞', int(id % 9))",
          "array('AIR', 'RAIL', '', 'DELIVER IN PERSON')[int(id % 4)]",
          "unhex(md5(string(id)))",
          "date_add(date'1969-12-01', int(id))",
          "timestamp_micros(id * 999999937)",
          "cast(timestamp_seconds(id) as timestamp_ntz)",
          "make_dt_interval(0, 0, 0, id)",
          "make_ym_interval(0, int(id))",
          "string(make_interval(0, int(id), 0, 3))",
          "sequence(0, int(id % 6))",
          "array(string(id), null)",
          "map(string(id), array(id))",
          "named_struct('a', id, 'b', named_struct('c', string(id)))",
          "null");

  @RegisterExtension static final LocalSpark spark = new LocalSpark();

  private static Dataset<Row> everyType(int rows) {
    List<String> columns = new ArrayList<>(List.of("id"));
    for (String value : EVERY_TYPE) {
      columns.add(value + " as c" + columns.size());
      columns.add(
          "if(id % 5 = " + columns.size() % 5 + ", null, " + value + ") c" + columns.size());
    }
    return spark.sql("select " + String.join(", ", columns) + " from range(0, " + rows + ", 1, 3)");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "spark.io.compression.codec=lz4",
        "spark.io.compression.codec=ZSTD",
        "spark.io.compression.codec=snappy",
        "spark.shuffle.compress=false",
        "spark.shuffle.checksum.enabled=false",
        "spark.ferberite.memory=1m",
        "spark.io.encryption.enabled=true"
      })
  void rowsOfEveryTypeSurvive(String setting) throws Exception {
    spark.use(setting);
    assertEquals(3000, spark.assertSameAsStock(() -> everyType(3000).repartition(4, col("c1"))));
  }

  @Test
  void eachPartitioningGivesStocksPartitions() throws Exception {
    for (String hint :
        List.of("repartition(1)", "repartition(5)", "repartition(2500, id)", "rebalance(id)")) {
      String where = hint.startsWith("rebalance") ? "0" : "spark_partition_id()";
      spark.assertSameAsStock(() ->
          spark.sql(
              "select id, "
                  + where
                  + " from (select /*+ "
                  + hint
                  + " */ * from range(0, 900, 1, 3))"));
    }
    Callable<List<Row>> sorted =
        () -> everyType(2000).select("c7", "c19").orderBy("c7").collectAsList();
    assertEquals(spark.onStock(sorted), sorted.call());
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "select id from range(0)",
        "select id, repeat(md5(string(id)), int(id * id * 40)) from range(40)",
        "select if(id = 77, repeat('x', 3000000), '') from range(200)",
        "select cast(null as string), cast(null as decimal(30, 1)) from range(500)",
        "select shiftleft(24L, 32) + id % 9, string(id) from range(500)",
        "select make_interval(1, int(id), 0, 3), string(id) from range(300)"
      })
  void awkwardShapesSurvive(String query) throws Exception {
    spark.assertSameAsStock(
        () -> spark.sql(query).repartition(3).selectExpr("xxhash64(*)", "spark_partition_id()"));
  }

  @Test
  void rowsOfNoFieldsAndOfHundredsSurvive() throws Exception {
    assertEquals(5000, spark.session().range(5000).select().repartition(3).javaRDD().count());
    String columns =
        IntStream.range(0, 400)
            .mapToObj(i -> (i % 3 == 0 ? "string(id * " : "(id * ") + i + ") c" + i)
            .collect(Collectors.joining(", "));
    spark.assertSameAsStock(
        () -> spark.sql("select " + columns + " from range(400)").repartition(2));
  }

  /** The records written, and SQL's "data size". */
  private static List<Long> writeMetrics(StageInfo stage) {
    long dataSize = 0;
    for (var values = stage.accumulables().valuesIterator(); values.hasNext(); ) {
      var metric = values.next();
      if (metric.name().contains("data size")) {
        dataSize += (Long) metric.value().get();
      }
    }
    return List.of(stage.taskMetrics().shuffleWriteMetrics().recordsWritten(), dataSize);
  }

  @Test
  void repartitionThenLimitHasStocksRowsAndMetrics() throws Exception {
    assertEquals(
        7, spark.assertSameAsStock(() -> everyType(900).repartition(5, col("id")).limit(7)));
    Callable<List<Long>> metrics =
        () ->
            writeMetrics(
                spark
                    .stagesOf(() -> everyType(900).repartition(5).limit(7).collectAsList())
                    .get(0));
    List<Long> stock = spark.onStock(metrics);
    assertTrue(stock.get(0) == 900 && stock.get(1) > 900 * 300, stock.toString());
    assertEquals(stock, metrics.call());
  }

  private static List<String> finalStrategies(String query) {
    Dataset<Row> result = spark.sql(query);
    assertFalse(result.collectAsList().isEmpty());
    String plan = result.queryExecution().executedPlan().toString().split("== Initial Plan", -1)[0];
    var words = Pattern.compile("\\w+Join(\\(skew=true\\))?|AQEShuffleRead [a-z ]+");
    return words.matcher(plan).results().map(match -> match.group()).toList();
  }

  @Test
  void adaptiveExecutionPlansAsOnStock() throws Exception {
    spark.use(
        "spark.sql.shuffle.partitions=100",
        "spark.sql.autoBroadcastJoinThreshold=-1",
        "spark.sql.adaptive.autoBroadcastJoinThreshold=100k",
        "spark.sql.adaptive.advisoryPartitionSizeInBytes=200k",
        "spark.sql.adaptive.coalescePartitions.parallelismFirst=false",
        "spark.sql.adaptive.coalescePartitions.minPartitionSize=1k",
        "spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes=400k");
    String skewed = "(select if(id % 2 = 0, 0, id) k, id from range(0, 400000, 1, 8))";
    String join = "select sum(a.id + b.id) from " + skewed + " a join range(%d) b on k = b.id";
    for (var entry :
        Map.of(50, "BroadcastHashJoin", 200_000, "SortMergeJoin(skew=true)").entrySet()) {
      String query = join.replace("%d", entry.getKey().toString());
      List<String> stock = spark.onStock(() -> finalStrategies(query));
      assertTrue(stock.contains(entry.getValue()), stock.toString());
      assertEquals(stock, finalStrategies(query));
      spark.assertSameAsStock(() -> spark.sql(query));
    }
    for (String rows :
        List.of(
            "select id from range(0, 600000, 1, 4)",
            "select id, id % 7, md5(string(id)) from range(0, 100000, 1, 4)")) {
      Callable<Integer> count =
          () -> spark.sql(rows).repartition(col("id")).rdd().getNumPartitions();
      int stock = spark.onStock(count);
      assertTrue(stock > 10 && stock < 60, "stock has " + stock);
      assertEquals(stock, count.call(), stock * 0.2);
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "select id, hash(id) % 1000, id / 7 from range(0, 200000, 1, 2)",
        "select id, xxhash64(id % 900), xxhash64(id % 900, 1), md5(string(id % 900)) from range(0,"
            + " 100000, 1, 2)",
        "select id, concat('https://example.org/', id % 5000, '/', id) from range(0, 100000, 1, 2)",
        "select id, array(id, id + 1), map('k', string(id % 10)) from range(0, 100000, 1, 2)",
        "select id, unhex(sha2(string(id), 512)) from range(0, 50000, 1, 2)",
        "select id from range(0, 200, 1, 2)"
      })
  void withZstdWeWriteNoMoreThanStock(String query) throws Exception {
    spark.use("spark.io.compression.codec=zstd");
    Callable<Long> bytes =
        () ->
            spark.shuffleBytesOf(
                () -> spark.sql(query).repartition(10, col("id")).javaRDD().count());
    long stock = spark.onStock(bytes);
    long ours = bytes.call();
    assertTrue(ours <= stock, ours + " bytes against " + stock);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "transform(sequence(0, int(id % 5)), n -> struct(hash(id, n) % 9999, string(n), id % 7 ="
            + " 0))",
        "map(hash(id) % 99, array(id, null), 100, array_repeat(id * 3, int(id % 4)))",
        "struct(if(id % 9 = 0, null, string(hash(id) % 50)), struct(cast(id as decimal(12, 2))))",
        "string(timestamp_seconds(1700000000 + hash(id) % 9999999))"
      })
  void sparksNestedValuesAreRecognisedAndTakeHalfOfStocksBytes(String column) throws Exception {
    String query = "select id, " + column + " from range(0, 50000, 1, 2)";
    Callable<Long> bytes =
        () ->
            spark.shuffleBytesOf(
                () -> spark.sql(query).repartition(4, col("id")).javaRDD().count());
    long stock = spark.onStock(bytes);
    long ours = bytes.call();
    assertTrue(ours <= stock / 2, ours + " bytes against " + stock);
  }

  @Test
  void withZstdWeWriteNoMoreWhenManySpillsCutManyPartitions() throws Exception {
    spark.use("spark.io.compression.codec=zstd", "spark.ferberite.memory=6m");
    Dataset<Row> text =
        spark.sql("select id, repeat(md5(string(id % 20)), 2) || id from range(0, 200000, 1, 1)");
    Callable<Long> bytes =
        () -> spark.shuffleBytesOf(() -> text.repartition(300, col("id")).javaRDD().count());
    long stock = spark.onStock(bytes);
    long ours = bytes.call();
    assertTrue(ours <= stock, ours + " bytes against " + stock);
  }

  @Test
  void theOffSwitchWorksInARunningApplicationAndABadValueNamesItsKey() throws Exception {
    Callable<List<String>> notes =
        () ->
            LocalSpark.notesOf(spark.stagesOf(() -> everyType(9).repartition(2).javaRDD().count()));
    assertEquals(
        Set.of("write: native, peak bytes", "read: native, peak bytes"), Set.copyOf(notes.call()));
    spark.sql("SET spark.ferberite.enabled = FALSE");
    String stock = ": stock, since spark.ferberite.enabled is false";
    assertEquals(Set.of("write" + stock, "read" + stock), Set.copyOf(notes.call()));
    spark.sql("SET spark.ferberite.enabled = maybe");
    var error = assertThrows(IllegalArgumentException.class, () -> new RowShuffle(spark, 1, 2));
    assertTrue(error.getMessage().contains(Settings.ENABLED));
    spark.sql("RESET spark.ferberite.enabled");
  }
}
