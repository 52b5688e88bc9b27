package io.ferberite.spark.rdd;

import static io.ferberite.spark.codec.DirectCodec.INT;

import io.ferberite.bridge.RecordBatch;
import io.ferberite.bridge.RunBatch;
import io.ferberite.spark.codec.DirectCodec;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Pairs that are sorted by the hash codes of their keys, because only {@code equals} can tell which
 * keys are equal. Equal ones then lie in one run of a hash code, in input order.
 *
 * <pre>
 * the sorter's key:    | the hash code, as a direct Int |
 * the sorter's value:  | the key's length: int | key | value |
 * </pre>
 *
 * The length starts with a zero, which the sorter takes for the tag of a direct value.
 */
final class HashedPairs {
  private HashedPairs() {}

  /** Writes the sorter's key, and leaves room for the length. Returns where the pair's key goes. */
  static int begin(RecordBatch batch, @Nullable Object key) {
    batch.write(INT);
    batch.writeInt(Objects.hashCode(key));
    batch.endKey();
    return batch.claim(Integer.BYTES) + Integer.BYTES;
  }

  /** Call it once the pair's key has been written. */
  static void endKey(RecordBatch batch, int keyStart) {
    int end = batch.position();
    batch.rewind(keyStart - Integer.BYTES);
    batch.writeInt(end - keyStart);
    batch.rewind(end);
  }

  static int keyStart(RunBatch record) {
    return record.valueStart() + Integer.BYTES;
  }

  static int keyLength(RunBatch record) {
    return DirectCodec.intAt(record.bytes(), record.valueStart());
  }
}
