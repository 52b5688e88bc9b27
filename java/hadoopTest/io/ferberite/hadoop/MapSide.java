package io.ferberite.hadoop;

import io.ferberite.hadoop.ReduceSide.Output;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Field;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapred.IndexRecord;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.MapOutputCollector;
import org.apache.hadoop.mapred.MapTask;
import org.apache.hadoop.mapred.SpillRecord;
import org.apache.hadoop.mapred.Task;
import org.apache.hadoop.mapred.TaskAttemptID;
import org.apache.hadoop.mapred.TaskUmbilicalProtocol;
import org.apache.hadoop.mapreduce.TaskType;
import org.apache.hadoop.util.Progress;

/** A collector, with the test in the part of the map task. */
final class MapSide implements AutoCloseable {
  final MapOutputCollector<IntWritable, Text> collector = new FerberiteOutputCollector<>();

  private final MapTask task =
      new MapTask("", new TaskAttemptID("test", 1, TaskType.MAP, 0, 0), 0, null, 1);

  MapSide(JobConf job) throws ReflectiveOperationException, IOException {
    task.setConf(job);
    Field phase = MapTask.class.getDeclaredField("sortPhase");
    phase.setAccessible(true);
    phase.set(task, new Progress());
    var newReporter =
        Task.TaskReporter.class.getDeclaredConstructor(
            Task.class, Progress.class, TaskUmbilicalProtocol.class);
    newReporter.setAccessible(true);
    collector.init(
        new MapOutputCollector.Context(
            task, job, newReporter.newInstance(task, new Progress(), null)));
  }

  void collect(int key, int valueBytes, int partition) throws IOException, InterruptedException {
    collector.collect(new IntWritable(key), ReduceSide.value(key, valueBytes), partition);
  }

  File dataFile() throws IOException {
    return new File(task.getMapOutputFile().getOutputFile().toUri().getPath());
  }

  /** Ends the map, and returns the index of its output. */
  SpillRecord finish() throws Exception {
    collector.flush();
    return new SpillRecord(task.getMapOutputFile().getOutputIndexFile(), new JobConf());
  }

  Output read(IndexRecord extent) throws IOException {
    try (InputStream data = new FileInputStream(dataFile())) {
      data.skipNBytes(extent.startOffset);
      return new Output(data.readNBytes((int) extent.partLength), extent.rawLength);
    }
  }

  @Override
  public void close() throws IOException {
    try {
      collector.close();
    } catch (InterruptedException cause) {
      throw new IOException(cause);
    }
  }
}
