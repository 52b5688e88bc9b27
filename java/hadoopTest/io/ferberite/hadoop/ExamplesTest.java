package io.ferberite.hadoop;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ferberite.Leaks;
import io.ferberite.bridge.Handles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.examples.SecondarySort;
import org.apache.hadoop.examples.WordCount;
import org.apache.hadoop.examples.terasort.TeraGen;
import org.apache.hadoop.examples.terasort.TeraSort;
import org.apache.hadoop.examples.terasort.TeraValidate;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.MapTask;
import org.apache.hadoop.mapreduce.Cluster;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.MRConfig;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.mapreduce.TaskCounter;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.task.reduce.Shuffle;
import org.apache.hadoop.mapreduce.v2.MiniMRYarnCluster;
import org.apache.hadoop.util.ToolRunner;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** The programs in Hadoop's examples jar. */
@ExtendWith(Leaks.class)
class ExamplesTest {
  @TempDir Path folder;

  private interface Setup {
    void configure(Job job);
  }

  private JobConf local() {
    JobConf conf = new JobConf();
    conf.set(MRConfig.LOCAL_DIR, path("local"));
    return conf;
  }

  private String path(String name) {
    return folder.resolve(name).toString();
  }

  private String generate(int rows) throws Exception {
    JobConf conf = local();
    assertEquals(0, ToolRunner.run(conf, new TeraGen(), new String[] {"" + rows, path("rows")}));
    return path("rows");
  }

  private void teraSort(Configuration conf, String input, int reducers) throws Exception {
    conf.setBoolean("mapreduce.terasort.simplepartitioner", true);
    conf.setInt(MRJobConfig.NUM_REDUCES, reducers);
    assertEquals(0, ToolRunner.run(conf, new TeraSort(), new String[] {input, path("sorted")}));
  }

  /** TeraValidate reports disorder, and a checksum that must be the input's. */
  private void assertValid(String input) throws Exception {
    assertEquals(
        validate(input, "unsorted").lines().findFirst(),
        validate(path("sorted"), "report").lines().findFirst());
    assertFalse(Files.readString(folder.resolve("report/part-r-00000")).contains("error"));
  }

  private String validate(String input, String output) throws Exception {
    assertEquals(
        0, ToolRunner.run(local(), new TeraValidate(), new String[] {input, path(output)}));
    String report = Files.readString(folder.resolve(output + "/part-r-00000"));
    assertTrue(report.startsWith("checksum"));
    return report;
  }

  @Test
  void teraSortValidates() throws Exception {
    String input = generate(100_000);
    JobConf conf = local();
    conf.set(JobSettings.MEMORY, "4m");
    conf.setLong(FileInputFormat.SPLIT_MAXSIZE, 2_000_000);
    long before = Handles.next();
    teraSort(conf, input, 3);
    assertTrue(Handles.next() > before + 1, "the engine did not run");
    assertValid(input);
  }

  private void assertSameAsStock(long records, Setup setup) throws Exception {
    Random random = new Random(1);
    Stream<String> lines =
        Stream.generate(() -> random.nextInt(-300, 300) + " " + random.nextInt());
    Files.writeString(
        folder.resolve("input"), lines.limit(50_000).collect(Collectors.joining("\n")));
    JobConf stock = local();
    stock.set(MRJobConfig.MAP_OUTPUT_COLLECTOR_CLASS_ATTR, MapTask.MapOutputBuffer.class.getName());
    stock.set(MRConfig.SHUFFLE_CONSUMER_PLUGIN, Shuffle.class.getName());
    assertEquals(0, run(stock, setup, "stock"));
    assertEquals(records, run(local(), setup, "ours"));
    assertEquals(output("stock"), output("ours"));
  }

  private String output(String name) throws IOException {
    return Files.readString(folder.resolve(name + "/part-r-00000"))
        + Files.readString(folder.resolve(name + "/part-r-00001"));
  }

  /** Returns how many records the engine sorted. */
  private long run(JobConf conf, Setup setup, String output) throws Exception {
    Job job = Job.getInstance(conf);
    job.setNumReduceTasks(2);
    job.setOutputKeyClass(Text.class);
    job.setOutputValueClass(IntWritable.class);
    setup.configure(job);
    FileInputFormat.setInputPaths(job, path("input"));
    FileInputFormat.setMaxInputSplitSize(job, 200_000);
    FileOutputFormat.setOutputPath(job, new org.apache.hadoop.fs.Path(path(output)));
    assertTrue(job.waitForCompletion(false));
    return job.getCounters()
        .findCounter(MergeTask.COUNTER_GROUP, "NATIVE_SORTED_RECORDS")
        .getValue();
  }

  // The main methods of these two end the JVM, so their jobs are set up here.

  @Test
  void wordCountGivesStocksOutput() throws Exception {
    assertSameAsStock(
        100_000,
        job -> {
          job.setMapperClass(WordCount.TokenizerMapper.class);
          job.setCombinerClass(WordCount.IntSumReducer.class);
          job.setReducerClass(WordCount.IntSumReducer.class);
        });
  }

  @Test
  void secondarySortGivesStocksOutput() throws Exception {
    assertSameAsStock(
        50_000,
        job -> {
          job.setMapperClass(SecondarySort.MapClass.class);
          job.setReducerClass(SecondarySort.Reduce.class);
          job.setPartitionerClass(SecondarySort.FirstPartitioner.class);
          job.setGroupingComparatorClass(SecondarySort.FirstGroupingComparator.class);
          job.setMapOutputKeyClass(SecondarySort.IntPair.class);
        });
  }

  /**
   * Real containers and HTTP fetches. The heaps are fully resident, there is more data than native
   * memory, and YARN kills a container that passes its default 1 GiB.
   */
  @Test
  @Tag("newest-only")
  void teraSortOnYarnStaysInDefaultContainersWithFullHeaps() throws Exception {
    String input = generate(1_800_000);
    try (MiniMRYarnCluster cluster = new MiniMRYarnCluster("ferberite")) {
      Configuration settings = new Configuration();
      settings.set(MRJobConfig.MR_AM_STAGING_DIR, path("staging"));
      settings.setBoolean("yarn.minicluster.control-resource-monitoring", true);
      settings.setBoolean("yarn.nodemanager.vmem-check-enabled", false);
      settings.setInt("yarn.nodemanager.container-monitor.interval-ms", 100);
      settings.setInt(
          "yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage", 100);
      cluster.init(settings);
      cluster.start();

      JobConf conf = new JobConf(cluster.getConfig());
      for (String side : new String[] {"map", "reduce"}) {
        conf.set("mapreduce." + side + ".java.opts", "-XX:+AlwaysPreTouch -Xms820m");
        conf.setInt("mapreduce." + side + ".maxattempts", 1);
        conf.setBoolean("mapreduce." + side + ".speculative", false);
      }
      // Maps that spill, with outputs that fill the reducers' memory.
      conf.setLong(FileInputFormat.SPLIT_MINSIZE, 80_000_000);
      conf.setFloat(MRJobConfig.SHUFFLE_MEMORY_LIMIT_PERCENT, 0.65f);
      conf.setFloat(MRJobConfig.COMPLETED_MAPS_FOR_REDUCE_SLOWSTART, 1);
      teraSort(conf, input, 2);

      var jobs = new Cluster(conf);
      Job job = jobs.getJob(jobs.getAllJobStatuses()[0].getJobID());
      var counters = job.getCounters();
      assertEquals(
          1_800_000,
          counters.findCounter(MergeTask.COUNTER_GROUP, "NATIVE_SORTED_RECORDS").getValue());
      assertTrue(
          counters.findCounter(MergeTask.COUNTER_GROUP, "NATIVE_MERGED_RECORDS").getValue()
              > 3_600_000);
      for (var peak :
          List.of(
              TaskCounter.MAP_PHYSICAL_MEMORY_BYTES_MAX,
              TaskCounter.REDUCE_PHYSICAL_MEMORY_BYTES_MAX)) {
        long mib = counters.findCounter(peak).getValue() >> 20;
        System.out.println(peak + ": " + mib + " MiB");
        assertTrue(mib > 820 && mib < 1024, peak + " is " + mib + " MiB");
      }
      jobs.close();
    }
    assertValid(input);
  }
}
