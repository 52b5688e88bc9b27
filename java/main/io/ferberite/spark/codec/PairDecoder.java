package io.ferberite.spark.codec;

import io.ferberite.spark.compat.Internals;
import io.ferberite.spark.objects.Layouts;
import io.ferberite.spark.shuffle.FetchedRecords;
import io.ferberite.spark.task.ShuffleTask;
import java.io.IOException;
import org.apache.spark.serializer.DeserializationStream;
import org.apache.spark.serializer.JavaSerializer;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.serializer.SerializerInstance;
import org.jspecify.annotations.Nullable;
import scala.reflect.ClassTag$;

/** Reads the fields that a {@link PairEncoder} wrote. */
public final class PairDecoder {
  private final Serializer serializer;
  private final ShuffleTask task;
  private final FieldInput input;
  private final DirectReader direct;

  private @Nullable SerializerInstance instance;
  private @Nullable DeserializationStream stream;

  /** A field that is not {@link FieldOutput#MOVABLE} must be the current one of {@code records}. */
  public PairDecoder(Serializer serializer, ShuffleTask task, @Nullable FetchedRecords records) {
    this.serializer = serializer;
    this.task = task;
    input = new FieldInput(records);
    // Java serialization's reader gives a string that was repeated as one object.
    RecentStrings recent = serializer instanceof JavaSerializer ? new RecentStrings() : null;
    direct = new DirectReader(new Layouts(serializer, task), recent);
  }

  public @Nullable Object read(byte[] bytes, int start, int length) {
    return DirectCodec.isDirect(bytes[start])
        ? direct.read(bytes, start, length)
        : deserialize(bytes, start, length);
  }

  private Object deserialize(byte[] bytes, int start, int length) {
    if ((bytes[start] & ~FieldOutput.HAS_MORE) == FieldOutput.STARTS_STREAM) {
      close();
    }
    input.beginField(bytes, start, length);
    stream = stream == null ? task.withItsClassLoader(this::openStream) : stream;
    Object field = stream.readObject(ClassTag$.MODULE$.Any());
    try {
      input.endField();
    } catch (IOException failure) {
      throw Internals.rethrow(failure);
    }
    return field;
  }

  private DeserializationStream openStream() {
    instance = instance == null ? serializer.newInstance() : instance;
    return instance.deserializeStream(input);
  }

  /** Gives Kryo's instance back to its pool. */
  public void close() {
    if (stream != null) {
      stream.close();
      stream = null;
    }
  }
}
