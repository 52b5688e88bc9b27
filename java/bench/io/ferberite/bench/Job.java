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
  DEMO_SQL(Group.DEMO, "Spark SQL: repartition by a column");

  /** Jobs that are summed up together. */
  enum Group {
    SQL,
    QUERY,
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

  /** Spark SQL has by far the most code to compile. For the others, the run for the digest does. */
  int warmUpSeconds() {
    return label().startsWith("sql") ? 12 : 0;
  }

  /** The host, which names the file of JVM arguments. */
  String host() {
    return "spark";
  }

  /** A floor makes sense only where nothing after the shuffle depends on the data. */
  List<Engine> engines() {
    return group == Group.SQL
        ? List.of(Engine.STOCK, Engine.FERBERITE, Engine.FLOOR)
        : List.of(Engine.STOCK, Engine.FERBERITE);
  }

  Workload open(Engine engine) {
    return new SqlWorkload(this, engine);
  }
}
