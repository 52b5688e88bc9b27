package io.ferberite.spark;

import io.ferberite.bridge.RecordBatch;
import org.jspecify.annotations.Nullable;

/** Writes a map's records into a batch, in place of the dependency's serializer. */
interface RecordEncoder extends AutoCloseable {
  /** Writes the key and the value of a record that the caller begins and ends. */
  void encode(@Nullable Object key, @Nullable Object value, int partition, RecordBatch batch);

  /** Whether it keeps so much for each partition that the rest should come one after another. */
  default boolean wantsPartitionOrder() {
    return false;
  }

  @Override
  void close();
}
