package io.ferberite.bench;

import java.util.Arrays;
import java.util.List;
import java.util.Locale;

/** The jobs of the benchmark and the demo. */
enum Job {
  SQL_WIDE(Group.SQL, "lineitem, 16 columns, 200 partitions"),
  SQL_NUMERIC(Group.SQL, "5 numeric columns, 200 partitions"),
  SQL_NUMERIC_2000(Group.SQL, "5 numeric columns, 2,000 partitions"),
  SQL_SMALL(Group.SQL, "200,000 rows in 100 maps, 200 partitions"),
  SQL_JOIN(Group.QUERY, "lineitem join orders, then aggregate"),
  RDD_SORT(Group.RDD, "sortByKey, 10 M (Long, Long)"),
  RDD_REDUCE(Group.RDD, "reduceByKey, 20 M (String, Long), 5 M keys"),
  RDD_TERASORT(Group.RDD, "TeraSort shape, own comparator, 10 M"),
  RDD_PARTITION(Group.RDD, "partitionBy, 20 M (Long, String), 400 parts"),
  RDD_GROUP(Group.RDD, "groupByKey, 10 M (Long, String), 1 M keys"),
  ROWS_NOISE(Group.ROWS, "8 random longs, 5 M rows"),
  ROWS_STRINGS(Group.ROWS, "strings of 2 KB, 400,000 rows"),
  ROWS_COLUMNS(Group.ROWS, "300 columns, 200,000 rows"),
  ROWS_NESTED(Group.ROWS, "an array, a map and a struct, 2 M rows"),
  ROWS_SPARSE(Group.ROWS, "a row or two per block, 10,000 partitions"),
  ROWS_SINGLE(Group.ROWS, "one partition, 15 M rows"),
  ROWS_ZSTD(Group.ROWS, "zstd, numbers and text, 5 M rows"),
  PAIRS_FEW(Group.PAIRS, "reduceByKey, 40 M, 100 keys"),
  PAIRS_PRESORTED(Group.PAIRS, "sortByKey, 5 M already in order"),
  PAIRS_TUPLES(Group.PAIRS, "reduceByKey, 2 M, pairs as keys"),
  PAIRS_OBJECTS(Group.PAIRS, "groupByKey, 2 M objects, Java serialization"),
  PAIRS_JOIN(Group.PAIRS, "join, 1 M (Long, String) each side"),
  MR_TERASORT(Group.MAPREDUCE, "TeraSort shape, 10 M"),
  MR_LONGS(Group.MAPREDUCE, "random long keys, 24 M"),
  MR_URLS(Group.MAPREDUCE, "URL keys, 10 M"),
  MR_WORDS(Group.MAPREDUCE, "word count with a combiner, 24 M"),
  SNAPPY_TERASORT(Group.SNAPPY, "TeraSort shape, Snappy"),
  SNAPPY_LONGS(Group.SNAPPY, "random long keys, Snappy"),
  SNAPPY_URLS(Group.SNAPPY, "URL keys, Snappy"),
  SNAPPY_WORDS(Group.SNAPPY, "word count, Snappy"),
  MR_SECONDARY(Group.SECONDARY, "secondary sort, own comparator, 10 M"),
  ENCRYPTED_SQL(Group.ENCRYPTED, "Spark SQL, 5 numeric columns"),
  ENCRYPTED_TERASORT(Group.ENCRYPTED, "MapReduce, TeraSort shape"),
  DEMO_SQL(Group.DEMO, "Spark SQL: repartition by a column"),
  DEMO_MAPREDUCE(Group.DEMO, "MapReduce: sort 2 M records");

  /** Jobs that are summed up together. */
  enum Group {
    SQL,
    QUERY,
    RDD,
    /** SQL shapes that suit Ferberite least. */
    ROWS,
    /** The same for RDDs. */
    PAIRS,
    MAPREDUCE,
    SNAPPY,
    SECONDARY,
    ENCRYPTED,
    DEMO
  }

  final Group group;
  final String title;

  Job(Group group, String title) {
    this.group = group;
    this.title = title;
  }

  String label() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  static Job named(String label) {
    return Arrays.stream(values()).filter(job -> job.label().equals(label)).findAny().orElseThrow();
  }

  /** Spark has far more code to compile. For MapReduce, the run for the digest is enough. */
  int warmUpSeconds() {
    return isMapReduce() ? 0 : 12;
  }

  /** The host, which names the file of JVM arguments. */
  String host() {
    return isMapReduce() ? "hadoop" : "spark";
  }

  boolean isMapReduce() {
    return label().matches("mr-.*|snappy-.*|encrypted-terasort|demo-mapreduce");
  }

  boolean isEncrypted() {
    return group == Group.ENCRYPTED;
  }

  /** The floor and tuned stock run where they tell something new. */
  List<Engine> engines() {
    return switch (group) {
      case SQL, RDD -> List.of(Engine.STOCK, Engine.FERBERITE, Engine.FLOOR);
      case MAPREDUCE ->
          this == MR_TERASORT
              ? List.of(Engine.values())
              : List.of(Engine.STOCK, Engine.FERBERITE, Engine.FLOOR);
      default -> List.of(Engine.STOCK, Engine.FERBERITE);
    };
  }

  Workload open(Engine engine) {
    if (group == Group.RDD || group == Group.PAIRS) {
      return new RddWorkload(this, engine);
    }
    return isMapReduce() ? new MapReduceWorkload(this, engine) : new SqlWorkload(this, engine);
  }
}
