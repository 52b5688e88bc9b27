package io.ferberite.bench;

import io.ferberite.bench.MapReduceRecords.Shape;
import java.io.File;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileUtil;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.io.compress.SnappyCodec;
import org.apache.hadoop.mapreduce.Counters;
import org.apache.hadoop.mapreduce.MRConfig;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.mapreduce.OutputCommitter;
import org.apache.hadoop.mapreduce.Reducer;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.hadoop.mapreduce.TaskCounter;
import org.apache.hadoop.mapreduce.TaskType;
import org.apache.hadoop.mapreduce.lib.output.NullOutputFormat;
import org.apache.hadoop.mapreduce.lib.reduce.IntSumReducer;

/** A MapReduce job in the local runner: 16 maps that generate records, and 2 reducers. */
final class MapReduceWorkload extends Workload {
  private static final String WITH_DIGEST = "bench.digest";
  private static final AtomicLong REDUCE_START = new AtomicLong();

  private final Job job;
  private final Engine engine;
  private final File folder = Launcher.DIRECTORY.resolve("hadoop").toFile();

  MapReduceWorkload(Job job, Engine engine) {
    this.job = job;
    this.engine = engine;
  }

  @Override
  String digest() throws Exception {
    return Long.toString(execute(true).findCounter(WITH_DIGEST, "sum").getValue());
  }

  @Override
  Measurement run() throws Exception {
    close();
    REDUCE_START.set(0);
    long start = System.nanoTime();
    Counters counters = execute(false);
    double seconds = (double) (System.nanoTime() - start) / 1e9;
    long bytes = counters.findCounter(TaskCounter.MAP_OUTPUT_MATERIALIZED_BYTES).getValue();
    return new Measurement(seconds, (double) (REDUCE_START.get() - start) / 1e9, bytes, 0, "");
  }

  private Counters execute(boolean withDigest) throws Exception {
    boolean demo = job == Job.DEMO_MAPREDUCE;
    Shape shape = demo ? Shape.TERASORT : Shape.valueOf(job.name().replaceFirst(".*_", ""));
    Configuration conf = new Configuration();
    conf.set("hadoop.tmp.dir", folder.getPath());
    conf.set(MapReduceRecords.SHAPE, shape.name());
    conf.setInt(MapReduceRecords.COUNT, demo ? 2_000_000 : size * shape.count);
    conf.setBoolean(WITH_DIGEST, withDigest);
    conf.setInt(GeneratedInput.MAPS, demo ? 4 : 16);
    conf.setLong(MRJobConfig.REDUCE_MEMORY_TOTAL_BYTES, 800L << 20);
    conf.setInt("mapreduce.client.completion.pollinterval", 10);
    conf.setBoolean(MRJobConfig.MAP_OUTPUT_COMPRESS, job.group == Job.Group.SNAPPY);
    conf.set(MRJobConfig.MAP_OUTPUT_COMPRESS_CODEC, SnappyCodec.class.getName());
    conf.setBoolean(MRJobConfig.MR_ENCRYPTED_INTERMEDIATE_DATA, job.isEncrypted());
    conf.set("mapreduce.jobtracker.staging.root.dir", folder + "/staging");
    chooseEngine(conf);

    var run = org.apache.hadoop.mapreduce.Job.getInstance(conf);
    run.setInputFormatClass(GeneratedInput.class);
    run.setMapperClass(MapReduceRecords.class);
    run.setMapOutputKeyClass(shape.keyClass);
    run.setMapOutputValueClass(shape.valueClass);
    run.setNumReduceTasks(2);
    run.setReducerClass(ReadAll.class);
    run.setOutputFormatClass(NoOutput.class);
    if (shape == Shape.WORDS) {
      run.setCombinerClass(IntSumReducer.class);
    } else if (shape == Shape.SECONDARY) {
      run.setPartitionerClass(Visit.UserPartitioner.class);
      run.setSortComparatorClass(Visit.ByUserThenLatest.class);
      run.setGroupingComparatorClass(Visit.ByUser.class);
    }
    if (!run.waitForCompletion(false)) {
      throw new IOException("The job failed");
    }
    return run.getCounters();
  }

  private void chooseEngine(Configuration conf) {
    if (engine == Engine.FERBERITE) {
      conf.set(
          MRJobConfig.MAP_OUTPUT_COLLECTOR_CLASS_ATTR,
          "io.ferberite.hadoop.FerberiteOutputCollector");
      conf.set(MRConfig.SHUFFLE_CONSUMER_PLUGIN, "io.ferberite.hadoop.FerberiteShuffle");
      conf.setBoolean("mapreduce.ferberite.strict", true);
    } else if (engine == Engine.FLOOR) {
      conf.set(MRJobConfig.MAP_OUTPUT_COLLECTOR_CLASS_ATTR, MapReduceFloor.class.getName());
      conf.set(MRConfig.SHUFFLE_CONSUMER_PLUGIN, MapReduceFloor.class.getName());
    } else if (engine == Engine.TUNED) {
      conf.setFloat(MRJobConfig.REDUCE_INPUT_BUFFER_PERCENT, 1);
      conf.setFloat(MRJobConfig.SHUFFLE_MERGE_PERCENT, 0.99f);
    }
  }

  /** The local runner leaves some files behind. */
  @Override
  public void close() {
    FileUtil.fullyDelete(folder);
  }

  /** Reads every value. The digest depends on the order of keys, and on each group's values. */
  static final class ReadAll extends Reducer<Writable, Writable, Writable, Writable> {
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
