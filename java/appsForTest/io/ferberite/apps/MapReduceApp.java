package io.ferberite.apps;

import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.map.TokenCounterMapper;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.reduce.IntSumReducer;
import org.apache.hadoop.util.GenericOptionsParser;

/** A user's job. It counts words as configured and then on stock, and fails if they differ. */
public final class MapReduceApp {
  private MapReduceApp() {}

  public static void main(String[] arguments) throws Exception {
    Files.write(
        Paths.get("words"),
        new Random(1).ints(400_000, 0, 90_000).mapToObj(i -> "w" + i).collect(Collectors.toList()));
    Configuration conf = new GenericOptionsParser(arguments).getConfiguration();
    List<String> configured = count(conf, "configured");
    conf.set(
        "mapreduce.job.map.output.collector.class",
        "org.apache.hadoop.mapred.MapTask$MapOutputBuffer");
    conf.set(
        "mapreduce.job.reduce.shuffle.consumer.plugin.class",
        "org.apache.hadoop.mapreduce.task.reduce.Shuffle");
    if (!configured.equals(count(conf, "stock"))) {
      throw new AssertionError("The counts differ");
    }
    System.out.println("Same as stock: " + configured.size());
  }

  private static List<String> count(Configuration conf, String output) throws Exception {
    Job job = Job.getInstance(conf);
    job.setMapperClass(TokenCounterMapper.class);
    job.setCombinerClass(IntSumReducer.class);
    job.setReducerClass(IntSumReducer.class);
    job.setOutputKeyClass(Text.class);
    job.setOutputValueClass(IntWritable.class);
    FileInputFormat.setInputPaths(job, "words");
    FileInputFormat.setMaxInputSplitSize(job, 1 << 20);
    FileOutputFormat.setOutputPath(job, new Path(output));
    if (!job.waitForCompletion(false)) {
      throw new AssertionError("The job failed");
    }
    job.getCounters()
        .getGroup("Ferberite")
        .forEach(counter -> System.out.println(counter.getName()));
    return Files.readAllLines(Paths.get(output, "part-r-00000"));
  }
}
