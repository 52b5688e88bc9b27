package io.ferberite.hadoop;

import io.ferberite.bench.GeneratedInput;
import java.util.Arrays;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapred.FileSplit;
import org.apache.hadoop.mapred.InputFormat;
import org.apache.hadoop.mapred.InputSplit;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.RecordReader;
import org.apache.hadoop.mapred.Reporter;

/** One meaningless record for each map of the old API. */
final class OldInput implements InputFormat<Object, Object> {
  @Override
  public InputSplit[] getSplits(JobConf job, int hint) {
    InputSplit[] splits = new InputSplit[job.getInt(GeneratedInput.MAPS, 1)];
    Arrays.fill(splits, new FileSplit(new Path("unused"), 0, 0, new String[0]));
    return splits;
  }

  @Override
  public RecordReader<Object, Object> getRecordReader(InputSplit split, JobConf job, Reporter to) {
    return new RecordReader<>() {
      private int reads;

      @Override
      public boolean next(Object key, Object value) {
        return reads++ == 0;
      }

      @Override
      public Object createKey() {
        return "";
      }

      @Override
      public Object createValue() {
        return "";
      }

      @Override
      public long getPos() {
        return 0;
      }

      @Override
      public float getProgress() {
        return 0;
      }

      @Override
      public void close() {}
    };
  }
}
