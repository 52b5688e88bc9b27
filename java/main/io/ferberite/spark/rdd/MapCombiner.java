package io.ferberite.spark.rdd;

import io.ferberite.bridge.RecordBatch;
import io.ferberite.spark.codec.DirectWriter;
import io.ferberite.spark.codec.PairDecoder;
import io.ferberite.spark.objects.Layout.Fidelity;
import io.ferberite.spark.objects.Layouts;
import io.ferberite.spark.shuffle.MapFeed;
import io.ferberite.spark.task.ShuffleTask;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.function.Function;
import org.apache.spark.Aggregator;
import org.apache.spark.HashPartitioner;
import org.apache.spark.ShuffleDependency;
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
 * sorted in the engine and folded afterwards. Spark's own sorter takes over when keys are of mixed
 * types or need a serializer, when a value to be sorted is large or needs a serializer, or when
 * Spark refuses the table more memory.
 */
public final class MapCombiner<K, V, C> {
  private static final int MIN_TABLE_KEYS = 1 << 14;
  private static final int MAX_TABLE_KEYS = 1 << 16;
  private static final int FILTER_BITS_PER_KEY = 32;

  /** The table is no longer consulted once it misses nine in ten of this many values. */
  private static final int WINDOW = 1 << 14;

  /** Sorting moves each value unfolded, so with larger ones a hash table is quicker. */
  private static final int MAX_MEAN_RECORD_BYTES = 256;

  private final ShuffleDependency<K, V, C> dependency;
  private final ShuffleTask task;
  private final Function1<V, C> create;
  private final Function2<C, V, C> merge;
  private final MapFeed<K> feed;
  private final CombinerTable<K, C> table;
  private int capacity = MIN_TABLE_KEYS;

  /** Spares most groups a miss in the table, which would cost as much as their sort. */
  private final BitSet tableFilter = new BitSet();

  private PairSorter sorter;
  private final RecordBatch batch = new RecordBatch();

  /** Stock folds the map's own objects, so only what a copy can stand in for is written. */
  private final DirectWriter direct;

  private @Nullable Overflow overflow;

  /** It is never consulted again, or a later value could be folded before an earlier one. */
  private boolean consulting = true;

  private int lookups;
  private int misses;

  public MapCombiner(ShuffleDependency<K, V, C> dependency, ShuffleTask task, MapFeed<K> feed) {
    this.feed = feed;
    table = new CombinerTable<>(task);
    sorter = new PairSorter(task, KeyOrdering.forGrouping());
    direct =
        new DirectWriter(
            batch,
            new Layouts(dependency.serializer(), task),
            () -> Fidelity.ORIGINAL,
            field -> false);
    this.dependency = dependency;
    this.task = task;
    create = dependency.aggregator().get().createCombiner();
    merge = dependency.aggregator().get().mergeValue();
  }

  /** Passes each key and its combiner to the feed. */
  public void combine(Iterator<Product2<K, V>> records) throws IOException {
    try {
      while (!hasRefusedKeys() && records.hasNext()) {
        Product2<K, V> record = records.next();
        if (!add(record._1(), record._2())) {
          combineInSpark(PairIterator.prepend(record, records));
          return;
        }
      }
      if (overflow != null) {
        overflow.flush();
      }
      if (hasRefusedKeys()) {
        combineInSpark(records);
      } else if (overflow != null) {

        sorter.startReading(true);
        if (table.hasObjects()) {
          feed.beginDraining();
        }
        table.entries().forEach(entry -> tableFilter.set(filterBit(entry.getKey())));
        GroupedPairs<K, C> groups =
            new GroupedPairs<>(sorter, overflow.decoder, this::start, merge);
        feed.addAll(PairIterator.concat(groups, drainTable(Cell::get)));
      } else if (table.hasObjects()) {
        feedInPartitionOrder();
      } else {
        feed.addAll(drainTable(Cell::get));
      }
    } finally {
      sorter.close();
      table.release();
    }
  }

  private boolean hasRefusedKeys() {
    return overflow != null && !overflow.refused.isEmpty();
  }

  /** Spares the combiners a second stay in the heap, where Spark would measure them all again. */
  private void feedInPartitionOrder() throws IOException {
    feed.beginDraining();
    List<Map.Entry<K, Cell<C>>> entries = new ArrayList<>(table.entries());
    long[] partitionsAndPlaces = new long[entries.size()];
    Arrays.setAll(
        partitionsAndPlaces, i -> (long) feed.partitionOf(entries.get(i).getKey()) << 32 | i);
    Arrays.sort(partitionsAndPlaces);
    for (long both : partitionsAndPlaces) {
      Map.Entry<K, Cell<C>> entry = entries.get((int) both);
      feed.addInPartitionOrder((int) (both >> 32), entry.getKey(), entry.getValue().get());
    }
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
      if (!table.hasRoom()) {
        return false;
      }
      Cell<C> cell = table.get(key);
      countLookup(cell == null && overflow != null);
      if (cell != null) {
        table.update(cell, merge.apply(cell.get(), value));
        return true;
      }
    }
    batch.begin();
    int keyStart = sorter.isHashed() ? HashedPairs.begin(batch, key) : batch.position();
    if ((sorter.isHashed() && !canHash(key)) || !direct.tryWrite(key)) {
      return false;
    }
    // Once a value has gone to the sorter, its key must not start a combiner in the table.
    if (overflow == null && (table.size() < capacity || grow())) {
      int keyLength = batch.position() - keyStart;
      boolean isGroupable =
          sorter.isHashed()
              || sorter.acceptsKey(batch.array(), keyStart, keyLength)
              || beginHashing(key);
      if (isGroupable) {
        table.add(key, keyLength, create.apply(value));
      }
      return isGroupable;
    }
    overflow = overflow == null ? new Overflow() : overflow;
    return overflow.add(key, keyStart, value);
  }

  /** Only for the first key, whose bytes do not decide its equality. */
  private boolean beginHashing(K key) {
    // Stock keeps equal keys apart if they are of different partitions.
    if (table.size() > 0
        || !canHash(key)
        || dependency.partitioner().getClass() != HashPartitioner.class) {
      return false;
    }
    sorter.close();
    sorter = PairSorter.byHashes(task);
    return true;
  }

  /** Stock compares with Scala's {@code ==}, which is {@code equals} except among numbers. */
  private static boolean canHash(@Nullable Object key) {
    return !(key instanceof Number || key instanceof Character || key instanceof byte[]);
  }

  /**
   * Doubles the capacity if keys repeat often enough that the largest table may hold many of them.
   * Combiners that are objects gain nothing by that.
   */
  private boolean grow() {
    boolean pays =
        capacity < MAX_TABLE_KEYS
            && table.repeats() > (long) capacity * capacity / (4L * MAX_TABLE_KEYS)
            && !table.hasObjects();
    capacity *= pays ? 2 : 1;
    return pays;
  }

  private void countLookup(boolean missed) {
    misses += missed ? 1 : 0;
    if (++lookups == WINDOW) {
      // Of equal objects, the one in the table must stay the key.
      consulting = sorter.isHashed() || misses < WINDOW / 10 * 9;
      lookups = 0;
      misses = 0;
    }
  }

  /** Takes the table's entries from the first call on. */
  private <T> Iterator<Product2<K, T>> drainTable(Function<Cell<C>, T> valueOf) {
    return new PairIterator<K, T>() {
      private java.util.@Nullable Iterator<Map.Entry<K, Cell<C>>> entries;

      @Override
      protected @Nullable Product2<K, T> find() {
        entries = entries == null ? table.entries().iterator() : entries;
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
  private void combineInSpark(Iterator<Product2<K, V>> unread) throws IOException {
    table.release();
    Iterator<Product2<K, V>> pairs = unread;
    if (overflow != null) {
      overflow.flush();
      pairs = PairIterator.concat(overflow.drainRefused(), pairs);
      pairs = PairIterator.concat(SortedPairs.unordered(sorter, overflow.decoder), pairs);
    }
    pairs = table.size() == 0 ? pairs : PairIterator.concat(drainTable(cell -> (V) cell), pairs);
    Aggregator<K, V, C> seeded =
        new Aggregator<>(
            value -> value instanceof Cell ? ((Cell<C>) value).get() : create.apply(value),
            merge,
            dependency.aggregator().get().mergeCombiners());
    feed.addThroughSpark(Option.apply(seeded), pairs);
  }

  /** The values that the table did not take. */
  private final class Overflow {
    final PairDecoder decoder = new PairDecoder(dependency.serializer(), task, null);

    /** The pairs from the first key on whose equality the sorter cannot be sure of. */
    final Queue<Product2<K, V>> refused = new ArrayDeque<>();

    /** The keys in the batch. A copy of one that is refused might not equal it. */
    private final List<K> keys = new ArrayList<>();

    private long spareBytes = 1 << 20;

    /** Completes the record whose key has been written. */
    boolean add(K key, int keyStart, V value) throws IOException {
      if (sorter.isHashed()) {
        // A key may hold an array, or something else that equals only itself.
        if (!Objects.equals(
            key, decoder.read(batch.array(), keyStart, batch.position() - keyStart))) {
          return false;
        }
        HashedPairs.endKey(batch, keyStart);
      } else {
        batch.endKey();
      }
      boolean isWritten = direct.tryWrite(value);
      spareBytes += MAX_MEAN_RECORD_BYTES - (batch.position() - keyStart);
      if (!isWritten || spareBytes < 0) {
        return false;
      }
      batch.end(0);
      keys.add(key);
      if (sorter.memory.isDue(batch)) {
        flush();
      }
      return true;
    }

    @SuppressWarnings("unchecked") // The values are what was written.
    void flush() throws IOException {
      List<V> values = new ArrayList<>();
      sorter.insertAll(
          batch,
          (bytes, keyStart, keyLength, valueLength) ->
              values.add((V) decoder.read(bytes, keyStart + keyLength, valueLength)));
      for (int i = 0; i < values.size(); i++) {
        refused.add(new Tuple2<>(keys.get(keys.size() - values.size() + i), values.get(i)));
      }
      keys.clear();
    }

    Iterator<Product2<K, V>> drainRefused() {
      return new PairIterator<K, V>() {
        @Override
        protected @Nullable Product2<K, V> find() {
          return refused.poll();
        }
      };
    }
  }
}
