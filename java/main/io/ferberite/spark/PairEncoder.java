package io.ferberite.spark;

import io.ferberite.bridge.RecordBatch;
import java.util.HashMap;
import java.util.Map;
import org.apache.spark.serializer.SerializationStream;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.serializer.SerializerInstance;
import org.jspecify.annotations.Nullable;
import scala.reflect.ClassTag$;

/**
 * Encodes an RDD's pairs: directly where it can, and otherwise with the user's serializer.
 *
 * <p>Java serialization refers back to what it has written. So each partition gets a stream of its
 * own, a field holds what that stream wrote for it, and such fields must be read in order.
 */
final class PairEncoder implements RecordEncoder {
  /** Can be read by itself. */
  static final byte MOVABLE = DirectCodec.FIRST_OPAQUE;

  static final byte STARTS_STREAM = MOVABLE + 1;
  static final byte CONTINUES_STREAM = MOVABLE + 2;

  // A stream keeps the objects that it has written, so these bound the heap that all of them hold.
  private static final int MAX_STREAMS = 4096;
  private static final long MAX_STREAMED_BYTES = 16 << 20;

  private final Serializer serializer;
  private final Map<Integer, SerializationStream> streams = new HashMap<>();
  private @Nullable SerializerInstance instance;
  private boolean movable;
  private long streamedBytes;

  PairEncoder(Serializer serializer) {
    this.serializer = serializer;
  }

  @Override
  public void encode(
      @Nullable Object key, @Nullable Object value, int partition, RecordBatch batch) {
    if (!DirectCodec.tryWrite(key, batch)) {
      serialize(key, partition, batch);
    }
    batch.endKey();
    if (!DirectCodec.tryWrite(value, batch)) {
      serialize(value, partition, batch);
    }
  }

  private void serialize(@Nullable Object field, int partition, RecordBatch batch) {
    if (instance == null) {
      instance = serializer.newInstance();
      movable = serializer.supportsRelocationOfSerializedObjects();
    }
    int start = batch.position();
    if (streamedBytes > MAX_STREAMED_BYTES || streams.size() > MAX_STREAMS) {
      close();
      batch.rewind(start);
    }
    Integer owner = movable ? 0 : partition;
    SerializationStream stream = streams.get(owner);
    batch.write(movable ? MOVABLE : stream == null ? STARTS_STREAM : CONTINUES_STREAM);
    if (stream == null) {
      stream = instance.serializeStream(batch);
      streams.put(owner, stream);
    }
    stream.writeObject(field, ClassTag$.MODULE$.Any());
    stream.flush();
    streamedBytes += movable ? 0 : batch.position() - start;
  }

  @Override
  public void close() {
    streams.values().forEach(SerializationStream::close);
    streams.clear();
    streamedBytes = 0;
  }
}
