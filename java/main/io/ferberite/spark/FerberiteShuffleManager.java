package io.ferberite.spark;

import io.ferberite.bridge.NativeLibrary;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkConf;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.ShuffleHandle;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.shuffle.ShuffleReader;
import org.apache.spark.shuffle.ShuffleWriteMetricsReporter;
import org.apache.spark.shuffle.ShuffleWriter;
import org.apache.spark.shuffle.sort.SortShuffleManager;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The value of {@code spark.shuffle.manager}.
 *
 * <p>It keeps Spark's data, index and checksum files, and changes only the bytes inside a
 * partition. The driver chooses the format of each shuffle, and the handle carries that choice.
 */
public final class FerberiteShuffleManager extends SortShuffleManager {
  private static final Logger LOG = LoggerFactory.getLogger(FerberiteShuffleManager.class);

  private final Settings settings;
  private final ExecutorMemory memory;
  private final Set<String> warnings = ConcurrentHashMap.newKeySet();

  public FerberiteShuffleManager(SparkConf conf) {
    super(conf);
    settings = new Settings(conf);
    memory = new ExecutorMemory(settings.memoryCapBytes(), settings.taskSlots());
  }

  @Override
  public <K, V, C> ShuffleHandle registerShuffle(
      int shuffleId, ShuffleDependency<K, V, C> dependency) {
    if (!settings.isEnabled() || Eligibility.isReadByItsOwner()) {
      return super.registerShuffle(shuffleId, dependency);
    }
    String obstacle = Eligibility.obstacle(dependency);
    if (obstacle == null) {
      return new FerberiteHandle<>(shuffleId, dependency);
    }
    if (settings.isStrict()) {
      throw new IllegalStateException(
          "Ferberite cannot take a shuffle, and " + Settings.STRICT + " is set: " + obstacle);
    }
    if (warnings.add(obstacle)) {
      LOG.warn("Ferberite is leaving shuffles to Spark: {}", obstacle);
    }
    return super.registerShuffle(shuffleId, dependency);
  }

  @Override
  @SuppressWarnings("unchecked") // Spark's handles are untyped.
  public <K, V> ShuffleWriter<K, V> getWriter(
      ShuffleHandle handle, long mapId, TaskContext context, ShuffleWriteMetricsReporter metrics) {
    // Spark deletes the output only of maps that it has seen here. Its idle writer holds nothing.
    ShuffleWriter<K, V> stock = super.getWriter(handle, mapId, context, metrics);
    if (!(handle instanceof FerberiteHandle)) {
      return stock;
    }
    requireLibrary();
    ShuffleDependency<K, V, ?> dependency = ((FerberiteHandle<K, V, ?>) handle).dependency();
    ShuffleTask task = new ShuffleTask(context, settings, memory);
    return new FerberiteWriter<>(dependency, mapId, task, metrics, Internals.components(this));
  }

  @Override
  @SuppressWarnings("unchecked") // Spark's handles are untyped.
  public <K, C> ShuffleReader<K, C> getReader(
      ShuffleHandle handle,
      int startMap,
      int endMap,
      int startPartition,
      int endPartition,
      TaskContext context,
      ShuffleReadMetricsReporter metrics) {
    if (!(handle instanceof FerberiteHandle)) {
      return super.getReader(
          handle, startMap, endMap, startPartition, endPartition, context, metrics);
    }
    requireLibrary();
    ShuffleDependency<K, ?, C> dependency = ((FerberiteHandle<K, ?, C>) handle).dependency();
    Fetch fetch = new Fetch(dependency, startMap, endMap, startPartition, endPartition, context);
    return new FerberiteReader<>(
        dependency, fetch, new ShuffleTask(context, settings, memory), metrics);
  }

  /** An executor cannot change the format by itself, so it cannot fall back. */
  private static void requireLibrary() {
    String failure = NativeLibrary.failure();
    if (failure != null) {
      throw new IllegalStateException(
          "Ferberite cannot run on this executor: "
              + failure
              + ". Set "
              + Settings.ENABLED
              + "=false to use Spark's own shuffle.");
    }
  }
}
