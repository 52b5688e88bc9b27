package io.ferberite.hadoop;

import java.io.IOException;
import java.io.UncheckedIOException;
import org.apache.hadoop.mapred.RawKeyValueIterator;
import org.apache.hadoop.mapred.ShuffleConsumerPlugin;
import org.apache.hadoop.mapreduce.task.reduce.MergeManager;
import org.apache.hadoop.mapreduce.task.reduce.Shuffle;
import org.jspecify.annotations.Nullable;

/**
 * The value of {@code mapreduce.job.reduce.shuffle.consumer.plugin.class}: Hadoop's own fetchers,
 * with our merge manager.
 */
public final class FerberiteShuffle<K, V> extends Shuffle<K, V> {
  private @Nullable NativeMergeManager<K, V> manager;

  @Override
  @SuppressWarnings({"rawtypes", "unchecked"}) // As Hadoop declares it.
  protected MergeManager<K, V> createMergeManager(ShuffleConsumerPlugin.Context context) {
    if (Eligibility.obstacle(context.getJobConf()) != null) {
      return super.createMergeManager(context);
    }
    try {
      manager = new NativeMergeManager<>(context, this);
      return manager;
    } catch (IOException cause) {
      throw new UncheckedIOException(cause);
    }
  }

  /** Hadoop closes the plug-in only after success. */
  @Override
  public RawKeyValueIterator run() throws IOException, InterruptedException {
    try {
      return super.run();
    } catch (Throwable failure) {
      close();
      throw failure;
    }
  }

  @Override
  public void close() {
    if (manager != null) {
      manager.release();
    }
  }
}
