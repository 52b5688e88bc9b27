package io.ferberite.bench;

import java.io.IOException;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkConf;
import org.apache.spark.TaskContext;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.shuffle.BaseShuffleHandle;
import org.apache.spark.shuffle.ShuffleHandle;
import org.apache.spark.shuffle.ShuffleWriteMetricsReporter;
import org.apache.spark.shuffle.ShuffleWriter;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import scala.Option;
import scala.Product2;
import scala.collection.Iterator;

/** Computes every map record and its partition, and then commits an empty output. */
public final class FloorShuffleManager extends SortShuffleManager {
  public FloorShuffleManager(SparkConf conf) {
    super(conf);
  }

  @Override
  public <K, V, C> ShuffleHandle registerShuffle(int id, ShuffleDependency<K, V, C> dependency) {
    return new BaseShuffleHandle<>(id, dependency);
  }

  @Override
  public <K, V> ShuffleWriter<K, V> getWriter(
      ShuffleHandle handle, long mapId, TaskContext context, ShuffleWriteMetricsReporter metrics) {
    ShuffleWriter<K, V> empty = super.getWriter(handle, mapId, context, metrics);
    var partitioner = ((BaseShuffleHandle<?, ?, ?>) handle).dependency().partitioner();
    return new ShuffleWriter<>() {
      @Override
      public void write(Iterator<Product2<K, V>> records) throws IOException {
        long count = 0;
        while (records.hasNext()) {
          count += partitioner.getPartition(records.next()._1()) >= 0 ? 1 : 0;
        }
        // Without a count, adaptive execution would skip the reduce stage.
        metrics.incRecordsWritten(count);
        empty.write(records);
      }

      @Override
      public Option<MapStatus> stop(boolean success) {
        return empty.stop(success);
      }

      @Override
      public long[] getPartitionLengths() {
        return empty.getPartitionLengths();
      }
    };
  }
}
