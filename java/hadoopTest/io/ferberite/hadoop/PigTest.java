package io.ferberite.hadoop;

import static io.ferberite.Soak.pick;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ferberite.Leaks;
import io.ferberite.hadoop.task.WorkCounters;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.MapTask;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.pig.ExecType;
import org.apache.pig.PigServer;
import org.apache.pig.backend.executionengine.ExecJob;
import org.apache.pig.backend.hadoop.datastorage.ConfigurationUtil;
import org.apache.pig.tools.pigstats.mapreduce.MRJobStats;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Pig has keys of its own, and copies every one of Hadoop's defaults into its jobs. */
@ExtendWith(Leaks.class)
class PigTest {
  private static volatile JobConf tasksSettings;

  @TempDir Path folder;

  /** Notes the task's settings, and leaves the work to the next collector. */
  static final class Observer<K, V> extends MapTask.MapOutputBuffer<K, V> {
    @Override
    public void init(Context context) throws IOException {
      tasksSettings = context.getJobConf();
      throw new IOException("only observing");
    }
  }

  private PigServer pig(Class<?>... collectors) throws IOException {
    Configuration conf = new JobConf();
    conf.setStrings(
        MRJobConfig.MAP_OUTPUT_COLLECTOR_CLASS_ATTR,
        Stream.of(collectors).map(Class::getName).toArray(String[]::new));
    conf.set("pig.temp.dir", folder.toString());
    return new PigServer(ExecType.LOCAL, ConfigurationUtil.toProperties(conf));
  }

  /** Of all the jobs of a script. */
  private static long count(ExecJob run, WorkCounters.Work work) {
    return run.getStatistics().getJobGraph().getJobList().stream()
        .map(job -> ((MRJobStats) job).getHadoopCounters())
        .mapToLong(counters -> counters.findCounter(WorkCounters.GROUP, work.name()).getValue())
        .sum();
  }

  private ExecJob run(String query, Class<?> collector) throws IOException {
    PigServer pig = pig(collector);
    pig.registerQuery(
        "rows = load '"
            + folder.resolve("input")
            + "' as (a: chararray, b: int, c: double, d: long);");
    pig.registerQuery("result = " + query + ";");
    ExecJob run = pig.store("result", folder.resolve(collector.getSimpleName()).toString());
    pig.shutdown();
    return run;
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "order (foreach rows generate c) by c desc",
        "order rows by a, b desc, c, d desc",
        "foreach (group rows by (b, a)) generate group, COUNT(rows)"
      })
  void keysWithNullsAndNumbersOfAnySizeAreSortedNatively(String query) throws Exception {
    Random random = new Random(1);
    Supplier<Object> number =
        () -> pick(random, "", random.nextInt() >> random.nextInt(32), random.nextInt(3));
    Supplier<String> line =
        () ->
            pick(random, "", "a", "ab", "é")
                + "\t"
                + number.get()
                + "\t"
                + number.get()
                + "\t"
                + number.get();
    Files.write(folder.resolve("input"), Stream.generate(line).limit(30_000).toList());
    run(query, MapTask.MapOutputBuffer.class);
    ExecJob ours = run(query, FerberiteOutputCollector.class);

    assertEquals(
        Files.readString(folder.resolve("MapOutputBuffer/part-r-00000")),
        Files.readString(folder.resolve("FerberiteOutputCollector/part-r-00000")));
    assertTrue(count(ours, WorkCounters.Work.NATIVE_SORTED_RECORDS) >= 30_000);
    assertEquals(0, count(ours, WorkCounters.Work.JVM_SORTED_RECORDS));
  }

  @Test
  void aScriptRunsNativelyWithTheSettingsOfAPlainJob() throws Exception {
    Path input = folder.resolve("input");
    Files.write(input, IntStream.range(0, 3000).mapToObj(i -> "k" + i % 3 + "\t" + i).toList());
    PigServer pig = pig(Observer.class, FerberiteOutputCollector.class);
    pig.registerQuery("rows = load '" + input + "' as (key: chararray, number: int);");
    pig.registerQuery("sums = foreach (group rows by key) generate group, SUM(rows.number);");
    var run = pig.store("sums", folder.resolve("sums").toString());
    pig.shutdown();

    assertEquals(
        List.of("k0\t1498500", "k1\t1499500", "k2\t1500500"),
        Files.readAllLines(folder.resolve("sums/part-r-00000")));
    assertEquals(3000, count(run, WorkCounters.Work.NATIVE_SORTED_RECORDS));
    assertEquals(SettingsTest.choices(new JobConf()), SettingsTest.choices(tasksSettings));
  }
}
