package io.ferberite.spark.codec;

import io.ferberite.bridge.RecordBatch;
import io.ferberite.spark.objects.Layout.Fidelity;
import io.ferberite.spark.objects.Layouts;
import io.ferberite.spark.task.ShuffleTask;
import java.io.IOException;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.serializer.Serializer;
import org.jspecify.annotations.Nullable;

/**
 * Encodes an RDD's pairs: directly where it can, and otherwise with the user's serializer.
 *
 * <p>Java serialization, and Kryo without auto-reset, refer back to what they have written. So each
 * partition gets a stream of its own, a field holds what that stream wrote for it, and such fields
 * must be read in order. A stream keeps its latest objects alive. Many are therefore open at once
 * only where stock has them so, and elsewhere the records must come in partition order.
 */
public final class PairEncoder implements RecordEncoder {
  private final Serializer serializer;
  private final RecordBatch batch;
  private final FieldOutput output;
  private final boolean mayWriteDirectly;
  private final DirectWriter keys;
  private final DirectWriter values;

  /** One for each partition, or else one that serves them in turn. */
  private final @Nullable FieldStream[] streams;

  /** For each stream, how many keys and values stock's would have had by now. */
  private final long[] fieldCounts;

  private boolean inPartitionOrder;
  private int streamsPartition;

  /** A long field is cut into several records, and the batch is offered to the consumer between. */
  public PairEncoder(
      ShuffleDependency<?, ?, ?> dependency,
      ShuffleTask task,
      RecordBatch batch,
      RecordBatch.Consumer betweenRecords) {
    serializer = dependency.serializer();
    this.batch = batch;
    output = new FieldOutput(batch, betweenRecords);
    mayWriteDirectly = !KryoRegistrations.changeDirectTypes(serializer);
    RepeatedFields repeats = new RepeatedFields();
    Layouts layouts = new Layouts(serializer, task);
    // A stream that refers back may see an object only before a change, or only after it.
    Supplier<Fidelity> needed = () -> isMovable() ? Fidelity.SNAPSHOT : Fidelity.SERIALIZED;
    Predicate<Object> isShared = field -> !isMovable() && repeats.haveBegunWith(field);
    keys = new DirectWriter(batch, layouts, needed, isShared);
    values = new DirectWriter(batch, layouts, needed, isShared);
    int partitionCount = dependency.partitioner().numPartitions();
    boolean stockHasAStreamForEach = task.settings.stockHasAFileForEachPartition(dependency);
    streams = new FieldStream[stockHasAStreamForEach ? Math.max(1, partitionCount) : 1];
    fieldCounts = new long[streams.length];
    inPartitionOrder = partitionCount == 1;
    streamsPartition = inPartitionOrder ? 0 : -1;
  }

  @Override
  public void promisePartitionOrder() {
    inPartitionOrder = true;
  }

  @Override
  public boolean tryEncode(@Nullable Object key, @Nullable Object value, int partition)
      throws IOException {
    if (inPartitionOrder && partition != streamsPartition) {
      if (streams[0] == null || !isMovable()) {
        close();
      }
      streamsPartition = partition;
    }
    int slot = streams.length == 1 ? 0 : partition;
    if (!tryWriteDirectly(keys, key) && !trySerialize(key, partition, FieldOutput.Role.KEY)) {
      return false;
    }
    countField(slot);
    batch.endKey();
    if (!tryWriteDirectly(values, value)
        && !trySerialize(value, partition, FieldOutput.Role.VALUE)) {
      return false;
    }
    countField(slot);
    return true;
  }

  private boolean tryWriteDirectly(DirectWriter direct, @Nullable Object field) {
    return mayWriteDirectly && direct.tryWrite(field);
  }

  /** Kryo finds this out by making an instance, so it is asked only when it matters. */
  private boolean isMovable() {
    return serializer.supportsRelocationOfSerializedObjects();
  }

  private void countField(int slot) throws IOException {
    long count = ++fieldCounts[slot];
    FieldStream stream = streams[slot];
    if (stream != null) {
      stream.afterField(count);
    }
  }

  private boolean trySerialize(@Nullable Object field, int partition, FieldOutput.Role role)
      throws IOException {
    boolean movable = isMovable();
    if (!movable && streams.length == 1 && !inPartitionOrder) {
      return false;
    }
    int slot = movable || streams.length == 1 ? 0 : partition;
    FieldStream stream = streams[slot];
    byte tag = stream == null ? FieldOutput.STARTS_STREAM : FieldOutput.CONTINUES_STREAM;
    output.beginField(movable ? FieldOutput.MOVABLE : tag, partition, role);
    if (stream == null) {
      stream = streams[slot] = FieldStream.open(serializer, output);
    }
    stream.write(field);
    output.endField();
    return true;
  }

  @Override
  public void close() {
    output.endField();
    for (int slot = 0; slot < streams.length; slot++) {
      FieldStream stream = streams[slot];
      streams[slot] = null;
      fieldCounts[slot] = 0;
      if (stream != null) {
        stream.close();
      }
    }
  }
}
