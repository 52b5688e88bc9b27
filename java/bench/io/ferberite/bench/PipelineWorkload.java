package io.ferberite.bench;

import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/** Spark SQL jobs that sort: whole pipelines over TPC-H's tables, and sorts of awkward shapes. */
final class PipelineWorkload extends SparkWorkload {
  /** The # stands for the number of rows. */
  static final String CLICKS =
      """
      select md5(string(id)) event, abs(hash(id)) % 50000 visitor,
        timestamp_seconds(1700000000 + abs(hash(id, 1)) % 600000) at,
        named_struct('system', array('Linux', 'iOS', 'Android')[id % 3], 'width', 320 + id % 9 * 160) device,
        transform(sequence(0, id % 4), n -> named_struct('item', hash(id, n) % 5000, 'count', n + 1)) basket,
        map('campaign', 'spring ' || id % 40, 'source', 'mail') tags,
        to_json(named_struct('page', '/items/' || id % 5000, 'consent', id % 7 > 0)) details
      from range(0, #, 1, 8)
      """;

  private final Job job;

  PipelineWorkload(Job job, Engine engine) {
    super(job, engine);
    this.job = job;
    if (job.family() != Job.Family.SORT) {
      double scale = job.family() == Job.Family.DEMO ? Demo.TPCH_SCALE : Benchmark.TPCH_SCALE;
      for (String name : Tpch.tableNames()) {
        spark
            .read()
            .parquet(Tpch.directory(scale).resolve(name).toString())
            .createOrReplaceTempView(name);
      }
    }
  }

  private String sql() {
    return switch (job) {
      case PIPELINE_DEDUPE ->
          """
          select * from (
            select l_partkey, l_suppkey, l_shipdate, l_orderkey, l_comment, row_number() over (
              partition by l_partkey, l_suppkey order by l_shipdate desc, l_orderkey, l_comment) n
            from lineitem where l_shipdate >= date'1994-06-01')
          where n = 1\
          """;
      case PIPELINE_SESSIONS, DEMO_PIPELINE ->
          """
          select l_suppkey, l_orderkey, datediff(l_shipdate, lag(l_shipdate) over (
            partition by l_suppkey order by l_shipdate, l_orderkey)) gap
          from lineitem\
          """;
      case PIPELINE_JOIN ->
          """
          select /*+ merge(orders) */ l_orderkey, l_extendedprice, o_custkey, o_orderdate
          from lineitem join orders on l_orderkey = o_orderkey\
          """;
      case PIPELINE_JOIN_TWO ->
          """
          select /*+ merge(partsupp) */ l_orderkey, l_quantity, ps_supplycost
          from lineitem join partsupp on l_partkey = ps_partkey and l_suppkey = ps_suppkey\
          """;
      case PIPELINE_JOIN_TEXT ->
          """
          select /*+ merge(customer) */ o_orderkey, o_totalprice, c_name, c_mktsegment
          from (select *, 'Customer#' || lpad(o_custkey, 9, '0') o_name from orders)
          join customer on o_name = c_name\
          """;
      case PIPELINE_AGGREGATE ->
          """
          select l_partkey, l_suppkey, max(l_comment), max(l_shipmode) from lineitem
          where l_shipdate >= date'1995-08-01' group by l_partkey, l_suppkey\
          """;
      case PIPELINE_ORDER ->
          """
          select * from lineitem where l_shipdate >= date'1995-08-01'
          order by l_shipmode, l_shipdate, l_orderkey\
          """;
      case PIPELINE_CLUSTER ->
          """
          select l_shipdate, l_partkey, l_orderkey, l_quantity, l_extendedprice from lineitem
          distribute by l_shipdate sort by l_shipdate, l_partkey\
          """;
      case SORT_CLICKS ->
          """
          select *, date(at) day, lag(at) over (partition by visitor order by at, event) before,
            rank() over (partition by device.system, visitor % 100 order by at) place
          from (\
          """
              + CLICKS.replace("#", "600000")
              + ")";
      case SORT_NUMBER -> sorted(8_000_000, "xxhash64(id)", "id");
      case SORT_SMALL_NUMBER -> sorted(8_000_000, "hash(id) % 100000", "id");
      case SORT_PRESORTED -> sorted(8_000_000, "id * 3", "id");
      case SORT_REVERSED -> sorted(8_000_000, "-id", "id");
      case SORT_FEW -> sorted(8_000_000, "hash(id) % 5", "id");
      case SORT_PREFIXES -> sorted(2_000_000, "repeat('/a/long/path', 8) || hash(id)", "id");
      case SORT_WIDE -> sorted(600_000, "xxhash64(id)", "repeat(string(id + 1000000000), 100)");
      case SORT_TEN -> sorted(20, "hash(id)", "id");
      case SORT_SPILLED -> sorted(12_000_000, "xxhash64(id)", "string(hash(id)), id");
      default -> throw new IllegalArgumentException(job.label());
    };
  }

  /** Two tasks, and no shuffle. */
  private static String sorted(int rows, String key, String others) {
    return "select " + key + " key, " + others + " from range(0, " + rows + ", 1, 2) sort by key";
  }

  @Override
  void execute() {
    Dataset<Row> result = spark.sql(sql());
    if (job == Job.SORT_CLICKS) {
      String folder = Launcher.DIRECTORY.resolve("clicks").toString();
      result
          .sortWithinPartitions("day", "visitor", "at")
          .write()
          .partitionBy("day")
          .mode("overwrite")
          .parquet(folder);
      return;
    }
    for (int i = 0; i < (job == Job.SORT_TEN ? 30 : 1); i++) {
      spark.sql(sql()).write().format("noop").mode("overwrite").save();
    }
  }

  /** A sum of the rows' hashes. Under an aggregate, Spark would leave out the last sort. */
  @Override
  String digest() {
    var rows = spark.sql(sql()).queryExecution().toRdd().toJavaRDD();
    return rows.map(row -> (long) row.hashCode()).fold(0L, Long::sum).toString();
  }
}
