package io.ferberite.bench;

import java.io.DataInput;
import java.io.DataOutput;
import java.util.List;
import java.util.stream.Stream;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.mapreduce.InputFormat;
import org.apache.hadoop.mapreduce.InputSplit;
import org.apache.hadoop.mapreduce.JobContext;
import org.apache.hadoop.mapreduce.RecordReader;
import org.apache.hadoop.mapreduce.TaskAttemptContext;

/** Splits without records, for mappers that make up their own. */
public final class GeneratedInput extends InputFormat<NullWritable, NullWritable> {
  /** The local runner overwrites Hadoop's own key for this. */
  public static final String MAPS = "bench.maps";

  @Override
  public List<InputSplit> getSplits(JobContext job) {
    int count = job.getConfiguration().getInt(MAPS, 1);
    return Stream.<InputSplit>generate(Split::new).limit(count).toList();
  }

  @Override
  public RecordReader<NullWritable, NullWritable> createRecordReader(
      InputSplit split, TaskAttemptContext context) {
    return new RecordReader<>() {
      @Override
      public void initialize(InputSplit split, TaskAttemptContext context) {}

      @Override
      public boolean nextKeyValue() {
        return false;
      }

      @Override
      public NullWritable getCurrentKey() {
        return NullWritable.get();
      }

      @Override
      public NullWritable getCurrentValue() {
        return NullWritable.get();
      }

      @Override
      public float getProgress() {
        return 1;
      }

      @Override
      public void close() {}
    };
  }

  /** Holds nothing. */
  public static final class Split extends InputSplit implements Writable {
    @Override
    public long getLength() {
      return 0;
    }

    @Override
    public String[] getLocations() {
      return new String[0];
    }

    @Override
    public void write(DataOutput out) {}

    @Override
    public void readFields(DataInput in) {}
  }
}
