package io.ferberite.bench;

import io.ferberite.bench.MapReduceRecords.Shape;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.io.WritableComparable;
import org.apache.hadoop.io.WritableComparator;
import org.apache.hadoop.mapreduce.Counters;
import org.apache.hadoop.mapreduce.OutputCommitter;
import org.apache.hadoop.mapreduce.Reducer;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.hadoop.mapreduce.TaskType;
import org.apache.hadoop.mapreduce.lib.output.NullOutputFormat;
import org.apache.hadoop.mapreduce.lib.reduce.IntSumReducer;

/** A job of the new API: by default 16 maps that generate records, and 2 reducers. */
final class MapReduceWorkload extends HadoopWorkload {
  private static final String WITH_DIGEST = "bench.digest";
  private static final AtomicLong REDUCE_START = new AtomicLong();

  MapReduceWorkload(Job job, Engine engine) {
    super(job, engine);
  }

  @Override
  String digest() throws Exception {
    return Long.toString(execute(true).findCounter(WITH_DIGEST, "sum").getValue());
  }

  @Override
  long reduceStartNanos(long startNanos) {
    return REDUCE_START.get();
  }

  @Override
  void execute() throws Exception {
    execute(false);
  }

  private Counters execute(boolean withDigest) throws Exception {
    REDUCE_START.set(0);
    Configuration conf = configuration();
    conf.setInt(MapReduceRecords.COUNT, size * conf.getInt(MapReduceRecords.COUNT, 0));
    conf.setBoolean(WITH_DIGEST, withDigest);
    conf.setIfUnset(GeneratedInput.MAPS, "16");

    var run = org.apache.hadoop.mapreduce.Job.getInstance(conf);
    run.setInputFormatClass(GeneratedInput.class);
    run.setNumReduceTasks(conf.getInt("bench.reduces", 2));
    run.setReducerClass(ReadAll.class);
    run.setOutputFormatClass(NoOutput.class);
    if (conf.get(MapReduceRecords.SHAPE) == null) {
      FrameworkRecords.configure(run);
    } else {
      configure(run, Shape.valueOf(conf.get(MapReduceRecords.SHAPE)));
    }
    return complete(run);
  }

  private static void configure(org.apache.hadoop.mapreduce.Job run, Shape shape) {
    run.setMapperClass(MapReduceRecords.class);
    run.setMapOutputKeyClass(shape.keyClass);
    run.setMapOutputValueClass(shape.valueClass);
    if (shape == Shape.WORDS) {
      run.setCombinerClass(IntSumReducer.class);
    } else if (shape == Shape.SECONDARY) {
      run.setPartitionerClass(Visit.UserPartitioner.class);
      run.setSortComparatorClass(Visit.ByUserThenLatest.class);
      run.setGroupingComparatorClass(Visit.ByUser.class);
    } else if (shape == Shape.CLICKS) {
      run.setPartitionerClass(Click.UserPartitioner.class);
      run.setSortComparatorClass(Click.ByUserThenLatest.class);
      run.setGroupingComparatorClass(Click.ByUser.class);
    } else if (shape == Shape.CASELESS) {
      run.setSortComparatorClass(Caseless.class);
    }
  }

  /** An order that no guess fits. Words that differ only in case are ordered by their bytes. */
  static final class Caseless extends WritableComparator {
    Caseless() {
      super(Text.class, true);
    }

    @Override
    @SuppressWarnings("rawtypes") // Hadoop's signature.
    public int compare(WritableComparable a, WritableComparable b) {
      int sign = a.toString().compareToIgnoreCase(b.toString());
      return sign != 0 ? sign : ((Text) a).compareTo((Text) b);
    }
  }

  /** Reads every value. The digest depends on the order of keys, and on each group's values. */
  static final class ReadAll extends Reducer<Object, Writable, Writable, Writable> {
    @Override
    public void run(Context context) throws IOException, InterruptedException {
      boolean withDigest = context.getConfiguration().getBoolean(WITH_DIGEST, false);
      long digest = 0;
      while (context.nextKey()) {
        digest = withDigest ? digest * 31 + context.getCurrentKey().hashCode() : 0;
        for (Writable value : context.getValues()) {
          // An IntWritable's hash is its value, so counts add up however they were combined.
          digest += withDigest ? value.hashCode() : 0;
        }
      }
      context.getCounter(WITH_DIGEST, "sum").increment(digest);
    }
  }

  /** Writes nothing, and notes when the first reduce task starts. */
  static final class NoOutput extends NullOutputFormat<Writable, Writable> {
    @Override
    public OutputCommitter getOutputCommitter(TaskAttemptContext context) {
      if (context.getTaskAttemptID().getTaskType() == TaskType.REDUCE) {
        REDUCE_START.compareAndSet(0, System.nanoTime());
      }
      return super.getOutputCommitter(context);
    }
  }
}
