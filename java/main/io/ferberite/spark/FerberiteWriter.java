package io.ferberite.spark;

import io.ferberite.bridge.PartitionWriter;
import io.ferberite.bridge.RecordBatch;
import java.io.IOException;
import java.util.function.BooleanSupplier;
import org.apache.spark.Aggregator;
import org.apache.spark.Partitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkEnv;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.shuffle.ShuffleWriteMetricsReporter;
import org.apache.spark.shuffle.ShuffleWriter;
import org.apache.spark.shuffle.api.ShuffleExecutorComponents;
import org.apache.spark.shuffle.api.ShuffleMapOutputWriter;
import org.apache.spark.storage.BlockManagerId;
import org.jspecify.annotations.Nullable;
import scala.Option;
import scala.Product2;
import scala.collection.Iterator;

/** Writes one map's output. What a failure leaves is freed when the task ends, if not before. */
final class FerberiteWriter<K, V> extends ShuffleWriter<K, V> {
  private final ShuffleDependency<K, V, ?> dependency;
  private final long mapId;
  private final ShuffleTask task;
  private final ShuffleWriteMetricsReporter metrics;
  private final ShuffleExecutorComponents components;
  private final RowChecksums rowChecksums;
  private final int partitionCount;
  private final boolean hasRows;

  /** The only one, since a serializer's streams keep writing to it. */
  private final RecordBatch batch = new RecordBatch();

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
    hasRows = Internals.isRowSerializer(dependency.serializer());
  }

  @Override
  public void write(Iterator<Product2<K, V>> records) throws IOException {
    PartitionWriter.Options options = new PartitionWriter.Options();
    options.partitionCount = Math.max(1, partitionCount);
    options.hashRows = rowChecksums.areNative();
    Serializer serializer = dependency.serializer();
    if (hasRows) {
      options.fieldCount = Internals.fieldCount(serializer);
    }
    Iterator<? extends Product2<K, ?>> output =
        dependency.mapSideCombine()
            ? new MapCombiner<>(dependency, task).combine(records)
            : records;
    try (MapSorter sorter = new MapSorter(task, options);
        RecordEncoder encoder =
            hasRows ? new RowEncoder(serializer) : new PairEncoder(serializer)) {
      // Where stock serializes each object at once, users may reuse it, so it cannot be held.
      boolean mayHold =
          partitionCount
              > task.settings.number(Settings.SPARK.SHUFFLE_SORT_BYPASS_MERGE_THRESHOLD());
      BooleanSupplier mustSort = () -> mayHold && encoder.wantsPartitionOrder();
      insertUntil(mustSort, output, encoder, sorter);
      if (mustSort.getAsBoolean()) {
        insertUntil(() -> false, inPartitionOrder(output), encoder, sorter);
      }
      commit(sorter);
    }
  }

  /** As stock does it: as objects, in Spark's own sorter. */
  @SuppressWarnings("unchecked") // The values are only passed on.
  private Iterator<Product2<K, Object>> inPartitionOrder(Iterator<? extends Product2<K, ?>> pairs) {
    Option<Aggregator<K, Object, Object>> none = Option.empty();
    Option<Partitioner> partitioner = Option.apply(dependency.partitioner());
    return Internals.externalSorter(
            task.context, none, partitioner, Option.empty(), dependency.serializer())
        .insertAllAndUpdateMetrics((Iterator<Product2<K, Object>>) pairs);
  }

  private void insertUntil(
      BooleanSupplier stop,
      Iterator<? extends Product2<K, ?>> records,
      RecordEncoder encoder,
      MapSorter sorter)
      throws IOException {
    Partitioner partitioner = dependency.partitioner();
    long count = 0;
    while (!stop.getAsBoolean() && records.hasNext()) {
      Product2<K, ?> record = records.next();
      K key = record._1();
      Object value = record._2();
      int partition = partitioner.getPartition(key);
      batch.begin();
      encoder.encode(key, value, partition, batch);
      batch.end(partition);
      rowChecksums.update(partition, key, value);
      sorter.insertIfDue(batch);
      count++;
    }
    sorter.insertAll(batch);
    metrics.incRecordsWritten(count);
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
    long[] sizes = hasRows ? output.stockSizes(lengths) : lengths;
    status = Internals.mapStatus(location, sizes, mapId, rowChecksums.aggregate());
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
