package io.ferberite.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

@Tag("table-formats")
class TableFormatTest {
  @RegisterExtension static final LocalSpark spark = new LocalSpark();

  @TempDir Path folder;

  @Test
  void deltasOptimizedWriteAndMergeNeedNoSetting() {
    spark.use(
        "spark.sql.extensions=io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog=org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.databricks.delta.optimizeWrite.enabled=true",
        "spark.databricks.delta.snapshotPartitions=2",
        "spark.sql.autoBroadcastJoinThreshold=-1");
    String table = "delta.`" + folder + "`";
    spark.sql(
        "create table "
            + table
            + " using delta partitioned by (p) as select id, id % 3 p, 0 v from range(1000)");
    spark.sql(
        "merge into "
            + table
            + " t using (select id, id % 3 p, 1 v from range(500, 1500)) s on t.id = s.id"
            + " when matched then update set * when not matched then insert *");
    var totals = spark.sql("select count(distinct id), count(*), sum(v) from " + table).first();
    assertEquals("[1500,1500,1000]", totals.toString());
  }

  private static long icebergFiles(String table) {
    spark.sql(
        "create table "
            + table
            + " using iceberg partitioned by (p)"
            + " tblproperties ('write.spark.advisory-partition-size-bytes' = 300000)"
            + " as select id, id % 2 p, id % 100 v from range(0, 600000, 1, 40)");
    assertEquals(600000, spark.sql("select distinct id from " + table).count());
    return spark.sql("select * from " + table + ".files").count();
  }

  @Test
  void anIcebergWriteMakesAboutAsManyFiles() throws Exception {
    spark.use(
        "spark.sql.catalog.lake=org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.lake.type=hadoop",
        "spark.sql.catalog.lake.warehouse=" + folder);
    long stock = spark.onStock(() -> icebergFiles("lake.db.stock"));
    assertTrue(stock > 8, "stock wrote " + stock);
    assertEquals((double) stock, (double) icebergFiles("lake.db.ours"), (double) stock * 0.3);
  }
}
