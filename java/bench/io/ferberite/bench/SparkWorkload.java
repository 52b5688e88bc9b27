package io.ferberite.bench;

import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.sql.SparkSession;

/** A job on a local Spark with two cores and default settings. */
abstract class SparkWorkload extends Workload {
  final SparkSession spark;
  private final AtomicLong shuffleBytes = new AtomicLong();

  SparkWorkload(Job job, Engine engine) {
    spark =
        builder(engine)
            .config("spark.io.encryption.enabled", job.isEncrypted())
            .config("spark.io.compression.codec", job == Job.ROWS_ZSTD ? "zstd" : "lz4")
            .getOrCreate();
    spark
        .sparkContext()
        .addSparkListener(
            new SparkListener() {
              @Override
              public void onStageCompleted(SparkListenerStageCompleted stage) {
                shuffleBytes.addAndGet(
                    stage.stageInfo().taskMetrics().shuffleWriteMetrics().bytesWritten());
              }
            });
  }

  static SparkSession.Builder builder(Engine engine) {
    String manager =
        switch (engine) {
          case FERBERITE -> "io.ferberite.spark.FerberiteShuffleManager";
          case FLOOR -> FloorShuffleManager.class.getName();
          default -> "sort";
        };
    return SparkSession.builder()
        .master("local[2]")
        .config("spark.ui.enabled", false)
        .config("spark.driver.host", "localhost")
        .config("spark.shuffle.manager", manager)
        .config("spark.ferberite.strict", true);
  }

  abstract void execute();

  @Override
  final Measurement run() throws TimeoutException {
    // A collection lets Spark delete the last run's shuffle files before the clock starts.
    System.gc();
    spark.sparkContext().listenerBus().waitUntilEmpty();
    shuffleBytes.set(0);
    long start = System.nanoTime();
    execute();
    double seconds = (double) (System.nanoTime() - start) / 1e9;
    spark.sparkContext().listenerBus().waitUntilEmpty();
    return new Measurement(seconds, 0, shuffleBytes.get(), 0, "");
  }

  @Override
  public final void close() {
    spark.stop();
  }
}
