package io.ferberite.bench;

import java.util.List;
import org.apache.spark.sql.Row;

/** The 22 TPC-H queries, from Parquet. Each is a part. */
final class TpchWorkload extends SparkWorkload {
  static final double SCALE = 1;

  TpchWorkload(Job job, Engine engine) {
    super(job, engine);
    for (String name : Tpch.tableNames()) {
      String path = Tpch.directory(SCALE).resolve(name).toString();
      spark.read().parquet(path).createOrReplaceTempView(name);
    }
  }

  @Override
  int partCount() {
    return Tpch.QUERY_COUNT;
  }

  @Override
  void execute() {
    result();
  }

  @Override
  String digest() {
    return Integer.toString(result().stream().map(Row::toString).sorted().toList().hashCode());
  }

  private List<Row> result() {
    return Tpch.query(spark, part + 1).collectAsList();
  }
}
