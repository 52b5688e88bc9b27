package io.ferberite.spark.rdd;

import io.ferberite.bridge.ExternalSorter;
import io.ferberite.bridge.RecordBatch;
import io.ferberite.bridge.RunBatch;
import io.ferberite.spark.codec.PairDecoder;
import io.ferberite.spark.memory.CompressedSpill;
import io.ferberite.spark.memory.SorterMemory;
import io.ferberite.spark.memory.SpillFiles;
import io.ferberite.spark.task.ShuffleTask;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * An RDD's pairs in the engine's sorter, which can give its memory back even while it is read.
 *
 * <p>Whatever order it is read in, pairs with equal keys come in input order.
 */
final class PairSorter {
  final ShuffleTask task;
  final SorterMemory memory;
  private final SpillFiles files;
  private final ExternalSorter sorter;
  private final boolean isHashed;
  private final Runnable cancelKeeping;

  private RunBatch batch = new RunBatch();
  private boolean hasRefused;
  private boolean isReading;
  private boolean exhausted;

  /** The batches that were left when the task ended, if they could be kept. */
  private @Nullable Queue<RunBatch> kept;

  PairSorter(ShuffleTask task, ExternalSorter.Options options) {
    this(task, options, false);
  }

  /** For {@link HashedPairs}, of which it refuses none. */
  static PairSorter byHashes(ShuffleTask task) {
    return new PairSorter(task, KeyOrdering.forGrouping(), true);
  }

  private PairSorter(ShuffleTask task, ExternalSorter.Options options, boolean isHashed) {
    this.isHashed = isHashed;
    this.task = task;
    SpillFiles files = new SpillFiles(task);
    this.files = files;
    sorter = new ExternalSorter(options, CompressedSpill.storeIn(files));
    Thread owner = Thread.currentThread();
    // A spill might call the comparator. Stock's sorter also declines while it takes records.
    memory =
        new SorterMemory(
            task,
            sorter,
            files,
            SorterMemory.Bulk.HEAP,
            () -> isReading || !options.isGuessed() || Thread.currentThread().equals(owner));
    cancelKeeping = task.atEnd(this::keepRest);
  }

  /**
   * Empties the batch. From the first pair that does not fit the sorter's pattern on, pairs go to
   * {@code refused} instead.
   */
  void insertAll(RecordBatch pairs, RecordBatch.Visitor refused) throws IOException {
    pairs.drainTo(part -> {
      int taken = hasRefused ? 0 : memory.insert(part);
      if (taken < part.count()) {
        hasRefused = true;
        part.forEachFrom(taken, refused);
      }
    });
  }

  boolean isHashed() {
    return isHashed;
  }

  boolean acceptsKey(byte[] bytes, int start, int length) {
    synchronized (memory) {
      return sorter.acceptsKey(bytes, start, length);
    }
  }

  /** Whether Spark must take over: a pair has been refused, or no guess of the order is left. */
  boolean hasFailed() {
    synchronized (memory) {
      return hasRefused || !sorter.hasOrder();
    }
  }

  /** Has the pairs given run after run, for Spark to sort or combine. Call it before reading. */
  void abandonOrder() {
    synchronized (memory) {
      sorter.abandonOrder();
    }
  }

  /** Ends the input. Returns false if no guess holds, and the pairs will come run after run. */
  boolean startReading(boolean marksGroups) throws IOException {
    return memory.run(() -> {
      boolean isSorted = sorter.startReading(marksGroups);
      isReading = true;
      return isSorted;
    });
  }

  /** Moves to the next pair, or returns false at the end. */
  boolean next() throws IOException {
    return batch.next() || (nextBatch() && batch.next());
  }

  // These describe the current pair.

  boolean startsGroup() {
    return batch.startsGroup();
  }

  @Nullable Object key(PairDecoder decoder) {
    return isHashed
        ? decoder.read(batch.bytes(), HashedPairs.keyStart(batch), HashedPairs.keyLength(batch))
        : decoder.read(batch.bytes(), batch.keyStart(), batch.keyLength());
  }

  @Nullable Object value(PairDecoder decoder) {
    int skipped = isHashed ? Integer.BYTES + HashedPairs.keyLength(batch) : 0;
    return decoder.read(batch.bytes(), batch.valueStart() + skipped, batch.valueLength() - skipped);
  }

  private boolean nextBatch() throws IOException {
    memory.keepToShare();
    synchronized (memory) {
      if (exhausted) {
        return false;
      } else if (kept != null) {
        exhausted = kept.isEmpty();
        batch = exhausted ? new RunBatch() : kept.remove();
      } else if (memory.isClosed()) {
        throw ShuffleTask.readAfterEnd();
      } else if (!memory.run(() -> sorter.read(batch))) {
        exhausted = true;
        batch = new RunBatch();
        close();
      }
      return !exhausted;
    }
  }

  void close() {
    cancelKeeping.run();
    memory.close();
  }

  /** A lazy view of stock's pairs outlives its task unless they have spilled, and so does ours. */
  private void keepRest() {
    synchronized (memory) {
      try (SorterMemory closing = memory) {
        if (isReading && files.isEmpty() && task.hasSucceeded()) {
          Queue<RunBatch> rest = new ArrayDeque<>();
          for (RunBatch next = new RunBatch(); sorter.read(next); next = new RunBatch()) {
            rest.add(next);
          }
          kept = rest;
        }
      } catch (IOException | RuntimeException | OutOfMemoryError noRoom) {
        // Only a late read will fail.
      }
    }
  }
}
