package io.ferberite.spark.rdd;

import io.ferberite.spark.codec.PairDecoder;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import scala.Function2;
import scala.Product2;
import scala.Tuple2;

/** A sorter's pairs with each key's values folded into one, so that no map is needed. */
@SuppressWarnings("NullAway") // Keys and values may be null in Scala's functions.
final class GroupedPairs<K, C> extends PairIterator<K, C> {
  /** Makes the combiner for a key's first value. */
  interface Start<K, V, C> {
    C apply(K key, V value);
  }

  private final PairSorter sorter;
  private final PairDecoder decoder;
  private final Start<Object, Object, Object> start;
  private final Function2<Object, Object, Object> merge;

  /** The groups whose keys have the hash code of the last, and that are still to be given. */
  private final List<Tuple2<Object, Object>> collided = new ArrayList<>();

  private boolean atRecord;

  @SuppressWarnings("unchecked") // The values are what the map wrote.
  <V> GroupedPairs(
      PairSorter sorter, PairDecoder decoder, Start<K, V, C> start, Function2<C, V, C> merge) {
    this.sorter = sorter;
    this.decoder = decoder;
    this.start = (Start<Object, Object, Object>) start;
    this.merge = (Function2<Object, Object, Object>) merge;
  }

  @Override
  @SuppressWarnings("unchecked") // They are what the map wrote, and what the functions made.
  protected @Nullable Product2<K, C> find() throws IOException {
    if (!collided.isEmpty()) {
      return (Product2<K, C>) collided.remove(collided.size() - 1);
    } else if (!atRecord && !sorter.next()) {
      return null;
    }
    Object key = sorter.key(decoder);
    Object combiner = start.apply(key, sorter.value(decoder));
    while ((atRecord = sorter.next()) && !sorter.startsGroup()) {
      sorter.task.context.killTaskIfInterrupted();
      Object next = sorter.isHashed() ? sorter.key(decoder) : key;
      if (Objects.equals(next, key)) {
        combiner = merge.apply(combiner, sorter.value(decoder));
      } else {
        foldCollided(next);
      }
    }
    return (Product2<K, C>) new Tuple2<>(key, combiner);
  }

  private void foldCollided(@Nullable Object key) {
    for (int place = 0; place < collided.size(); place++) {
      Tuple2<Object, Object> group = collided.get(place);
      if (Objects.equals(key, group._1())) {
        collided.set(
            place, new Tuple2<>(group._1(), merge.apply(group._2(), sorter.value(decoder))));
        return;
      }
    }
    collided.add(new Tuple2<>(key, start.apply(key, sorter.value(decoder))));
  }
}
