package io.ferberite.spark;

import io.ferberite.bridge.PartitionWriter;
import io.ferberite.bridge.RecordBatch;
import java.io.IOException;
import org.apache.spark.Partitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkEnv;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.shuffle.ShuffleWriteMetricsReporter;
import org.apache.spark.shuffle.ShuffleWriter;
import org.apache.spark.shuffle.api.ShuffleExecutorComponents;
import org.apache.spark.shuffle.api.ShuffleMapOutputWriter;
import org.apache.spark.storage.BlockManagerId;
import org.jspecify.annotations.Nullable;
import scala.Option;
import scala.Product2;
import scala.collection.Iterator;

/** Writes one map's output. It holds nothing once {@link #write} has returned or thrown. */
final class FerberiteWriter<K, V> extends ShuffleWriter<K, V> {
  private final ShuffleDependency<K, V, ?> dependency;
  private final long mapId;
  private final ShuffleTask task;
  private final ShuffleWriteMetricsReporter metrics;
  private final ShuffleExecutorComponents components;
  private final RowChecksums rowChecksums;
  private final int partitionCount;

  private long[] lengths = {};
  private @Nullable MapStatus status;

  FerberiteWriter(
      ShuffleDependency<K, V, ?> dependency,
      long mapId,
      ShuffleTask task,
      ShuffleWriteMetricsReporter metrics,
      ShuffleExecutorComponents components) {
    this.dependency = dependency;
    this.mapId = mapId;
    this.task = task;
    this.metrics = metrics;
    this.components = components;
    rowChecksums = new RowChecksums(dependency);
    partitionCount = dependency.partitioner().numPartitions();
  }

  @Override
  public void write(Iterator<Product2<K, V>> records) throws IOException {
    PartitionWriter.Options options = new PartitionWriter.Options();
    options.partitionCount = Math.max(1, partitionCount);
    options.hashRows = rowChecksums.areNative();
    RowEncoder encoder = new RowEncoder(dependency.serializer());
    options.fieldCount = Internals.fieldCount(dependency.serializer());
    try (MapSorter sorter = new MapSorter(task, options)) {
      metrics.incRecordsWritten(insertAll(records, encoder, sorter));
      encoder.finish();
      commit(sorter);
    }
  }

  private long insertAll(Iterator<Product2<K, V>> records, RowEncoder encoder, MapSorter sorter)
      throws IOException {
    Partitioner partitioner = dependency.partitioner();
    RecordBatch batch = new RecordBatch();
    long count = 0;
    while (records.hasNext()) {
      Product2<K, V> record = records.next();
      K key = record._1();
      V value = record._2();
      int partition = partitionCount == 1 ? 0 : partitioner.getPartition(key);
      batch.begin();
      encoder.encode(value, batch);
      batch.end(partition);
      rowChecksums.update(partition, key, value);
      sorter.insertIfDue(batch);
      count++;
    }
    sorter.insertAll(batch);
    return count;
  }

  private void commit(MapSorter sorter) throws IOException {
    ShuffleMapOutputWriter writer =
        components.createMapOutputWriter(dependency.shuffleId(), mapId, partitionCount);
    MapOutput output = new MapOutput(writer, partitionCount, task, metrics, rowChecksums);
    try {
      sorter.finish(output);
      lengths = output.commit();
    } catch (Throwable failure) {
      try {
        writer.abort(failure);
      } catch (IOException | RuntimeException secondary) {
        failure.addSuppressed(secondary);
      }
      throw failure;
    }
    BlockManagerId location = SparkEnv.get().blockManager().shuffleServerId();
    status =
        Internals.mapStatus(location, output.stockSizes(lengths), mapId, rowChecksums.aggregate());
  }

  @Override
  public Option<MapStatus> stop(boolean success) {
    if (success && status == null) {
      throw new IllegalStateException("stop(true) needs a successful write()");
    }
    return Option.apply(success ? status : null);
  }

  @Override
  public long[] getPartitionLengths() {
    return lengths;
  }
}
