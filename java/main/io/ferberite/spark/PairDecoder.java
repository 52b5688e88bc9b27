package io.ferberite.spark;

import java.io.InputStream;
import java.util.Arrays;
import org.apache.spark.serializer.DeserializationStream;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.serializer.SerializerInstance;
import org.jspecify.annotations.Nullable;
import scala.Product2;
import scala.Tuple2;
import scala.reflect.ClassTag$;

/** Reads what a {@link PairEncoder} wrote. */
final class PairDecoder {
  private final Serializer serializer;
  private final Fields fields = new Fields();
  private @Nullable SerializerInstance instance;
  private @Nullable DeserializationStream stream;

  PairDecoder(Serializer serializer) {
    this.serializer = serializer;
  }

  /** Whether the field can be read after it has been moved among others. */
  static boolean isMovable(byte tag) {
    return tag <= PairEncoder.MOVABLE;
  }

  @SuppressWarnings("unchecked") // They are what the map wrote.
  <K, V> Product2<K, V> readPair(byte[] bytes, int keyStart, int valueStart, int end) {
    Object key = read(bytes, keyStart, valueStart - keyStart);
    return (Product2<K, V>) new Tuple2<>(key, read(bytes, valueStart, end - valueStart));
  }

  @Nullable Object read(byte[] bytes, int start, int length) {
    return bytes[start] < DirectCodec.FIRST_OPAQUE
        ? DirectReader.read(bytes, start, length)
        : deserialize(bytes, start, length);
  }

  private Object deserialize(byte[] bytes, int start, int length) {
    if (bytes[start] == PairEncoder.STARTS_STREAM) {
      close();
    }
    fields.append(bytes, start + 1, length - 1);
    if (stream == null) {
      instance = instance == null ? serializer.newInstance() : instance;
      stream = instance.deserializeStream(fields);
    }
    return stream.readObject(ClassTag$.MODULE$.Any());
  }

  /** Gives Kryo's instance back to its pool. */
  void close() {
    if (stream != null) {
      stream.close();
      stream = null;
    }
    fields.position = fields.limit;
  }

  /** The fields as one stream. Java serialization may leave a field's last byte for the next. */
  private static final class Fields extends InputStream {
    private byte[] buffer = {};
    private int position;
    private int limit;

    void append(byte[] bytes, int start, int length) {
      int left = limit - position;
      System.arraycopy(buffer, position, buffer, 0, left);
      if (buffer.length < left + length) {
        buffer = Arrays.copyOf(buffer, left + length + 64);
      }
      System.arraycopy(bytes, start, buffer, left, length);
      position = 0;
      limit = left + length;
    }

    @Override
    public int read() {
      return position == limit ? -1 : buffer[position++] & 0xff;
    }

    @Override
    public int read(byte[] out, int offset, int length) {
      if (position == limit && length > 0) {
        return -1;
      }
      int count = Math.min(length, limit - position);
      System.arraycopy(buffer, position, out, offset, count);
      position += count;
      return count;
    }

    @Override
    public int available() {
      return limit - position;
    }
  }
}
