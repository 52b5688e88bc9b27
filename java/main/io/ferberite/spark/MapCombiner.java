package io.ferberite.spark;

import io.ferberite.bridge.RecordBatch;
import java.io.IOException;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import org.apache.spark.Aggregator;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.util.SizeEstimator;
import org.jspecify.annotations.Nullable;
import scala.Function1;
import scala.Function2;
import scala.Option;
import scala.Product2;
import scala.Tuple2;
import scala.collection.Iterator;

/**
 * Combines a map's values by key. As in stock, each key gets one combiner, and its values are
 * folded in input order.
 *
 * <p>A table takes the first keys, and grows a little while they repeat. Values of other keys are
 * sorted in the engine and folded afterwards. Spark's own sorter takes over when a key's equality
 * is not certain, when a value to be sorted is large or needs a serializer, or when the table grows
 * too large for the heap to hold uncounted.
 */
final class MapCombiner<K, V, C> {
  private static final int MIN_TABLE_KEYS = 1 << 14;
  private static final int MAX_TABLE_KEYS = 1 << 16;
  private static final int FILTER_BITS_PER_KEY = 32;
  private static final long MAX_TABLE_BYTES = 8 << 20;

  /** The table is no longer consulted once it misses nine in ten of this many values. */
  private static final int WINDOW = 1 << 14;

  /** Sorting moves each value unfolded, so with larger ones a hash table is quicker. */
  private static final int MAX_MEAN_RECORD_BYTES = 256;

  private final ShuffleDependency<K, V, C> dependency;
  private final ShuffleTask task;
  private final Function1<V, C> create;
  private final Function2<C, V, C> merge;
  private final Map<K, Cell<C>> table = new HashMap<>();
  private int capacity = MIN_TABLE_KEYS;

  /** Spares most groups a miss in the table, which would cost as much as their sort. */
  private final BitSet tableFilter = new BitSet();

  private final KeyOrdering grouping = KeyOrdering.forGrouping();
  private final RecordBatch batch = new RecordBatch();
  private @Nullable Overflow overflow;

  /** It is never consulted again, or a later value could be folded before an earlier one. */
  private boolean consulting = true;

  private int lookups;
  private int misses;
  private long updates;
  private long nextMeasurement = 32;

  MapCombiner(ShuffleDependency<K, V, C> dependency, ShuffleTask task) {
    this.dependency = dependency;
    this.task = task;
    create = dependency.aggregator().get().createCombiner();
    merge = dependency.aggregator().get().mergeValue();
  }

  Iterator<Product2<K, C>> combine(Iterator<Product2<K, V>> records) throws IOException {
    while (records.hasNext()) {
      Product2<K, V> record = records.next();
      if (!add(record._1(), record._2())) {
        return combineInSpark(PairIterator.prepend(record, records));
      }
    }
    if (overflow == null) {
      return drainTable(Cell::get);
    }
    PairSorter sorter = overflow.finish();
    sorter.startReading();
    table.keySet().forEach(key -> tableFilter.set(filterBit(key)));
    GroupedPairs<K, C> groups = new GroupedPairs<>(sorter, overflow.decoder, this::start, merge);
    return PairIterator.concat(groups, drainTable(Cell::get));
  }

  private C start(K key, V value) {
    Cell<C> cell = tableFilter.get(filterBit(key)) ? table.remove(key) : null;
    return cell == null ? create.apply(value) : merge.apply(cell.get(), value);
  }

  private int filterBit(@Nullable Object key) {
    int unusedBits = Integer.numberOfLeadingZeros(capacity * FILTER_BITS_PER_KEY - 1);
    return (Objects.hashCode(key) * 0x9e3779b9) >>> unusedBits;
  }

  /** Returns false, having done nothing, if Spark must take over. */
  private boolean add(K key, V value) throws IOException {
    if (consulting) {
      if (updates >= nextMeasurement && isTableTooLarge()) {
        return false;
      }
      Cell<C> cell = table.get(key);
      countLookup(cell == null && overflow != null);
      if (cell != null) {
        cell.set(merge.apply(cell.get(), value));
        updates++;
        return true;
      }
    }
    batch.begin();
    int keyStart = batch.position();
    if (!DirectCodec.tryWrite(key, batch) || !grouping.keys.matches(batch.array(), keyStart)) {
      return false;
    }
    // Once a value has gone to the sorter, its key must not start a combiner in the table.
    if (overflow == null && (table.size() < capacity || grow())) {
      table.put(key, new Cell<>(create.apply(value)));
      updates++;
      return true;
    }
    overflow = overflow == null ? new Overflow() : overflow;
    return overflow.add(keyStart, value);
  }

  /**
   * Doubles the capacity if keys repeat often enough that the largest table may hold many of them.
   * Combiners that are objects gain nothing by that.
   */
  private boolean grow() {
    long repeats = updates - table.size();
    boolean pays =
        capacity < MAX_TABLE_KEYS
            && repeats > (long) capacity * capacity / (4L * MAX_TABLE_KEYS)
            && table.values().iterator().next().isNumber()
            && SizeEstimator.estimate(table) < MAX_TABLE_BYTES / 20 * 9;
    capacity *= pays ? 2 : 1;
    return pays;
  }

  private boolean isTableTooLarge() {
    nextMeasurement = updates + updates / 2;
    return SizeEstimator.estimate(table) > MAX_TABLE_BYTES;
  }

  private void countLookup(boolean missed) {
    misses += missed ? 1 : 0;
    if (++lookups == WINDOW) {
      consulting = misses < WINDOW / 10 * 9;
      lookups = 0;
      misses = 0;
    }
  }

  /** Takes the table's entries from the first call on. */
  private <T> Iterator<Product2<K, T>> drainTable(Function<Cell<C>, T> valueOf) {
    return new PairIterator<K, T>() {
      private java.util.@Nullable Iterator<Map.Entry<K, Cell<C>>> entries;

      @Override
      @Nullable Product2<K, T> find() {
        entries = entries == null ? table.entrySet().iterator() : entries;
        if (!entries.hasNext()) {
          return null;
        }
        Map.Entry<K, Cell<C>> entry = entries.next();
        Product2<K, T> pair = new Tuple2<>(entry.getKey(), valueOf.apply(entry.getValue()));
        entries.remove();
        return pair;
      }
    };
  }

  /** The table's cells go first, as values that become their combiners. */
  @SuppressWarnings("unchecked") // Only the function below sees the cells.
  private Iterator<Product2<K, C>> combineInSpark(Iterator<Product2<K, V>> unread)
      throws IOException {
    Iterator<Product2<K, V>> pairs = unread;
    if (overflow != null) {
      pairs =
          PairIterator.concat(SortedPairs.unordered(overflow.finish(), overflow.decoder), pairs);
    }
    pairs = table.isEmpty() ? pairs : PairIterator.concat(drainTable(cell -> (V) cell), pairs);
    Aggregator<K, V, C> seeded =
        new Aggregator<>(
            value -> value instanceof Cell ? ((Cell<C>) value).get() : create.apply(value),
            merge,
            dependency.aggregator().get().mergeCombiners());
    return Internals.externalSorter(
            task.context,
            Option.apply(seeded),
            Option.apply(dependency.partitioner()),
            dependency.keyOrdering(),
            dependency.serializer())
        .insertAllAndUpdateMetrics(pairs);
  }

  /** The values that the table did not take. */
  private final class Overflow {
    final PairDecoder decoder = new PairDecoder(dependency.serializer());
    private final PairSorter sorter = new PairSorter(task, grouping.collation);
    private long spareBytes = 1 << 20;

    /** Completes the record whose key has been written. */
    boolean add(int keyStart, V value) throws IOException {
      batch.endKey();
      boolean direct = DirectCodec.tryWrite(value, batch);
      int size = batch.position() - keyStart;
      spareBytes += MAX_MEAN_RECORD_BYTES - size;
      if (!direct || size > PairSorter.MAX_RECORD_BYTES || spareBytes < 0) {
        return false;
      }
      batch.end(0);
      sorter.insertIfDue(batch);
      return true;
    }

    PairSorter finish() throws IOException {
      sorter.insertAll(batch);
      return sorter;
    }
  }
}
