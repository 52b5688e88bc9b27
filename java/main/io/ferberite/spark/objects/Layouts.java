package io.ferberite.spark.objects;

import com.esotericsoftware.kryo.Kryo;
import io.ferberite.spark.task.ShuffleTask;
import java.io.InvalidClassException;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.function.Function;
import org.apache.spark.serializer.JavaSerializer;
import org.apache.spark.serializer.KryoSerializer;
import org.apache.spark.serializer.KryoSerializerInstance;
import org.apache.spark.serializer.Serializer;
import org.jspecify.annotations.Nullable;

/** Finds the layouts that agree with a shuffle's serializer. Each answer is slow, so keep it. */
public final class Layouts {
  private final Serializer serializer;
  private final ShuffleTask task;
  private @Nullable Boolean keepsReferences;

  public Layouts(Serializer serializer, ShuffleTask task) {
    this.serializer = serializer;
    this.task = task;
  }

  /** Null for a class that must be left to the serializer, which may also refuse it. */
  public @Nullable Layout of(Class<?> type) {
    // A reader will have only the name, and a lambda's leads nowhere.
    return orNull(
        () -> load(type.getName()) == type ? task.withItsClassLoader(() -> find(type)) : null);
  }

  /** For a class that a shuffle block names. */
  public Layout named(String name, short fingerprint)
      throws ClassNotFoundException, InvalidClassException {
    Layout layout = of(load(name));
    if (layout == null || layout.fingerprint != fingerprint) {
      throw new InvalidClassException(
          name, "Ferberite: the map had other fields in it, or other settings for its serializer");
    }
    return layout;
  }

  /** Whether two references to one object come back as such. */
  public boolean keepsReferences() {
    if (keepsReferences == null) {
      keepsReferences =
          serializer instanceof KryoSerializer
              ? withKryo(Kryo::getReferences)
              : serializer instanceof JavaSerializer;
    }
    return keepsReferences;
  }

  private Class<?> load(String name) throws ClassNotFoundException {
    return Class.forName(name, false, task.classLoader);
  }

  private @Nullable Layout find(Class<?> type) {
    if (serializer.getClass() == JavaSerializer.class) {
      return JavaRules.areFiltered() ? null : JavaRules.of(type);
    } else if (serializer.getClass() != KryoSerializer.class
        || !serializer.supportsRelocationOfSerializedObjects()) {
      return null;
    }
    return withKryo(kryo -> Optional.ofNullable(orNull(() -> KryoRules.of(type, kryo))))
        .orElse(null);
  }

  private <T> T withKryo(Function<Kryo, T> use) {
    KryoSerializerInstance pool = (KryoSerializerInstance) serializer.newInstance();
    Kryo kryo = pool.borrowKryo();
    try {
      return use.apply(kryo);
    } finally {
      pool.releaseKryo(kryo);
    }
  }

  /** Whatever stops reflection here, the serializer will get past or report as on stock. */
  static @Nullable Layout orNull(Callable<@Nullable Layout> search) {
    try {
      return search.call();
    } catch (Exception | LinkageError obstacle) {
      return null;
    }
  }
}
