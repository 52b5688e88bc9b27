package io.ferberite.hadoop;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ferberite.Leaks;
import io.ferberite.Program;
import io.ferberite.hadoop.task.JobSettings;
import io.ferberite.hadoop.task.WorkCounters;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.examples.terasort.TeraInputFormat;
import org.apache.hadoop.examples.terasort.TeraOutputFormat;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.Cluster;
import org.apache.hadoop.mapreduce.Counters;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.JobCounter;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.TaskCounter;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.v2.MiniMRYarnCluster;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Real containers and HTTP fetches. YARN kills a container that passes its default 1 GiB. */
@Tag("slow")
@Tag("cluster")
class YarnTest extends TeraSortFixture {
  private static final int ROWS = 30_000;
  private static MiniMRYarnCluster cluster;

  private final JobConf conf = new JobConf(cluster.getConfig());

  @BeforeAll
  static void start(@TempDir Path staging) throws IOException {
    Configuration settings = new JobConf();
    Files.createDirectories(Path.of(settings.get("test.link-logs")));
    settings.set(MRJobConfig.MR_AM_STAGING_DIR, staging.toString());
    settings.setBoolean("yarn.minicluster.control-resource-monitoring", true);
    settings.setBoolean("yarn.nodemanager.vmem-check-enabled", false);
    settings.setInt("yarn.nodemanager.container-monitor.interval-ms", 100);
    settings.setInt("yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", 100);
    settings.setInt(
        "yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage", 100);
    for (String side : List.of("map", "reduce")) {
      settings.setInt("mapreduce." + side + ".maxattempts", 1);
      settings.setBoolean("mapreduce." + side + ".speculative", false);
    }
    cluster = new MiniMRYarnCluster("ferberite");
    cluster.init(settings);
    cluster.start();
  }

  @AfterAll
  static void stop() {
    cluster.stop();
  }

  /** Sorts generated rows into one file, checks it, and returns the job's counters. */
  @SuppressWarnings("rawtypes")
  private Counters sort(int rows, Class<? extends Mapper> mapper) throws Exception {
    String input = generate(rows);
    Job job = Job.getInstance(conf);
    job.setMapperClass(mapper);
    job.setOutputKeyClass(Text.class);
    job.setOutputValueClass(Text.class);
    job.setInputFormatClass(TeraInputFormat.class);
    job.setOutputFormatClass(TeraOutputFormat.class);
    FileInputFormat.setInputPaths(job, input);
    FileOutputFormat.setOutputPath(job, new org.apache.hadoop.fs.Path(path("sorted")));
    assertTrue(job.waitForCompletion(false), job.getStatus().getFailureInfo());
    return assertRanNatively(job, rows, input);
  }

  private Counters assertRanNatively(Job job, int rows, String input) throws Exception {
    Counters counters = job.getCounters();
    var ours = counters.getGroup(WorkCounters.GROUP);
    assertEquals(rows, ours.findCounter("NATIVE_SORTED_RECORDS").getValue());
    assertTrue(ours.findCounter("NATIVE_MERGED_RECORDS").getValue() >= 2L * rows);
    assertValid(input);
    return counters;
  }

  @Test
  void teraSortStaysInDefaultContainersWithFullHeaps() throws Exception {
    String input = generate(1_800_000);
    for (String side : List.of("map", "reduce")) {
      conf.set(
          "mapreduce." + side + ".java.opts",
          "-XX:+AlwaysPreTouch -Xms820m -XX:TieredStopAtLevel=4");
    }
    // Maps that spill, with outputs that fill the reducers' memory.
    conf.setLong(FileInputFormat.SPLIT_MINSIZE, 80_000_000);
    conf.setFloat(MRJobConfig.SHUFFLE_MEMORY_LIMIT_PERCENT, 0.65f);
    conf.setFloat(MRJobConfig.COMPLETED_MAPS_FOR_REDUCE_SLOWSTART, 1);
    teraSort(conf, input, 2);

    Cluster jobs = new Cluster(conf);
    var last =
        Stream.of(jobs.getAllJobStatuses())
            .map(status -> status.getJobID())
            .max(Comparator.naturalOrder());
    Counters counters = assertRanNatively(jobs.getJob(last.orElseThrow()), 1_800_000, input);
    jobs.close();
    for (var peak :
        List.of(
            TaskCounter.MAP_PHYSICAL_MEMORY_BYTES_MAX,
            TaskCounter.REDUCE_PHYSICAL_MEMORY_BYTES_MAX)) {
      long mib = counters.findCounter(peak).getValue() >> 20;
      System.out.println(peak + ": " + mib + " MiB");
      assertTrue(mib > 820 && mib < 1024, peak + " is " + mib + " MiB");
    }
  }

  @Test
  void anUberJobRunsInTheApplicationMaster() throws Exception {
    conf.setBoolean(MRJobConfig.JOB_UBERTASK_ENABLE, true);
    conf.setBoolean(MRJobConfig.MR_ENCRYPTED_INTERMEDIATE_DATA, true);
    assertTrue(sort(ROWS, Mapper.class).findCounter(JobCounter.NUM_UBER_SUBMAPS).getValue() > 0);
  }

  @ParameterizedTest
  @CsvSource({"'', true", "--enable-native-access=ALL-UNNAMED, false"})
  void theDocumentedFlagStopsTheWarningOfNativeAccess(String flag, boolean warns) throws Exception {
    conf.set(MRJobConfig.MAP_JAVA_OPTS, flag);
    conf.set(MRJobConfig.REDUCE_JAVA_OPTS, flag);
    conf.set(MRJobConfig.MR_AM_COMMAND_OPTS, flag);
    List<File> earlier = Leaks.filesIn(cluster.getTestWorkDir());
    sort(ROWS, Mapper.class);
    StringBuilder errors = new StringBuilder();
    for (File file : Leaks.filesIn(cluster.getTestWorkDir())) {
      if (file.getName().equals("stderr") && !earlier.contains(file)) {
        errors.append(Files.readString(file.toPath()));
      }
    }
    // A JVM warns once, and Hadoop tries to load its own library before ours.
    assertEquals(warns, errors.toString().contains("A restricted method"), errors.toString());
  }

  /** Its first attempt fails after it has spilled. */
  static final class FailsOnce extends Mapper<Text, Text, Text, Text> {
    private int count;

    @Override
    protected void map(Text key, Text value, Context context)
        throws IOException, InterruptedException {
      if (++count == ROWS - 1 && context.getTaskAttemptID().getId() == 0) {
        throw new IOException("the first attempt");
      }
      context.write(key, value);
    }
  }

  @Test
  void aFailedMapIsRetried() throws Exception {
    conf.setInt(MRJobConfig.MAP_MAX_ATTEMPTS, 2);
    conf.set(JobSettings.MEMORY, "1m");
    conf.setBoolean(MRJobConfig.MR_ENCRYPTED_INTERMEDIATE_DATA, true);
    assertEquals(1, sort(ROWS, FailsOnce.class).findCounter(JobCounter.NUM_FAILED_MAPS).getValue());
  }

  @ParameterizedTest
  @ValueSource(strings = {"-libjars", "lib", "lib, in a class loader of the job's own"})
  void containersLoadTheJarFrom(String place) throws Exception {
    if (place.equals("-libjars")) {
      // Hadoop's wildcard misses a jar that is on the staging folder's own file system.
      conf.setBoolean("mapreduce.client.libjars.wildcard", false);
      new org.apache.hadoop.util.GenericOptionsParser(
          conf, new String[] {place, Program.ferberiteJar().toString()});
    } else {
      try (var jobJar = new JarOutputStream(Files.newOutputStream(folder.resolve("job.jar")))) {
        jobJar.putNextEntry(new JarEntry("lib/ferberite.jar"));
        Files.copy(Program.ferberiteJar(), jobJar);
      }
      conf.setJar(path("job.jar"));
      conf.setBoolean(MRJobConfig.MAPREDUCE_JOB_CLASSLOADER, place.contains("loader"));
    }
    // The mini-cluster gives its containers this JVM's class path.
    String classPath = System.setProperty("java.class.path", Program.classPathWithoutFerberite());
    try {
      sort(ROWS, Mapper.class);
    } finally {
      System.setProperty("java.class.path", classPath);
    }
  }
}
