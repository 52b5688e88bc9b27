package io.ferberite.spark.rdd;

import io.ferberite.spark.codec.PairDecoder;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import scala.Product2;
import scala.Tuple2;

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
    sorter.abandonOrder();
    sorter.startReading(false);
    return new SortedPairs<>(sorter, decoder);
  }

  @Override
  @SuppressWarnings("unchecked") // They are what the map wrote.
  protected @Nullable Product2<K, V> find() throws IOException {
    if (!sorter.next()) {
      return null;
    }
    return (Product2<K, V>) new Tuple2<>(sorter.key(decoder), sorter.value(decoder));
  }
}
