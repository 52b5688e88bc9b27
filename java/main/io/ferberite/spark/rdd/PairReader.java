package io.ferberite.spark.rdd;

import io.ferberite.bridge.ExternalSorter;
import io.ferberite.bridge.RecordBatch;
import io.ferberite.spark.codec.DirectCodec;
import io.ferberite.spark.codec.PairDecoder;
import io.ferberite.spark.compat.Internals;
import io.ferberite.spark.shuffle.FetchedRecords;
import io.ferberite.spark.task.ShuffleTask;
import java.io.IOException;
import java.util.NoSuchElementException;
import java.util.function.BooleanSupplier;
import org.apache.spark.Aggregator;
import org.apache.spark.InterruptibleIterator;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.SparkEnv;
import org.apache.spark.util.collection.ExternalAppendOnlyMap;
import org.jspecify.annotations.Nullable;
import scala.Function1;
import scala.Function2;
import scala.Option;
import scala.Product2;
import scala.Tuple2;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;
import scala.math.Ordering;

/**
 * The reduce side of an RDD shuffle.
 *
 * <p>It sorts and groups in the engine for as long as every record allows that. At the first one
 * that does not, Spark's own sorter or aggregator gets what has been read, and then the rest.
 */
public final class PairReader<K, C> {
  /** The sorter would hold every map's combiner for a key, where Spark holds only their sum. */
  private static final int MAX_COMBINER_BYTES = 1 << 10;

  private final ShuffleDependency<K, Object, C> dependency;
  private final ShuffleTask task;
  private final FetchedRecords records;
  private final PairDecoder decoder;

  /** The fetched records that the sorter did not take, if there are any. */
  private @Nullable Iterator<Product2<K, Object>> rest;

  /** Spark's own, if it has taken over. */
  private @Nullable ExternalAppendOnlyMap<K, Object, C> aggregator;

  @SuppressWarnings("unchecked") // The values are only passed on.
  public PairReader(
      ShuffleDependency<K, ?, C> dependency, ShuffleTask task, FetchedRecords records) {
    this.dependency = (ShuffleDependency<K, Object, C>) dependency;
    this.task = task;
    this.records = records;
    decoder = new PairDecoder(dependency.serializer(), task, records);
  }

  public Iterator<Product2<K, C>> read() throws IOException {
    Option<Ordering<K>> ordering = dependency.keyOrdering();
    if (dependency.aggregator().isDefined()) {
      return supervised(grouped(dependency.aggregator().get()));
    }
    return ordering.isDefined() ? supervised(sorted(ordering.get())) : fetched();
  }

  /** Stops for a kill, and closes the decoder at the end, as {@link #fetched} does. */
  private Iterator<Product2<K, C>> supervised(Iterator<Product2<K, C>> pairs) {
    return new PairIterator<K, C>() {
      private boolean ended;

      @Override
      protected @Nullable Product2<K, C> find() throws IOException {
        task.context.killTaskIfInterrupted();
        Product2<K, C> pair = nextOrNull(pairs);
        if (pair == null && !ended) {
          // When its task ends, Spark's aggregator drops what it has spilled without a word.
          if (task.context.isCompleted()
              && aggregator != null
              && aggregator.diskBytesSpilled() > 0) {
            throw ShuffleTask.readAfterEnd();
          }
          ended = true;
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

  @SuppressWarnings("unchecked") // They are what the map wrote.
  private <V> Product2<K, V> current() {
    // A long key goes on over several records, and the value is in the last.
    Object key = field(records.keyStart(), records.valueStart());
    return (Product2<K, V>) new Tuple2<>(key, field(records.valueStart(), records.end()));
  }

  private @Nullable Object field(int start, int end) {
    return decoder.read(records.array(), start, end - start);
  }

  @SuppressWarnings("unchecked") // Without an aggregator, values are the result.
  private Iterator<Product2<K, C>> sorted(Ordering<K> ordering) throws IOException {
    ExternalSorter.Options order = KeyOrdering.known(ordering);
    // The natural order of an object is its own code.
    if (order == null || atFirstRecord(() -> keyTag() == DirectCodec.OBJECT)) {
      order =
          KeyOrdering.guessed(
              ordering, new PairDecoder(dependency.serializer(), task, null), task.context);
    }
    PairSorter sorter = fill(new PairSorter(task, order));
    if (rest != null) {
      return sortInSpark((Iterator<Product2<K, C>>) (Iterator<?>) handOver(sorter, rest));
    }
    boolean isSorted = sorter.startReading(false);
    SortedPairs<K, C> pairs = new SortedPairs<>(sorter, decoder);
    return isSorted ? pairs : sortInSpark(pairs);
  }

  @SuppressWarnings("unchecked") // After a map-side combine, the values are combiners.
  private Iterator<Product2<K, C>> grouped(Aggregator<K, Object, C> users) throws IOException {
    Function2<C, ?, C> mergeCombiners = users.mergeCombiners();
    Aggregator<K, Object, C> functions =
        dependency.mapSideCombine()
            ? new Aggregator<>(
                first -> (C) first,
                (Function2<C, Object, C>) mergeCombiners,
                users.mergeCombiners())
            : users;
    boolean ordered = dependency.keyOrdering().isDefined();
    boolean hasScalasEquality = ordered && Internals.SORTER_AGGREGATES;
    PairSorter sorter = fillForGrouping(!hasScalasEquality);
    Iterator<?> groups;
    if (rest == null) {
      sorter.startReading(true);
      Function1<Object, C> create = functions.createCombiner();
      groups =
          new GroupedPairs<K, C>(
              sorter, decoder, (key, first) -> create.apply(first), functions.mergeValue());
    } else if (hasScalasEquality) {
      return sortInSpark(Option.apply(functions), handOver(sorter, rest));
    } else {
      groups = groupInSpark(functions, handOver(sorter, rest));
    }
    return ordered
        ? sortInSpark((Iterator<Product2<K, C>>) groups)
        : (Iterator<Product2<K, C>>) groups;
  }

  /** Whether there is a first record, and the test holds while that is the current one. */
  private boolean atFirstRecord(BooleanSupplier test) {
    if (!records.hasNext()) {
      return false;
    }
    records.advance();
    boolean holds = test.getAsBoolean();
    records.putBack(records.end() - records.keyStart());
    return holds;
  }

  private byte keyTag() {
    return records.array()[records.keyStart()];
  }

  /** Groups by the keys' bytes if the first allows that, and else by their hash codes. */
  private PairSorter fillForGrouping(boolean mayHash) throws IOException {
    PairSorter byBytes = new PairSorter(task, KeyOrdering.forGrouping());
    if (dependency.mapSideCombine()
        && atFirstRecord(() -> records.end() - records.valueStart() > MAX_COMBINER_BYTES)) {
      rest = fetched();
      return byBytes;
    }
    BooleanSupplier bytesDecide =
        () ->
            byBytes.acceptsKey(
                records.array(), records.keyStart(), records.valueStart() - records.keyStart());
    if (!mayHash
        || !atFirstRecord(() -> DirectCodec.isDirect(keyTag()) && !bytesDecide.getAsBoolean())) {
      return fill(byBytes);
    }
    byBytes.close();
    return fillByHashes();
  }

  /** A key's hash code is taken here, as on stock, since the map's JVM may have had another. */
  private PairSorter fillByHashes() throws IOException {
    PairSorter sorter = PairSorter.byHashes(task);
    RecordBatch batch = new RecordBatch();
    while (records.hasNext()) {
      records.advance();
      byte[] bytes = records.array();
      int keyStart = records.keyStart();
      int valueStart = records.valueStart();
      if (!DirectCodec.isDirect(keyTag()) || !DirectCodec.isMovable(bytes[valueStart])) {
        records.putBack(records.end() - keyStart);
        rest = fetched();
        break;
      }
      batch.begin();
      int place = HashedPairs.begin(batch, field(keyStart, valueStart));
      batch.write(bytes, keyStart, valueStart - keyStart);
      HashedPairs.endKey(batch, place);
      batch.write(bytes, valueStart, records.end() - valueStart);
      batch.end(0);
      sorter.memory.insertIfDue(batch);
    }
    batch.drainTo(sorter.memory::insert);
    return sorter;
  }

  /** Moves fetched records to a new sorter, and sets {@link #rest} if it has to stop early. */
  private PairSorter fill(PairSorter sorter) throws IOException {
    RecordBatch batch = new RecordBatch();
    while (rest == null && records.hasNext()) {
      records.moveTo(batch, sorter.memory.maxBatchCount());
      sorter.insertAll(
          batch,
          (bytes, keyStart, keyLength, valueLength) -> records.putBack(keyLength + valueLength));
      rest = sorter.hasFailed() ? fetched() : null;
    }
    return sorter;
  }

  private Iterator<Product2<K, Object>> handOver(
      PairSorter sorter, Iterator<Product2<K, Object>> unread) throws IOException {
    return new InterruptibleIterator<>(
        task.context, PairIterator.concat(SortedPairs.unordered(sorter, decoder), unread));
  }

  private Iterator<?> groupInSpark(
      Aggregator<K, Object, C> functions, Iterator<Product2<K, Object>> pairs) {
    SparkEnv env = SparkEnv.get();
    aggregator =
        new ExternalAppendOnlyMap<>(
            functions.createCombiner(),
            functions.mergeValue(),
            functions.mergeCombiners(),
            env.serializer(),
            env.blockManager(),
            task.context,
            env.serializerManager());
    aggregator.insertAll(pairs);
    task.addSpills(
        aggregator.memoryBytesSpilled(),
        aggregator.diskBytesSpilled(),
        aggregator.peakMemoryUsedBytes());
    return aggregator.iterator();
  }

  private Iterator<Product2<K, C>> sortInSpark(Iterator<Product2<K, C>> pairs) {
    return sortInSpark(Option.empty(), pairs);
  }

  private <V> Iterator<Product2<K, C>> sortInSpark(
      Option<Aggregator<K, V, C>> aggregator, Iterator<Product2<K, V>> pairs) {
    return task.newSparkSorter(
            aggregator, Option.empty(), dependency.keyOrdering(), dependency.serializer())
        .insertAllAndUpdateMetrics(new InterruptibleIterator<>(task.context, pairs));
  }
}
