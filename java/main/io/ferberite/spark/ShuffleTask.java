package io.ferberite.spark;

import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.spark.TaskContext;
import org.apache.spark.util.TaskCompletionListener;

/** What the parts of a writer or a reader need from the task that runs them. */
final class ShuffleTask {
  final TaskContext context;
  final Settings settings;
  final ExecutorMemory memory;

  private final StageNote note;
  private long peakBytes;

  ShuffleTask(TaskContext context, Settings settings, ExecutorMemory memory, StageNote note) {
    this.note = note;
    this.context = context;
    this.settings = settings;
    this.memory = memory;
  }

  /** Adds the most native memory that one of the parts has held. */
  synchronized void addPeak(long bytes) {
    peakBytes += bytes;
    note.add(peakBytes);
  }

  /**
   * Runs the action however the task ends, before Spark looks for leaks.
   *
   * @return what cancels that. A task may open thousands of readers, and must not keep them all.
   */
  Runnable atEnd(Runnable action) {
    AtomicReference<Runnable> pending = new AtomicReference<>(action);
    context.addTaskCompletionListener(
        (TaskCompletionListener) ignored -> Objects.requireNonNull(pending.get()).run());
    return () -> pending.set(() -> {});
  }
}
