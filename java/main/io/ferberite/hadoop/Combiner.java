package io.ferberite.hadoop;

import java.io.IOException;
import java.io.InterruptedIOException;
import org.apache.hadoop.io.RawComparator;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.OutputCollector;
import org.apache.hadoop.mapred.RawKeyValueIterator;
import org.apache.hadoop.mapred.Reducer;
import org.apache.hadoop.mapred.Reporter;
import org.apache.hadoop.mapred.Task;
import org.apache.hadoop.mapreduce.TaskCounter;
import org.apache.hadoop.util.ReflectionUtils;

/** Runs the job's combiner between a merge and its output. */
final class Combiner {
  /** Runs a new instance of the user's class over some records. */
  interface Runner {
    void combine(RawKeyValueIterator records, OutputCollector<Object, Object> output)
        throws IOException, InterruptedException, ClassNotFoundException;
  }

  private final MergeTask task;
  private final Runner runner;
  private final RecordWriter output;

  Combiner(MergeTask task, Runner runner) throws IOException {
    this.task = task;
    this.runner = runner;
    output = new RecordWriter(task.job);
  }

  /** As stock's reduce side runs one: only of the old API, and with no reporter. */
  @SuppressWarnings("unchecked") // The job names the classes.
  static Combiner forReduce(MergeTask task, Class<?> type) throws IOException {
    JobConf job = task.job;
    return new Combiner(
        task,
        (records, output) -> {
          try (Reducer<Object, Object, Object, Object> combiner =
              (Reducer<Object, Object, Object, Object>) ReflectionUtils.newInstance(type, job)) {
            Task.CombineValuesIterator<Object, Object> values =
                new Task.CombineValuesIterator<>(
                    records,
                    (RawComparator<Object>) job.getCombinerKeyGroupingComparator(),
                    (Class<Object>) job.getMapOutputKeyClass(),
                    (Class<Object>) job.getMapOutputValueClass(),
                    job,
                    Reporter.NULL,
                    task.reporter.getCounter(TaskCounter.COMBINE_INPUT_RECORDS));
            for (; values.more(); values.nextKey()) {
              combiner.reduce(values.getKey(), values, output, Reporter.NULL);
            }
          }
        });
  }

  void combine(RawKeyValueIterator records, RunSink sink) throws IOException {
    long before = sink.recordCount();
    try {
      runner.combine(
          records,
          (key, value) -> {
            synchronized (output) {
              output.write(key, value, 0);
              if (output.batch.isFull()) {
                output.batch.drainTo(sink::append);
              }
            }
          });
    } catch (InterruptedException cause) {
      Thread.currentThread().interrupt();
      throw (IOException) new InterruptedIOException("in the combiner").initCause(cause);
    } catch (ClassNotFoundException cause) {
      throw new IOException(cause);
    }
    output.batch.drainTo(sink::append);
    task.count(TaskCounter.COMBINE_OUTPUT_RECORDS, sink.recordCount() - before);
  }
}
