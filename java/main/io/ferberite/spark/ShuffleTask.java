package io.ferberite.spark;

import org.apache.spark.TaskContext;
import org.apache.spark.util.TaskCompletionListener;

/** What the parts of a writer or a reader need from the task that runs them. */
final class ShuffleTask {
  final TaskContext context;
  final Settings settings;
  final ExecutorMemory memory;

  ShuffleTask(TaskContext context, Settings settings, ExecutorMemory memory) {
    this.context = context;
    this.settings = settings;
    this.memory = memory;
  }

  /** Runs the action however the task ends, before Spark looks for leaks. */
  void atEnd(Runnable action) {
    context.addTaskCompletionListener((TaskCompletionListener) ignored -> action.run());
  }
}
