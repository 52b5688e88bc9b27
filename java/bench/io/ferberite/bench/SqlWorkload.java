package io.ferberite.bench;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.expr;

import java.util.Arrays;
import java.util.Collections;
import java.util.stream.IntStream;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/** The Spark SQL jobs: Parquet in, a shuffle, and the {@code noop} sink. */
final class SqlWorkload extends SparkWorkload {
  /** About 400 bytes, most of which every row has. */
  private static final String JSON_EVENT =
      """
      to_json(named_struct(
        'event', array('view', 'click', 'purchase')[id % 3], 'user', abs(hash(id)) % 100000,
        'page', 'https://shop.example.org/catalogue/items/' || id % 5000,
        'agent', 'Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Safari/537.36',
        'referrer', 'https://search.example.org/results?source=newsletter&page=' || id % 40,
        'consent', named_struct('analytics', true, 'advertising', id % 7 = 0),
        'time', timestamp_seconds(1700000000 + id)))
      """;

  private static final String ORDER_LINE =
      """
      named_struct('item', abs(hash(id, #)) % 200000, 'count', 1 + abs(hash(id, #, 1)) % 9,
        'price', cast(abs(hash(id, #, 2)) % 100000 / 100 as decimal(9, 2)),
        'by', array('air', 'rail', 'truck')[abs(hash(id, #, 3)) % 3])
      """;

  private final Job job;

  SqlWorkload(Job job, Engine engine) {
    super(job, engine);
    this.job = job;
  }

  private Dataset<Row> query() {
    return switch (job) {
      case SQL_WIDE -> table("lineitem").repartition(200, col("l_partkey"));
      case SQL_NUMERIC -> numeric().repartition(200, col("l_partkey"));
      case SQL_NUMERIC_2000 -> numeric().repartition(2000, col("l_partkey"));
      case SQL_SMALL, COLD_SQL ->
          spark
              .range(0, 200_000, 1, 100)
              .selectExpr("id", "id * 7 % 1000 as amount")
              .repartition(200, col("id"));
      case JOIN_ORDERS ->
          table("lineitem")
              .join(table("orders"), expr("l_orderkey = o_orderkey"))
              .groupBy("o_orderpriority")
              .agg(expr("sum(l_extendedprice)"), expr("count(*)"));
      case ROWS_NOISE -> generated(5_000_000, 200, numbered(8, "xxhash64(id, #)"));
      case ROWS_STRINGS -> generated(400_000, 200, "repeat(md5(string(id)), 64)");
      case ROWS_COLUMNS -> generated(200_000, 200, numbered(300, "id % (# + 2)"));
      case ROWS_TEXT ->
          table("orders")
              .selectExpr(
                  "o_orderkey",
                  "o_comment",
                  "reverse(o_comment) b",
                  "upper(o_comment) c",
                  "translate(o_comment, 'aeiou', 'uoiae') d")
              .repartition(200, col("o_orderkey"));
      case NESTED_CLICKS ->
          spark
              .sql(PipelineWorkload.CLICKS.replace("#", "1000000"))
              .repartition(200, col("visitor"));
      case NESTED_ORDERS ->
          generated(
              2_000_000,
              200,
              "slice(array("
                  + String.join(", ", numbered(4, ORDER_LINE))
                  + "), 1, 1 + abs(hash(id)) % 4)");
      case NESTED_IDS ->
          generated(
              2_000_000,
              200,
              "uuid(7)",
              "sha1(string(id))",
              "string(timestamp_seconds(1700000000 + abs(hash(id)) % 9000000))");
      case NESTED_SMALL ->
          generated(
              2_000_000,
              200,
              "array(id, id % 9, 7)",
              "map('k', string(id % 999))",
              "struct(id / 3, 'text')");
      case ROWS_SPARSE -> generated(120_000, 10_000, "string(id) text");
      case ROWS_SINGLE -> generated(15_000_000, 1, "hash(id) % 1000");
      case SLOTS_JSON_8, SLOTS_JSON_32 -> generated(600_000, partitionCount(), JSON_EVENT);
      case SLOTS_WIDE_8, SLOTS_WIDE_32 ->
          generated(600_000, partitionCount(), numbered(50, "hash(id, #) % pow(2, # % 20)"));
      case DEMO_SQL -> demo();
      default -> generated(5_000_000, 200, "hash(id) % 1000", "'item ' || id % 50000");
    };
  }

  private Dataset<Row> generated(int rows, int partitions, String... columns) {
    String query =
        "select id, "
            + String.join(", ", columns)
            + " from range(0, "
            + rows
            + ", 1, "
            + mapCount()
            + ")";
    return spark.sql(query).repartition(partitions, col("id"));
  }

  private static String[] numbered(int count, String pattern) {
    return IntStream.range(0, count)
        .mapToObj(i -> pattern.replace("#", "" + i))
        .toArray(String[]::new);
  }

  private Dataset<Row> table(String name) {
    String path = Tpch.directory(Benchmark.TPCH_SCALE).resolve(name).toString();
    return spark.read().parquet(Collections.nCopies(size, path).toArray(String[]::new));
  }

  private Dataset<Row> numeric() {
    return table("lineitem")
        .select("l_orderkey", "l_partkey", "l_suppkey", "l_quantity", "l_extendedprice");
  }

  private Dataset<Row> demo() {
    boolean own = !Demo.INPUT.isEmpty();
    String path = own ? Demo.INPUT : Tpch.directory(Demo.TPCH_SCALE).resolve("lineitem").toString();
    Dataset<Row> input;
    try {
      spark.sparkContext().setLogLevel("OFF");
      input = spark.read().parquet(path);
      spark.sparkContext().setLogLevel("ERROR");
    } catch (Exception cause) {
      String reason = String.valueOf(cause.getMessage()).lines().findFirst().orElse("");
      throw new BadInput("Cannot read " + path + " as Parquet: " + reason);
    }
    String key = own || !Demo.KEY.isEmpty() ? Demo.KEY : "l_partkey";
    if (Arrays.stream(input.columns()).noneMatch(key::equalsIgnoreCase)) {
      String problem = key.isEmpty() ? "KEY is missing" : "There is no column " + key;
      throw new BadInput(problem + ". The columns are " + String.join(", ", input.columns()));
    }
    return input.repartition(200, col("`" + key.replace("`", "``") + "`"));
  }

  @Override
  void execute() {
    query().write().format("noop").mode("overwrite").save();
  }

  /** A sum of hashes of each row with its partition, so that order does not count. */
  @Override
  String digest() {
    Dataset<Row> result = query();
    var fields = result.schema().fields();
    String[] names =
        IntStream.range(0, fields.length).mapToObj(i -> "c" + i).toArray(String[]::new);
    StringBuilder hashed = new StringBuilder(job == Job.JOIN_ORDERS ? "0" : "part");
    for (int i = 0; i < fields.length; i++) {
      // Spark refuses to hash maps and variants.
      boolean asText = fields[i].dataType().catalogString().matches("(?s).*(map<|variant).*");
      hashed.append(asText ? ", string(c" + i + ")" : ", c" + i);
    }
    Column sum = expr("sum(cast(xxhash64(" + hashed + ") as decimal(38)))");
    return result
        .toDF(names)
        .withColumn("part", expr("spark_partition_id()"))
        .agg(sum, expr("count(*)"))
        .collectAsList()
        .toString();
  }
}
