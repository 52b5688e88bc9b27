package io.ferberite.hadoop;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ferberite.Leaks;
import io.ferberite.bench.GeneratedInput;
import io.ferberite.hadoop.task.JobSettings;
import io.ferberite.hadoop.task.WorkCounters;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.apache.hadoop.fs.FileUtil;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.MapTask;
import org.apache.hadoop.mapred.OutputCollector;
import org.apache.hadoop.mapred.Reporter;
import org.apache.hadoop.mapreduce.Counter;
import org.apache.hadoop.mapreduce.Counters;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.MRConfig;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Reducer;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.hadoop.mapreduce.TaskCounter;
import org.apache.hadoop.mapreduce.lib.output.NullOutputFormat;
import org.apache.hadoop.mapreduce.task.reduce.Shuffle;

/** A job in the local runner, of either API, whose maps and reducers live in this JVM. */
final class LocalJob {
  /** Which sides of the shuffle are Ferberite's. */
  enum Sides {
    NEITHER,
    MAP,
    REDUCE,
    BOTH
  }

  enum Api {
    OLD,
    NEW
  }

  interface Records {
    void emit(int map, Random random, OutputCollector<Object, Object> out) throws Exception;
  }

  /** Each group is its first key and its sorted values, since equal keys have no defined order. */
  record Result(boolean succeeded, Map<Integer, List<String>> groups, Counters counters) {
    long count(TaskCounter counter) {
      return counters.findCounter(counter).getValue();
    }

    long count(WorkCounters.Work work) {
      return counters.findCounter(WorkCounters.GROUP, work.name()).getValue();
    }

    /** The records that the comparator had to sort or merge by itself. */
    long countInJvm() {
      return count(WorkCounters.Work.JVM_SORTED_RECORDS)
          + count(WorkCounters.Work.JVM_MERGED_RECORDS);
    }

    List<String> allGroups() {
      return groups.values().stream().flatMap(List::stream).toList();
    }
  }

  private static final ThreadLocal<Reporter> OLD_REPORTER = new ThreadLocal<>();
  private static final ThreadLocal<TaskAttemptContext> NEW_CONTEXT = new ThreadLocal<>();
  private static volatile LocalJob current;

  final JobConf conf = new JobConf();
  Api api = Api.NEW;

  /** Whether a group's values are added up, for results that must not depend on combining. */
  boolean sumValues;

  /** Whether the reducer leaves the values of every other group unread. */
  boolean dropsValues;

  Consumer<Object> onGroup = key -> {};

  /** The part of a key that is the same throughout its group. */
  UnaryOperator<Object> nameOfGroup = key -> key;

  private final File folder;
  private final Records records;
  private Map<Integer, List<String>> groups;

  LocalJob(Path folder, Class<?> keyClass, Class<?> valueClass, Records records) {
    this.folder = folder.resolve("job").toFile();
    this.records = records;
    conf.set(MRConfig.LOCAL_DIR, this.folder.getPath());
    conf.setMapOutputKeyClass(keyClass);
    conf.setMapOutputValueClass(valueClass);
    conf.setInt(GeneratedInput.MAPS, 3);
    conf.setNumReduceTasks(2);
  }

  /** The reporter of the calling task, in the old API. */
  static Reporter reporter() {
    return OLD_REPORTER.get();
  }

  /** A counter of the calling task. */
  static Counter counter(Enum<?> name) {
    return current.api == Api.OLD
        ? reporter().getCounter(name)
        : NEW_CONTEXT.get().getCounter(name);
  }

  /** Leaves so little memory that a few megabytes spill several times on both sides. */
  LocalJob cramped() {
    conf.set(JobSettings.MEMORY, "1m");
    conf.setInt(MRJobConfig.IO_SORT_MB, 1);
    conf.setInt(MRJobConfig.IO_SORT_FACTOR, 2);
    return this;
  }

  Result run(Sides sides) throws Exception {
    FileUtil.fullyDelete(folder);
    JobConf job = new JobConf(conf);
    if (sides == Sides.NEITHER || sides == Sides.REDUCE) {
      job.set(MRJobConfig.MAP_OUTPUT_COLLECTOR_CLASS_ATTR, MapTask.MapOutputBuffer.class.getName());
    }
    if (sides == Sides.NEITHER || sides == Sides.MAP) {
      job.set(MRConfig.SHUFFLE_CONSUMER_PLUGIN, Shuffle.class.getName());
      // Stock's own merge within memory fails on some jobs.
      job.setBoolean(MRJobConfig.REDUCE_MEMTOMEM_ENABLED, false);
    }
    if (api == Api.OLD) {
      job.setInputFormat(OldInput.class);
      job.setMapperClass(OldTasks.class);
      job.setReducerClass(OldTasks.class);
      job.setOutputFormat(org.apache.hadoop.mapred.lib.NullOutputFormat.class);
    } else {
      job.set(MRJobConfig.INPUT_FORMAT_CLASS_ATTR, GeneratedInput.class.getName());
      job.set(MRJobConfig.MAP_CLASS_ATTR, NewMapper.class.getName());
      job.set(MRJobConfig.REDUCE_CLASS_ATTR, NewReducer.class.getName());
      job.set(MRJobConfig.OUTPUT_FORMAT_CLASS_ATTR, NullOutputFormat.class.getName());
    }
    groups = Collections.synchronizedMap(new TreeMap<>());
    current = this;
    Job running = Job.getInstance(job);
    boolean succeeded = running.waitForCompletion(false);
    return new Result(succeeded, groups, running.getCounters());
  }

  /** The names of the task files that the last run left. */
  List<String> filesLeft() {
    return Leaks.filesIn(folder).stream()
        .filter(file -> file.getParent().endsWith("output") && !file.getName().endsWith(".crc"))
        .map(File::getName)
        .distinct()
        .sorted()
        .toList();
  }

  /** Runs on stock and on each of {@code pairings}, or on all three. Returns the last result. */
  Result assertSameAsStock(Sides... pairings) throws Exception {
    Result stock = run(Sides.NEITHER);
    assertTrue(stock.succeeded, "stock failed");
    Result ours = stock;
    for (Sides sides :
        pairings.length > 0 ? List.of(pairings) : List.of(Sides.MAP, Sides.REDUCE, Sides.BOTH)) {
      ours = run(sides);
      assertTrue(ours.succeeded, sides + " failed");
      assertTrue(stock.groups.equals(ours.groups), sides + " gave other groups");
      for (TaskCounter counter : exactCounters(stock)) {
        assertEquals(stock.count(counter), ours.count(counter), sides + " " + counter);
      }
      long sorted =
          ours.count(WorkCounters.Work.NATIVE_SORTED_RECORDS)
              + ours.count(WorkCounters.Work.JVM_SORTED_RECORDS);
      assertEquals(sides == Sides.REDUCE ? 0 : stock.count(TaskCounter.MAP_OUTPUT_RECORDS), sorted);
      if (sides == Sides.BOTH) {
        assertEquals(List.of(), filesLeft());
      }
    }
    return ours;
  }

  private List<TaskCounter> exactCounters(Result stock) {
    List<TaskCounter> exact = new ArrayList<>();
    Collections.addAll(
        exact,
        TaskCounter.MAP_OUTPUT_RECORDS,
        TaskCounter.MERGED_MAP_OUTPUTS,
        TaskCounter.SHUFFLED_MAPS,
        TaskCounter.REDUCE_INPUT_GROUPS);
    // Stock miscounts records that are larger than its buffer.
    if (conf.get("test.oversized") == null) {
      exact.add(TaskCounter.MAP_OUTPUT_BYTES);
    }
    if (stock.count(TaskCounter.COMBINE_INPUT_RECORDS) == 0) {
      exact.add(TaskCounter.REDUCE_INPUT_RECORDS);
      if (!conf.getCompressMapOutput()) {
        exact.add(TaskCounter.MAP_OUTPUT_MATERIALIZED_BYTES);
        exact.add(TaskCounter.REDUCE_SHUFFLE_BYTES);
      }
    }
    return exact;
  }

  private void emit(int map, OutputCollector<Object, Object> out) throws IOException {
    try {
      records.emit(map, new Random(map), out);
    } catch (Exception cause) {
      throw new IOException(cause);
    }
  }

  private void reduce(int partition, Object key, Iterator<Object> values) {
    if (groups.isEmpty()) {
      // The local runner deletes the maps' folders after the job, so it is now or never.
      List<String> ofMaps = filesLeft().stream().filter(name -> !name.startsWith("map_")).toList();
      assertEquals(List.of("file.out", "file.out.index"), ofMaps);
    }
    onGroup.accept(key);
    String name = brief(nameOfGroup.apply(key));
    List<String> texts = new ArrayList<>();
    if (!dropsValues || name.hashCode() % 2 == 0) {
      values.forEachRemaining(value -> texts.add(brief(value)));
    }
    Collections.sort(texts);
    Object summary = sumValues ? texts.stream().mapToLong(Long::parseLong).sum() : texts;
    groups.computeIfAbsent(partition, absent -> new ArrayList<>()).add(name + "=" + summary);
  }

  private static String brief(Object field) {
    if (field instanceof BytesWritable bytes) {
      return bytes.getLength() + "#" + bytes.hashCode();
    }
    String text = field.toString();
    return text.length() < 200 ? text : text.length() + "#" + text.hashCode();
  }

  static final class NewMapper extends Mapper<Object, Object, Object, Object> {
    @Override
    public void run(Mapper<Object, Object, Object, Object>.Context context) throws IOException {
      NEW_CONTEXT.set(context);
      current.emit(
          context.getTaskAttemptID().getTaskID().getId(),
          (key, value) -> {
            try {
              context.write(key, value);
            } catch (InterruptedException cause) {
              throw new IOException(cause);
            }
          });
    }
  }

  static final class NewReducer extends Reducer<Object, Object, Object, Object> {
    @Override
    protected void reduce(
        Object key,
        Iterable<Object> values,
        Reducer<Object, Object, Object, Object>.Context context) {
      current.reduce(context.getTaskAttemptID().getTaskID().getId(), key, values.iterator());
    }
  }

  static final class OldTasks
      implements org.apache.hadoop.mapred.Mapper<Object, Object, Object, Object>,
          org.apache.hadoop.mapred.Reducer<Object, Object, Object, Object> {
    private int number;

    @Override
    public void configure(JobConf job) {
      number = job.getInt(MRJobConfig.TASK_PARTITION, -1);
    }

    @Override
    public void map(
        Object key, Object value, OutputCollector<Object, Object> out, Reporter reporter)
        throws IOException {
      OLD_REPORTER.set(reporter);
      current.emit(number, out);
    }

    @Override
    public void reduce(
        Object key,
        Iterator<Object> values,
        OutputCollector<Object, Object> out,
        Reporter reporter) {
      OLD_REPORTER.set(reporter);
      current.reduce(number, key, values);
    }

    @Override
    public void close() {}
  }
}
