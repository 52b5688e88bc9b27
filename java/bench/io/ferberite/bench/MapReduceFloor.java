package io.ferberite.bench;

import org.apache.hadoop.io.DataInputBuffer;
import org.apache.hadoop.mapred.MapOutputCollector;
import org.apache.hadoop.mapred.RawKeyValueIterator;
import org.apache.hadoop.mapred.ShuffleConsumerPlugin;
import org.apache.hadoop.util.Progress;

/** Both plug-ins in one: it drops the map output, and gives the reducer nothing. */
public final class MapReduceFloor<K, V>
    implements MapOutputCollector<K, V>, ShuffleConsumerPlugin<K, V>, RawKeyValueIterator {
  @Override
  public void init(MapOutputCollector.Context context) {}

  @Override
  public void init(ShuffleConsumerPlugin.Context<K, V> context) {}

  @Override
  public void collect(K key, V value, int partition) {}

  @Override
  public void flush() {}

  @Override
  public RawKeyValueIterator run() {
    return this;
  }

  @Override
  public boolean next() {
    return false;
  }

  @Override
  public DataInputBuffer getKey() {
    return new DataInputBuffer();
  }

  @Override
  public DataInputBuffer getValue() {
    return new DataInputBuffer();
  }

  @Override
  public Progress getProgress() {
    return new Progress();
  }

  @Override
  public void close() {}
}
