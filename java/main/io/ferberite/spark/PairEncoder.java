package io.ferberite.spark;

import io.ferberite.bridge.RecordBatch;
import java.util.HashMap;
import java.util.Map;
import org.apache.spark.serializer.JavaSerializer;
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

  /** Each stream takes a few kilobytes of heap, and one of Kryo's far more. */
  private static final int MAX_JAVA_STREAMS = 8192;

  private static final int MAX_KRYO_STREAMS = 200;

  /** A stream keeps the objects that it has written, so all are restarted after this much. */
  private static final long MAX_STREAMED_BYTES = 16 << 20;

  /** A stream starts with classes and shared objects, which a restart would only repeat. */
  private static final int UNCOUNTED_FIRST_BYTES = 16 << 10;

  private final Serializer serializer;
  private final int maxStreams;
  private final Map<Integer, SerializationStream> streams = new HashMap<>();
  private @Nullable SerializerInstance instance;
  private boolean movable;
  private long streamedBytes;

  PairEncoder(Serializer serializer) {
    this.serializer = serializer;
    maxStreams = serializer instanceof JavaSerializer ? MAX_JAVA_STREAMS : MAX_KRYO_STREAMS;
  }

  @Override
  public boolean wantsPartitionOrder() {
    return streams.size() > maxStreams;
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
    Integer owner = movable ? 0 : partition;
    if (streamedBytes > MAX_STREAMED_BYTES
        || (wantsPartitionOrder() && !streams.containsKey(owner))) {
      close();
    }
    int start = batch.position();
    SerializationStream stream = streams.get(owner);
    batch.write(movable ? MOVABLE : stream == null ? STARTS_STREAM : CONTINUES_STREAM);
    if (stream == null) {
      start += UNCOUNTED_FIRST_BYTES;
      stream = instance.serializeStream(batch);
      streams.put(owner, stream);
    }
    stream.writeObject(field, ClassTag$.MODULE$.Any());
    stream.flush();
    streamedBytes += movable ? 0 : Math.max(0, batch.position() - start);
  }

  @Override
  public void close() {
    streams.values().forEach(SerializationStream::close);
    streams.clear();
    streamedBytes = 0;
  }
}
