package io.ferberite.bench;

import static io.ferberite.bench.Engine.COMET;
import static io.ferberite.bench.Engine.FERBERITE;
import static io.ferberite.bench.Engine.FLOOR;
import static io.ferberite.bench.Engine.ROOMY;
import static io.ferberite.bench.Engine.STOCK;
import static io.ferberite.bench.Engine.TUNED;
import static io.ferberite.bench.Job.Api.MAPRED;
import static io.ferberite.bench.Job.Api.MAPREDUCE;
import static io.ferberite.bench.Job.Api.PYSPARK;
import static io.ferberite.bench.Job.Api.QUERIES;
import static io.ferberite.bench.Job.Api.RDD;
import static io.ferberite.bench.Job.Api.SCALA;
import static io.ferberite.bench.Job.Api.SORTS;
import static io.ferberite.bench.Job.Api.SQL;

import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** The jobs of the benchmark and the demo. The first word of a name is the job's family. */
enum Job {
  SQL_WIDE(SQL, "lineitem, 16 columns, 200 partitions"),
  SQL_NUMERIC(SQL, "5 numeric columns, 200 partitions"),
  SQL_NUMERIC_2000(SQL, "5 numeric columns, 2,000 partitions"),
  SQL_SMALL(SQL, "200,000 rows in 100 maps, 200 partitions"),
  JOIN_ORDERS(SQL, "lineitem join orders, then aggregate"),
  PIPELINE_DEDUPE(SORTS, "dedupe by row_number, 8 M with a comment"),
  PIPELINE_SESSIONS(SORTS, "lag over each supplier's lines, 12 M"),
  PIPELINE_JOIN(SORTS, "sort-merge join on a long, 12 M and 3 M"),
  PIPELINE_JOIN_TWO(SORTS, "sort-merge join on two longs, 12 M and 1.6 M"),
  PIPELINE_JOIN_TEXT(SORTS, "sort-merge join on a name, 3 M and 0.3 M"),
  PIPELINE_AGGREGATE(SORTS, "max of two strings by two longs, 6 M"),
  PIPELINE_ORDER(SORTS, "ORDER BY string, date and long, 6 M wide rows"),
  PIPELINE_CLUSTER(SORTS, "DISTRIBUTE BY date SORT BY date and part, 12 M"),
  SORT_CLICKS(SORTS, "nested clicks, two windows, sorted Parquet"),
  SORT_NUMBER(SORTS, "one random long, 8 M"),
  SORT_SMALL_NUMBER(SORTS, "one small int, 8 M"),
  SORT_PRESORTED(SORTS, "already in order, 8 M"),
  SORT_REVERSED(SORTS, "in reverse order, 8 M"),
  SORT_FEW(SORTS, "9 distinct keys, 8 M"),
  SORT_PREFIXES(SORTS, "strings with a prefix of 96 bytes, 2 M"),
  SORT_WIDE(SORTS, "rows of 1 KB, 600,000"),
  SORT_TEN(SORTS, "ten rows in each task, 30 times"),
  SORT_SPILLED(
      SORTS,
      "ten times the memory, 12 M",
      "spark.memory.fraction=0.015 spark.ferberite.memory=16m"),
  TPCH_QUERIES(QUERIES, "Query"),
  RDD_SORT(RDD, "sortByKey, 10 M (Long, Long)"),
  RDD_REDUCE(RDD, "reduceByKey, 20 M (String, Long), 5 M keys"),
  RDD_TERASORT(RDD, "TeraSort shape, own comparator, 10 M"),
  RDD_PARTITION(RDD, "partitionBy, 20 M (Long, String), 400 parts"),
  RDD_GROUP(RDD, "groupByKey, 10 M (Long, String), 1 M keys"),
  OBJECTS_REDUCE(SCALA, "reduceByKey, 3 M, case classes on both sides"),
  OBJECTS_SORT(SCALA, "sortByKey, 3 M case classes"),
  OBJECTS_GROUP(SCALA, "groupByKey, 3 M case classes with a timestamp"),
  OBJECTS_JOIN(SCALA, "join, 2 M and 0.4 M nested case classes"),
  KRYO_REDUCE(SCALA, "reduceByKey, 3 M, case classes on both sides", Job.KRYO),
  KRYO_SORT(SCALA, "sortByKey, 3 M case classes", Job.KRYO),
  KRYO_GROUP(SCALA, "groupByKey, 3 M case classes with a timestamp", Job.KRYO),
  KRYO_JOIN(SCALA, "join, 2 M and 0.4 M nested case classes", Job.KRYO),
  LIBRARY_PAGERANK(SCALA, "GraphX's PageRank, 1.5 M edges, 5 rounds"),
  LIBRARY_ALS(SCALA, "MLlib's ALS, 1 M ratings, 3 rounds"),
  LIBRARY_FPGROWTH(SCALA, "MLlib's FPGrowth, 16,000 baskets"),
  MR_TERASORT(MAPREDUCE, "TeraSort shape, 10 M", records("TERASORT", 10_000)),
  MR_LONGS(MAPREDUCE, "random long keys, 24 M", records("LONGS", 24_000)),
  MR_URLS(MAPREDUCE, "URL keys, 10 M", records("URLS", 10_000)),
  MR_WORDS(MAPREDUCE, "word count with a combiner, 24 M", records("WORDS", 24_000)),
  SNAPPY_TERASORT(MAPREDUCE, "TeraSort shape", records("TERASORT", 10_000), codec("Snappy")),
  SNAPPY_LONGS(MAPREDUCE, "random long keys", records("LONGS", 24_000), codec("Snappy")),
  SNAPPY_URLS(MAPREDUCE, "URL keys", records("URLS", 10_000), codec("Snappy")),
  SNAPPY_WORDS(MAPREDUCE, "word count", records("WORDS", 24_000), codec("Snappy")),
  SECONDARY_SORT(MAPREDUCE, "(int, long descending), 10 M", records("SECONDARY", 10_000)),
  SECONDARY_TEXT(MAPREDUCE, "(Text, long descending), 6 M", records("CLICKS", 6_000)),
  FRAMEWORK_AVRO_LONGS(MAPREDUCE, "Avro longs, 6 M", keys("AVRO_LONGS", 6_000)),
  FRAMEWORK_AVRO_RECORDS(
      MAPREDUCE, "Avro (string, long descending), 4 M", keys("AVRO_RECORDS", 4_000)),
  FRAMEWORK_PIG_DOUBLES(MAPREDUCE, "Pig's ORDER BY a double, 8 M", keys("PIG_DOUBLES", 8_000)),
  FRAMEWORK_PIG_TUPLES(
      MAPREDUCE, "Pig's ORDER BY (string, int descending), 4 M", keys("PIG_TUPLES", 4_000)),
  FRAMEWORK_COLUMNS(MAPREDUCE, "streaming's -k2,2nr -k1,1, 4 M", keys("COLUMNS", 4_000)),
  NESTED_CLICKS(SQL, "click events: hash, struct, array of structs, map, JSON, 1 M"),
  NESTED_ORDERS(SQL, "arrays of structs, 2 M"),
  NESTED_IDS(SQL, "a UUID, a hash and a time as text, 2 M"),
  NESTED_SMALL(SQL, "an array, a map and a struct, 2 M"),

  ROWS_NOISE(SQL, "8 random longs, 5 M rows"),
  ROWS_STRINGS(SQL, "strings of 2 KB, 400,000 rows"),
  ROWS_COLUMNS(SQL, "300 columns, 200,000 rows"),
  ROWS_TEXT(SQL, "four comments of TPC-H, 3 M rows"),
  ROWS_SPARSE(SQL, "a row or two per block, 10,000 partitions"),
  ROWS_SINGLE(SQL, "one partition, 15 M rows"),
  PAIRS_FEW(RDD, "reduceByKey, 40 M, 100 keys"),
  PAIRS_REPEATED(RDD, "reduceByKey, 30 M, 50,000 keys"),
  PAIRS_PRESORTED(RDD, "sortByKey, 5 M already in order"),
  PAIRS_TUPLES(RDD, "reduceByKey, 2 M, pairs as keys"),
  PAIRS_OBJECTS(RDD, "groupByKey, 2 M objects, Java serialization"),
  PAIRS_TEXT(RDD, "partitionBy, 2 M lines of 300 characters"),
  PAIRS_SECONDARY(RDD, "own sort of (String, Long descending), 3 M"),
  PAIRS_JOIN(RDD, "join, 1 M (Long, String) each side"),
  PAIRS_SETS(RDD, "aggregateByKey into 20 TreeSets, 1.6 M"),
  PAIRS_SHARED(RDD, "groupByKey, 100 KB strings under 200 keys each"),
  KEYS_FEW(MAPREDUCE, "10 keys, 4 M", records("FEW", 4_000)),
  KEYS_PRESORTED(MAPREDUCE, "already in order, 4 M", records("PRESORTED", 4_000)),
  KEYS_LARGE(MAPREDUCE, "random values of 20 KB, 30,000", records("LARGE", 30)),
  KEYS_CASELESS(MAPREDUCE, "a comparator that ignores case, 1 M", records("CASELESS", 1_000)),
  MEMORY_MAPS(
      MAPREDUCE,
      "one reducer, 1,000 maps of 3 MB, Snappy",
      records("TERASORT", 30_000),
      codec("Snappy"),
      "bench.maps=1000 bench.reduces=1"),
  MEMORY_COMBINER(
      MAPREDUCE,
      "word count in a sort buffer of 256 MB, 24 M",
      records("WORDS", 24_000),
      "bench.maps=4 mapreduce.task.io.sort.mb=256"),

  SLOTS_JSON_8(SQL, "JSON rows, 2,000 partitions, 8 slots", slots(8, 2000)),
  SLOTS_JSON_32(SQL, "JSON rows, 10,000 partitions, 32 slots", slots(32, 10_000)),
  SLOTS_WIDE_8(SQL, "wide rows, 2,000 partitions, 8 slots", slots(8, 2000)),
  SLOTS_WIDE_32(SQL, "wide rows, 10,000 partitions, 32 slots", slots(32, 10_000)),
  SLOTS_SORT_8(RDD, "sortByKey, 10 M, 2,000 partitions, 8 slots", slots(8, 2000)),
  SLOTS_SORT_32(RDD, "sortByKey, 10 M, 10,000 partitions, 32 slots", slots(32, 10_000)),

  CODEC_SQL_ZSTD(SQL, "Spark SQL, zstd", "spark.io.compression.codec=zstd"),
  CODEC_SQL_SNAPPY(SQL, "Spark SQL, Snappy", "spark.io.compression.codec=snappy"),
  CODEC_SQL_LZF(SQL, "Spark SQL, LZF", "spark.io.compression.codec=lzf"),
  CODEC_SQL_NONE(SQL, "Spark SQL, no codec", "spark.shuffle.compress=false"),
  CODEC_SQL_ENCRYPTED(SQL, "Spark SQL, encrypted", "spark.io.encryption.enabled=true"),
  CODEC_MR_LZ4(MAPREDUCE, "MapReduce, LZ4", records("TERASORT", 2_000), codec("Lz4")),
  CODEC_MR_ZLIB(MAPREDUCE, "MapReduce, zlib", records("TERASORT", 1_000), codec("Default")),
  CODEC_MR_ENCRYPTED(
      MAPREDUCE,
      "MapReduce, encrypted",
      records("TERASORT", 2_000),
      "mapreduce.job.encrypted-intermediate-data=true"),

  API_JAVA(RDD, "Java RDD without class tags, sortByKey, 2 M"),
  API_PYTHON(PYSPARK, "PySpark RDD, reduceByKey, 2 M"),
  API_MAPRED(MAPRED, "old MapReduce API, word count of a file, 6 M"),
  API_REMOTE(
      RDD,
      "two 1 GB executors, remote fetch, sortByKey, 10 M",
      "spark.master=local-cluster[2,1,1024] spark.shuffle.readHostLocalDisk=false"),

  COLD_SQL(SQL, "Spark SQL, 200,000 rows"),
  COLD_RDD(RDD, "sortByKey, 10,000"),
  COLD_MR(MAPREDUCE, "MapReduce, one map, 1,000", records("URLS", 1), "bench.maps=1"),

  DEMO_SQL(SQL, "Spark SQL: repartition by a column"),
  DEMO_PIPELINE(SORTS, "Spark SQL: a window over each key"),
  DEMO_MR(MAPREDUCE, "MapReduce: sort 2 M records", records("TERASORT", 2_000), "bench.maps=4");

  /** The interface that a job is written against. */
  enum Api {
    SQL,
    SORTS,
    QUERIES,
    RDD,
    SCALA,
    PYSPARK,
    MAPREDUCE,
    MAPRED
  }

  /** Jobs that share a table. */
  enum Family {
    SQL("Spark SQL repartitions", STOCK, FERBERITE, COMET, FLOOR),
    JOIN("Spark SQL join", STOCK, FERBERITE, COMET),
    PIPELINE("Spark SQL pipelines", STOCK, FERBERITE, COMET),
    SORT("Awkward SQL sorts", STOCK, FERBERITE),
    TPCH("TPC-H queries", STOCK, FERBERITE, COMET),
    RDD("Spark RDDs", STOCK, FERBERITE, FLOOR),
    OBJECTS("Case classes in Java serialization", STOCK, FERBERITE),
    KRYO("Case classes in Kryo", STOCK, FERBERITE),
    LIBRARY("GraphX and MLlib", STOCK, FERBERITE),
    MR("MapReduce", STOCK, FERBERITE, FLOOR, TUNED, ROOMY),
    SNAPPY("MapReduce with Snappy", STOCK, FERBERITE),
    SECONDARY("MapReduce secondary sort", STOCK, FERBERITE),
    FRAMEWORK("MapReduce with frameworks' keys", STOCK, FERBERITE),
    NESTED("Nested and regular SQL columns", STOCK, FERBERITE),
    ROWS("Awkward SQL rows", STOCK, FERBERITE),
    PAIRS("Awkward RDD pairs", STOCK, FERBERITE),
    KEYS("Awkward MapReduce keys", STOCK, FERBERITE),
    MEMORY("MapReduce where stock has more memory", STOCK, FERBERITE),
    SLOTS("Many task slots", STOCK, FERBERITE),
    CODEC("Codecs and encryption", STOCK, FERBERITE),
    API("Other interfaces", STOCK, FERBERITE),
    COLD("A tiny job in a new JVM", STOCK, FERBERITE),
    DEMO("Demo", STOCK, FERBERITE);

    final String title;

    @SuppressWarnings("ImmutableEnumChecker") // It is from List.of.
    private final List<Engine> engines;

    Family(String title, Engine... engines) {
      this.title = title;
      this.engines = List.of(engines);
    }
  }

  private static final String KRYO = "spark.serializer=org.apache.spark.serializer.KryoSerializer";

  final Api api;
  final String title;
  private final String settings;

  /** Settings are the host's, as {@code key=value} with spaces between. */
  Job(Api api, String title, String... settings) {
    this.api = api;
    this.title = title;
    this.settings = String.join(" ", settings);
  }

  private static String records(String shape, int thousands) {
    return "bench.shape=" + shape + " bench.records=" + thousands * 1000;
  }

  private static String keys(String kind, int thousands) {
    return "bench.keys=" + kind + " bench.records=" + thousands * 1000;
  }

  private static String slots(int count, int partitions) {
    return "spark.master=local[" + count + "] spark.sql.shuffle.partitions=" + partitions;
  }

  private static String codec(String name) {
    return "mapreduce.map.output.compress=true"
        + " mapreduce.map.output.compress.codec=org.apache.hadoop.io.compress."
        + name
        + "Codec";
  }

  Map<String, String> settings() {
    return Arrays.stream(settings.split(" ", -1))
        .filter(setting -> !setting.isEmpty())
        .map(setting -> setting.split("=", 2))
        .collect(Collectors.toMap(parts -> parts[0], parts -> parts[1]));
  }

  Family family() {
    return Family.valueOf(name().replaceFirst("_.*", ""));
  }

  String label() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  static Job named(String label) {
    return Arrays.stream(values()).filter(job -> job.label().equals(label)).findAny().orElseThrow();
  }

  /**
   * Spark has far more code to compile, and on two cores that takes half a minute. The families
   * with a floor wait for it, since their cost is a small difference. Elsewhere, the run for the
   * digest is enough.
   */
  int warmUpSeconds() {
    if (api == SORTS) {
      // One run, in which the JIT compiler gets to the code that the digest does not use.
      return 4;
    }
    return api != SQL && api != RDD && api != SCALA ? 0 : engines().contains(FLOOR) ? 30 : 12;
  }

  boolean isMapReduce() {
    return api == MAPREDUCE || api == MAPRED;
  }

  /** Where Comet is among the rivals, all engines get the Spark and the Java that it needs. */
  Host host(Engine engine, Set<Engine> rivals) {
    if (rivals.contains(COMET)) {
      return engine == COMET ? Host.COMET : Host.SPARK_FOR_COMET;
    }
    return isMapReduce() ? Host.HADOOP : api == SCALA ? Host.SCALA : Host.SPARK;
  }

  Set<Engine> engines() {
    return EnumSet.copyOf(family().engines);
  }

  Workload open(Engine engine) {
    return switch (api) {
      case SQL -> new SqlWorkload(this, engine);
      case SORTS -> new PipelineWorkload(this, engine);
      case QUERIES -> new TpchWorkload(this, engine);
      case RDD -> new RddWorkload(this, engine);
      case SCALA -> new ScalaWorkload(this, engine);
      case PYSPARK -> new PythonWorkload(this, engine);
      case MAPREDUCE -> new MapReduceWorkload(this, engine);
      case MAPRED -> new MapredWorkload(this, engine);
    };
  }
}
