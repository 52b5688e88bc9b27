package io.ferberite.spark.task;

import io.ferberite.spark.compat.Internals;
import io.ferberite.spark.memory.ExecutorMemory;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.LongConsumer;
import java.util.function.Supplier;
import org.apache.spark.Aggregator;
import org.apache.spark.Partitioner;
import org.apache.spark.TaskContext;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.util.TaskCompletionListener;
import org.apache.spark.util.collection.ExternalSorter;
import scala.Option;
import scala.math.Ordering;

/** What the parts of a writer or a reader need from the task that runs them. */
public final class ShuffleTask {
  public final TaskContext context;
  public final Settings settings;
  public final ExecutorMemory memory;
  public final ClassLoader classLoader = Thread.currentThread().getContextClassLoader();

  private final StageNote note;
  private final LongConsumer stagedNote;
  private long peakBytes;
  private long stagedBytes;

  public ShuffleTask(
      TaskContext context,
      Settings settings,
      ExecutorMemory memory,
      StageNote note,
      LongConsumer stagedNote) {
    this.stagedNote = stagedNote;
    this.note = note;
    this.context = context;
    this.settings = settings;
    this.memory = memory;
  }

  /** A reader may be drained on any thread, and Spark's serializers take that thread's loader. */
  public <T> T withItsClassLoader(Supplier<T> code) {
    Thread thread = Thread.currentThread();
    ClassLoader threads = thread.getContextClassLoader();
    thread.setContextClassLoader(classLoader);
    try {
      return code.get();
    } finally {
      thread.setContextClassLoader(threads);
    }
  }

  /** Spark's own sorter. By itself, it would leave its spills behind if its input failed. */
  public <K, V, C> ExternalSorter<K, V, C> newSparkSorter(
      Option<Aggregator<K, V, C>> aggregator,
      Option<Partitioner> partitioner,
      Option<Ordering<K>> ordering,
      Serializer serializer) {
    ExternalSorter<K, V, C> sorter =
        Internals.externalSorter(context, aggregator, partitioner, ordering, serializer);
    atEnd(sorter::stop);
    return sorter;
  }

  /** Reports what one of Spark's own collections has done. */
  public void addSpills(long memoryBytes, long diskBytes, long peakHeapBytes) {
    context.taskMetrics().incMemoryBytesSpilled(memoryBytes);
    context.taskMetrics().incDiskBytesSpilled(diskBytes);
    context.taskMetrics().incPeakExecutionMemory(peakHeapBytes);
  }

  /** Asked when the task ends. */
  public boolean hasSucceeded() {
    return !context.isFailed() && !context.isInterrupted();
  }

  /** For a reader that has records left, but no longer has them at hand. */
  public static IllegalStateException readAfterEnd() {
    return new IllegalStateException(
        "Ferberite: a shuffle's records were read after their task had ended. This happens when a"
            + " lazy view of a partition, such as from toSeq or toStream, is cached or collected."
            + " Copy the records within the task, with toList or toArray.");
  }

  /** Adds the most native memory that one of the parts has held. */
  public synchronized void addPeak(long bytes) {
    peakBytes += bytes;
    note.add(peakBytes);
  }

  /** Adds bytes that went to disk where stock's would have too, and that Spark calls no spill. */
  public synchronized void addStaged(long bytes) {
    stagedBytes += bytes;
    stagedNote.accept(stagedBytes);
  }

  /**
   * Runs the action however the task ends, before Spark looks for leaks.
   *
   * @return what cancels that. A task may open thousands of readers, and must not keep them all.
   */
  public Runnable atEnd(Runnable action) {
    AtomicReference<Runnable> pending = new AtomicReference<>(action);
    context.addTaskCompletionListener(
        (TaskCompletionListener) ignored -> Objects.requireNonNull(pending.get()).run());
    return () -> pending.set(() -> {});
  }
}
