package io.ferberite.spark;

import io.ferberite.bridge.RunBatch;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import scala.Product2;

/** A sorter's pairs, one by one. */
final class SortedPairs<K, V> extends PairIterator<K, V> {
  private final PairSorter sorter;
  private final PairDecoder decoder;

  SortedPairs(PairSorter sorter, PairDecoder decoder) {
    this.sorter = sorter;
    this.decoder = decoder;
  }

  /** Ends the sorter's input, and gives up its order so that Spark can take over. */
  static <K, V> SortedPairs<K, V> unordered(PairSorter sorter, PairDecoder decoder)
      throws IOException {
    sorter.startReading();
    sorter.abandonOrder();
    return new SortedPairs<>(sorter, decoder);
  }

  @Override
  @Nullable Product2<K, V> find() throws IOException {
    if (!sorter.next()) {
      return null;
    }
    RunBatch record = sorter.batch();
    int end = record.valueStart() + record.valueLength();
    return decoder.readPair(record.bytes(), record.keyStart(), record.valueStart(), end);
  }
}
