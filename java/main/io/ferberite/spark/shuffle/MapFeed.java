package io.ferberite.spark.shuffle;

import io.ferberite.bridge.RecordBatch;
import io.ferberite.spark.codec.PairEncoder;
import io.ferberite.spark.codec.RecordEncoder;
import io.ferberite.spark.compat.Internals;
import io.ferberite.spark.memory.SorterMemory;
import io.ferberite.spark.rdd.PairIterator;
import io.ferberite.spark.sql.RowEncoder;
import io.ferberite.spark.task.ShuffleTask;
import java.io.IOException;
import org.apache.spark.Aggregator;
import org.apache.spark.Partitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.util.collection.ExternalSorter;
import org.jspecify.annotations.Nullable;
import scala.Option;
import scala.Product2;
import scala.Tuple2;
import scala.collection.Iterator;

/** Encodes a map's records, and passes them to its sorter in batches. */
public final class MapFeed<K> implements AutoCloseable {
  private final ShuffleDependency<K, ?, ?> dependency;
  private final ShuffleTask task;
  private final SorterMemory sorter;
  private final RowChecksums rowChecksums;
  private final RecordBatch batch = new RecordBatch();
  private final RecordEncoder encoder;
  private final Partitioner checkedPartitioner;
  private long count;

  MapFeed(
      ShuffleDependency<K, ?, ?> dependency,
      ShuffleTask task,
      SorterMemory sorter,
      RowChecksums rowChecksums) {
    this.dependency = dependency;
    this.task = task;
    this.sorter = sorter;
    this.rowChecksums = rowChecksums;
    checkedPartitioner = new CheckedPartitioner(dependency.partitioner());
    encoder =
        Internals.isRowSerializer(dependency.serializer())
            ? new RowEncoder(dependency.serializer(), batch)
            : new PairEncoder(dependency, task, batch, sorter::insertIfDueInSerializer);
  }

  /** Takes records in any order. */
  public <V> void addAll(Iterator<Product2<K, V>> records) throws IOException {
    Partitioner partitioner =
        dependency.mapSideCombine() ? checkedPartitioner : dependency.partitioner();
    while (records.hasNext()) {
      Product2<K, V> record = records.next();
      K key = record._1();
      if (!tryAdd(partitioner.getPartition(key), key, record._2())) {
        addThroughSpark(Option.empty(), PairIterator.prepend(record, records));
        return;
      }
    }
  }

  /** As stock does it: as objects in Spark's own sorter, which combines them and counts them. */
  public <V, C> void addThroughSpark(
      Option<Aggregator<K, V, C>> aggregator, Iterator<Product2<K, V>> records) throws IOException {
    ExternalSorter<K, V, C> objects =
        task.newSparkSorter(
            aggregator,
            Option.apply(checkedPartitioner),
            aggregator.isDefined() ? dependency.keyOrdering() : Option.empty(),
            dependency.serializer());
    objects.insertAll(records);
    beginDraining();
    Iterator<Tuple2<Object, Iterator<Product2<K, C>>>> partitions = objects.partitionedIterator();
    while (partitions.hasNext()) {
      Tuple2<Object, Iterator<Product2<K, C>>> partition = partitions.next();
      for (Iterator<Product2<K, C>> pairs = partition._2(); pairs.hasNext(); ) {
        Product2<K, C> pair = pairs.next();
        addInPartitionOrder((Integer) partition._1(), pair._1(), pair._2());
      }
    }
    task.addSpills(
        objects.memoryBytesSpilled(), objects.diskBytesSpilled(), objects.peakMemoryUsedBytes());
    objects.stop();
  }

  /**
   * Says that the rest of the records come from a collection that Spark has counted. That may hold
   * all of the task's memory, and stock would now write without any.
   */
  public void beginDraining() {
    sorter.stopAsking();
  }

  public int partitionOf(K key) {
    return checkedPartitioner.getPartition(key);
  }

  /** From the first call on, no record may have a lower partition than the one before. */
  public void addInPartitionOrder(int partition, @Nullable Object key, @Nullable Object value)
      throws IOException {
    encoder.promisePartitionOrder();
    if (!tryAdd(partition, key, value)) {
      throw new IllegalStateException("Ferberite: a record in partition order was declined");
    }
  }

  private boolean tryAdd(int partition, @Nullable Object key, @Nullable Object value)
      throws IOException {
    task.context.killTaskIfInterrupted();
    batch.begin();
    if (!encoder.tryEncode(key, value, partition)) {
      return false;
    }
    batch.end(partition);
    rowChecksums.update(partition, key, value);
    sorter.insertIfDue(batch);
    count++;
    return true;
  }

  /** Passes on the last batch, and returns how many records there were. */
  long finish() throws IOException {
    batch.drainTo(sorter::insert);
    return count;
  }

  @Override
  public void close() {
    encoder.close();
  }
}
