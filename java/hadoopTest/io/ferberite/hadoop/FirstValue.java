package io.ferberite.hadoop;

import io.ferberite.Faults;
import java.io.IOException;
import java.util.Iterator;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapred.MapReduceBase;
import org.apache.hadoop.mapred.OutputCollector;
import org.apache.hadoop.mapred.Reducer;
import org.apache.hadoop.mapred.Reporter;

/** A combiner that keeps the first value of each key, and can be made to fail. */
class FirstValue extends MapReduceBase implements Reducer<IntWritable, Text, IntWritable, Text> {
  @Override
  public void reduce(
      IntWritable key,
      Iterator<Text> values,
      OutputCollector<IntWritable, Text> out,
      Reporter reporter)
      throws IOException {
    Faults.callback();
    out.collect(key, values.next());
  }
}
