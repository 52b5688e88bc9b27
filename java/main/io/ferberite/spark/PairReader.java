package io.ferberite.spark;

import io.ferberite.bridge.RecordBatch;
import java.io.IOException;
import java.util.NoSuchElementException;
import org.apache.spark.Aggregator;
import org.apache.spark.InterruptibleIterator;
import org.apache.spark.ShuffleDependency;
import org.jspecify.annotations.Nullable;
import scala.Function1;
import scala.Option;
import scala.Product2;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;
import scala.math.Ordering;

/**
 * The reduce side of an RDD shuffle.
 *
 * <p>It sorts and groups in the engine for as long as every record allows that. At the first one
 * that does not, Spark's own sorter or aggregator gets what has been read, and then the rest.
 */
final class PairReader<K, C> {
  private final ShuffleDependency<K, Object, C> dependency;
  private final ShuffleTask task;
  private final FetchedRecords records;
  private final PairDecoder decoder;

  /** The fetched records that the sorter did not take, if there are any. */
  private @Nullable Iterator<Product2<K, Object>> rest;

  @SuppressWarnings("unchecked") // The values are only passed on.
  PairReader(ShuffleDependency<K, ?, C> dependency, ShuffleTask task, FetchedRecords records) {
    this.dependency = (ShuffleDependency<K, Object, C>) dependency;
    this.task = task;
    this.records = records;
    decoder = new PairDecoder(dependency.serializer());
  }

  Iterator<Product2<K, C>> read() throws IOException {
    Option<Ordering<K>> ordering = dependency.keyOrdering();
    if (dependency.aggregator().isDefined()) {
      Iterator<Product2<K, C>> groups = grouped(dependency.aggregator().get());
      return supervised(ordering.isDefined() ? sortInSpark(groups) : groups);
    }
    return ordering.isDefined() ? supervised(sorted(ordering.get())) : fetched();
  }

  /** Stops for a kill, and closes the decoder at the end, as {@link #fetched} does. */
  private Iterator<Product2<K, C>> supervised(Iterator<Product2<K, C>> pairs) {
    return new PairIterator<K, C>() {
      @Override
      @Nullable Product2<K, C> find() throws IOException {
        task.context.killTaskIfInterrupted();
        Product2<K, C> pair = nextOrNull(pairs);
        if (pair == null) {
          decoder.close();
        }
        return pair;
      }
    };
  }

  private <V> Iterator<Product2<K, V>> fetched() {
    return new AbstractIterator<Product2<K, V>>() {
      @Override
      public boolean hasNext() {
        if (records.hasNext()) {
          return true;
        }
        decoder.close();
        return false;
      }

      @Override
      public Product2<K, V> next() {
        if (!records.hasAdjacent() && !hasNext()) {
          throw new NoSuchElementException();
        }
        records.advance();
        return current();
      }
    };
  }

  private <V> Product2<K, V> current() {
    return decoder.readPair(
        records.array(), records.keyStart(), records.valueStart(), records.end());
  }

  @SuppressWarnings("unchecked") // Without an aggregator, values are the result.
  private Iterator<Product2<K, C>> sorted(Ordering<K> ordering) throws IOException {
    PairSorter sorter = fill(KeyOrdering.of(ordering));
    if (rest != null) {
      return sortInSpark((Iterator<Product2<K, C>>) (Iterator<?>) handOver(sorter, rest));
    }
    sorter.startReading();
    return new PairIterator<K, C>() {
      private final SortedPairs<K, C> inEngine = new SortedPairs<>(sorter, decoder);
      private @Nullable Iterator<Product2<K, C>> inSpark;

      @Override
      @Nullable Product2<K, C> find() throws IOException {
        Product2<K, C> pair = inSpark == null ? inEngine.find() : nextOrNull(inSpark);
        if (pair == null && inSpark == null && sorter.lostOrder()) {
          sorter.abandonOrder();
          inSpark = sortInSpark(inEngine);
          return nextOrNull(inSpark);
        }
        return pair;
      }
    };
  }

  @SuppressWarnings("unchecked") // After a map-side combine, the values are combiners.
  private Iterator<Product2<K, C>> grouped(Aggregator<K, Object, C> functions) throws IOException {
    PairSorter sorter = fill(KeyOrdering.forGrouping());
    boolean combined = dependency.mapSideCombine();
    if (rest != null) {
      Iterator<?> pairs = handOver(sorter, rest);
      Iterator<?> groups =
          combined
              ? functions.combineCombinersByKey((Iterator<Product2<K, C>>) pairs, task.context)
              : functions.combineValuesByKey((Iterator<Product2<K, Object>>) pairs, task.context);
      return (Iterator<Product2<K, C>>) groups;
    }
    sorter.startReading();
    Function1<Object, C> create = functions.createCombiner();
    return combined
        ? new GroupedPairs<>(sorter, decoder, (key, first) -> first, functions.mergeCombiners())
        : new GroupedPairs<>(
            sorter, decoder, (key, first) -> create.apply(first), functions.mergeValue());
  }

  /** Moves fetched records to a new sorter, and sets {@link #rest} if it has to stop early. */
  private PairSorter fill(KeyOrdering ordering) throws IOException {
    PairSorter sorter = new PairSorter(task, ordering.collation);
    RecordBatch batch = new RecordBatch();
    while (rest == null && records.hasNext()) {
      int start = records.end();
      int end = start;
      int count = 0;
      boolean sortable;
      do {
        records.advance();
        sortable = isSortable(ordering) && !sorter.hasNoOrder();
        if (sortable) {
          end = records.end();
          count++;
        }
      } while (sortable && count < sorter.maxBatchCount() && records.hasAdjacent());
      batch.setRecords(records.array(), start, end - start, count);
      sorter.insertAll(batch);
      if (!sortable) {
        rest = PairIterator.prepend(current(), fetched());
      }
    }
    return sorter;
  }

  private boolean isSortable(KeyOrdering ordering) {
    byte[] bytes = records.array();
    return ordering.keys.matches(bytes, records.keyStart())
        && PairDecoder.isMovable(bytes[records.valueStart()])
        && records.end() - records.keyStart() <= PairSorter.MAX_RECORD_BYTES;
  }

  private Iterator<Product2<K, Object>> handOver(
      PairSorter sorter, Iterator<Product2<K, Object>> unread) throws IOException {
    return PairIterator.concat(SortedPairs.unordered(sorter, decoder), unread);
  }

  private Iterator<Product2<K, C>> sortInSpark(Iterator<Product2<K, C>> pairs) {
    Option<Aggregator<K, C, C>> none = Option.empty();
    return Internals.externalSorter(
            task.context, none, Option.empty(), dependency.keyOrdering(), dependency.serializer())
        .insertAllAndUpdateMetrics(new InterruptibleIterator<>(task.context, pairs));
  }
}
