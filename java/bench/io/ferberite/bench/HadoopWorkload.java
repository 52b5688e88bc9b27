package io.ferberite.bench;

import java.io.File;
import java.io.IOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileUtil;
import org.apache.hadoop.mapreduce.Counters;
import org.apache.hadoop.mapreduce.MRConfig;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.mapreduce.TaskCounter;

/** A job in Hadoop's local runner, with a default container's memory for its reducers. */
abstract class HadoopWorkload extends Workload {
  final File folder = Launcher.DIRECTORY.resolve("hadoop").toFile();
  private final Job job;
  private final Engine engine;

  HadoopWorkload(Job job, Engine engine) {
    this.job = job;
    this.engine = engine;
  }

  abstract Counters execute() throws Exception;

  /** When the last job's first reduce task began, if that is known. */
  long reduceStartNanos(long startNanos) {
    return startNanos;
  }

  @Override
  final Measurement run() throws Exception {
    close();
    long start = System.nanoTime();
    Counters counters = execute();
    double seconds = (double) (System.nanoTime() - start) / 1e9;
    long bytes = counters.findCounter(TaskCounter.MAP_OUTPUT_MATERIALIZED_BYTES).getValue();
    return new Measurement(seconds, (double) (reduceStartNanos(start) - start) / 1e9, bytes, 0, "");
  }

  static Counters complete(org.apache.hadoop.mapreduce.Job run) throws Exception {
    if (!run.waitForCompletion(false)) {
      throw new IOException("The job failed");
    }
    return run.getCounters();
  }

  final Configuration configuration() {
    Configuration conf = new Configuration();
    conf.set("hadoop.tmp.dir", folder.getPath());
    conf.setLong(MRJobConfig.REDUCE_MEMORY_TOTAL_BYTES, 800L << 20);
    conf.setInt("mapreduce.client.completion.pollinterval", 10);
    conf.set("mapreduce.jobtracker.staging.root.dir", folder + "/staging");
    job.settings().forEach(conf::set);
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
    return conf;
  }

  /** The local runner leaves some files behind. */
  @Override
  public final void close() {
    FileUtil.fullyDelete(folder);
  }
}
