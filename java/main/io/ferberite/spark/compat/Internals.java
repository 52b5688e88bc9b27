package io.ferberite.spark.compat;

import java.lang.reflect.AccessibleObject;
import java.lang.reflect.Array;
import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.apache.spark.Aggregator;
import org.apache.spark.Partitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkConf;
import org.apache.spark.TaskContext;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.scheduler.MapStatus$;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.shuffle.api.ShuffleExecutorComponents;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.storage.BlockManagerId;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.util.collection.ExternalSorter;
import org.jspecify.annotations.Nullable;
import scala.Option;
import scala.math.Ordering;

/** Every member of Spark that is private, or that differs between the supported versions. */
public final class Internals {
  static final String ROW_SERIALIZER = "org.apache.spark.sql.execution.UnsafeRowSerializer";

  private static final boolean IS_SPARK_3 =
      org.apache.spark.package$.MODULE$.SPARK_VERSION().startsWith("3.");

  /** From Spark 4.1, which also adds the checksum to {@code MapStatus.apply}. */
  static final @Nullable Method ROW_CHECKSUMS =
      findMethod(ShuffleDependency.class, "rowBasedChecksums");

  static final @Nullable Method NEW_MAP_STATUS = findMethod(MapStatus$.class, "apply");
  static final @Nullable Method COMPONENTS =
      findMethod(SortShuffleManager.class, "shuffleExecutorComponents");

  static final Constructor<?> NEW_SORTER = ExternalSorter.class.getConstructors()[0];

  /**
   * From Spark 4, a reader with an aggregator and an ordering gives both to one sorter, which has
   * Scala's equality of keys. Before, it first groups by Java's.
   */
  public static final boolean SORTER_AGGREGATES = !IS_SPARK_3;

  /** An application may depend on spark-core alone. */
  static final boolean HAS_SQL =
      Internals.class.getResource("/" + ROW_SERIALIZER.replace('.', '/') + ".class") != null;

  private Internals() {}

  /** The superclass's instance, so that a ShuffleDataIO plug-in is initialized only once. */
  public static ShuffleExecutorComponents components(SortShuffleManager manager) {
    return (ShuffleExecutorComponents) invoke(COMPONENTS, manager);
  }

  public static boolean isRowSerializer(Serializer serializer) {
    return serializer.getClass().getName().equals(ROW_SERIALIZER);
  }

  public static int fieldCount(Serializer rowSerializer) {
    return (Integer) Objects.requireNonNull(fieldIfPresent(rowSerializer, "numFields"));
  }

  /** The value of a private field, or null if it is null or absent. */
  public static @Nullable Object fieldIfPresent(@Nullable Object owner, String name) {
    try {
      return owner == null ? null : accessible(owner.getClass().getDeclaredField(name)).get(owner);
    } catch (ReflectiveOperationException absent) {
      return null;
    }
  }

  /** From Spark 4.1 the constructor also takes row checksums, which the writer keeps itself. */
  @SuppressWarnings("unchecked") // The arguments have the types.
  public static <K, V, C> ExternalSorter<K, V, C> externalSorter(
      TaskContext context,
      Option<Aggregator<K, V, C>> aggregator,
      Option<Partitioner> partitioner,
      Option<Ordering<K>> ordering,
      Serializer serializer) {
    Class<?>[] types = NEW_SORTER.getParameterTypes();
    Object[] arguments = {context, aggregator, partitioner, ordering, serializer, null};
    if (types.length == arguments.length) {
      arguments[5] = Array.newInstance(types[5].getComponentType(), 0);
    }
    try {
      return (ExternalSorter<K, V, C>)
          NEW_SORTER.newInstance(Arrays.copyOf(arguments, types.length));
    } catch (ReflectiveOperationException cause) {
      throw new LinkageError("Ferberite cannot call " + NEW_SORTER, cause);
    }
  }

  /** The dependency's {@code RowBasedChecksum}s: one for each partition, or none. */
  public static Object[] rowChecksums(ShuffleDependency<?, ?, ?> dependency) {
    return ROW_CHECKSUMS == null ? new Object[0] : (Object[]) invoke(ROW_CHECKSUMS, dependency);
  }

  public static MapStatus mapStatus(
      BlockManagerId location, long[] sizes, long mapId, long rowChecksum) {
    Object[] arguments = {location, sizes, mapId, rowChecksum};
    int count = ROW_CHECKSUMS == null ? 3 : 4;
    return (MapStatus) invoke(NEW_MAP_STATUS, MapStatus$.MODULE$, Arrays.copyOf(arguments, count));
  }

  /** The result of a public method that returns a {@code Seq}, which differs between Scalas. */
  @SuppressWarnings("unchecked") // The caller knows the method.
  public static <T> List<T> listOf(Object owner, String methodName) {
    try {
      return toList(
          (scala.collection.Iterable<T>) invoke(owner.getClass().getMethod(methodName), owner));
    } catch (NoSuchMethodException cause) {
      throw new LinkageError("Ferberite cannot call " + methodName, cause);
    }
  }

  public static <T> List<T> toList(scala.collection.Iterable<T> elements) {
    List<T> list = new ArrayList<>();
    for (scala.collection.Iterator<T> each = elements.iterator(); each.hasNext(); ) {
      list.add(each.next());
    }
    return list;
  }

  /** PySpark 3.5 builds its session without looking for extensions, unless a key names them. */
  public static void nameSqlExtension(SparkConf conf, String className) {
    String key = "spark.sql.extensions";
    String others = conf.get(key, "").trim();
    if (HAS_SQL && IS_SPARK_3 && !others.contains(className)) {
      conf.set(key, others.isEmpty() ? className : others + "," + className);
    }
  }

  /** The value in the calling thread's SQL session, if it has one. */
  public static @Nullable String sessionSetting(String key) {
    return HAS_SQL ? SQLConf.get().getConfString(key, null) : null;
  }

  /** The widest method of that name that the class itself declares. */
  public static @Nullable Method findMethod(Class<?> owner, String name) {
    return Arrays.stream(owner.getDeclaredMethods())
        .filter(method -> method.getName().equals(name))
        .max((a, b) -> a.getParameterCount() - b.getParameterCount())
        .map(Internals::accessible)
        .orElse(null);
  }

  public static Object invoke(
      @Nullable Method method, Object target, @Nullable Object... arguments) {
    if (method == null) {
      throw new LinkageError("Ferberite: the executor's Spark differs from the driver's");
    }
    try {
      return method.invoke(target, arguments);
    } catch (InvocationTargetException thrown) {
      throw rethrow(thrown.getTargetException());
    } catch (IllegalAccessException cause) {
      throw new LinkageError("Ferberite cannot call " + method, cause);
    }
  }

  /** Throws a checked exception through an interface that Scala declared without one. */
  public static RuntimeException rethrow(Throwable failure) {
    Platform.throwException(failure);
    return new IllegalStateException(failure);
  }

  public static <T extends AccessibleObject> T accessible(T member) {
    member.setAccessible(true);
    return member;
  }
}
