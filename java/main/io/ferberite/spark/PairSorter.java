package io.ferberite.spark;

import io.ferberite.bridge.Collation;
import io.ferberite.bridge.KeyOrder;
import io.ferberite.bridge.KeySorter;
import io.ferberite.bridge.MergePlan;
import io.ferberite.bridge.Merger;
import io.ferberite.bridge.RecordBatch;
import io.ferberite.bridge.RunBatch;
import io.ferberite.bridge.SortedRun;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.apache.spark.network.util.JavaUtils;

/**
 * An external sort of encoded pairs by key, which can give its memory back even while it is read.
 *
 * <p>Whatever order it is read in, pairs with equal keys come in input order.
 */
final class PairSorter extends NativeConsumer {
  /** Two of these fit a merge's buffer. With larger ones, Spark's own sorter is as fast. */
  static final int MAX_RECORD_BYTES = 16 << 10;

  private static final int BUFFER_BYTES = 64 << 10;
  private static final Collation INPUT_ORDER = Collation.known(KeyOrder.NONE);

  private final KeySorter sorter;
  private final Merger merger;
  private final RunBatch batch;
  private final int fanIn;
  private final int maxHeapRuns;

  // From the oldest records to the newest: these two, and then the sorter's runs.
  private final List<SpilledRun> spilled = new ArrayList<>();
  private final List<SortedRun> inHeap = new ArrayList<>();

  private Collation collation;

  private boolean reading;

  /** All those runs, and how many records of each have been read. */
  private final List<SortedRun> runs = new ArrayList<>();

  private long[] consumed = {};
  private boolean mustRestart;

  PairSorter(ShuffleTask task, Collation collation) {
    super(task);
    this.collation = collation;
    long shareBytes = task.memory.taskShareBytes();
    fanIn = (int) Math.max(4, Math.min(128, shareBytes / 24 / BUFFER_BYTES));
    maxHeapRuns = (int) Math.min(1024, shareBytes / 4 / BUFFER_BYTES);
    sorter = new KeySorter(collation, 1, shareBytes, task.context::killTaskIfInterrupted);
    sorter.leaveRunsUnsortedWithoutOrder();
    merger = newMerger();
    batch = merger.spareBatch();
    open((long) fanIn * BUFFER_BYTES);
  }

  /** A merger takes half its memory as buffers, and ours never need more. */
  private Merger newMerger() {
    return new Merger(2L * (fanIn + maxHeapRuns) * BUFFER_BYTES);
  }

  /** Whether the comparator has ruled out every guess of its order. */
  boolean hasNoOrder() {
    return collation.order() == null;
  }

  @Override
  long tryInsert(RecordBatch batch, long limitBytes) throws IOException {
    return sorter.insert(batch, limitBytes - (long) (fanIn + inHeap.size()) * BUFFER_BYTES);
  }

  @Override
  long movableBytes() {
    // A merge needs a native buffer for each run in the heap.
    SortedRun oldest = inHeap.size() < maxHeapRuns ? sorter.oldestRun() : null;
    return oldest == null || oldest.rawBytes() <= BUFFER_BYTES ? 0 : oldest.rawBytes();
  }

  @Override
  void moveToHeap() throws IOException {
    inHeap.add(new HeapRun(Objects.requireNonNull(sorter.oldestRun())));
    sorter.dropOldestRun();
    if (reading) {
      merger.stop();
      listRuns();
    }
  }

  private List<SortedRun> runsInMemory() throws IOException {
    List<SortedRun> inMemory = new ArrayList<>(inHeap);
    inMemory.addAll(sorter.runs(0));
    return inMemory;
  }

  @Override
  void insertOversized(RecordBatch batch) {
    throw new IllegalStateException("Ferberite: the memory floor must hold a batch");
  }

  @Override
  void spillRecords() throws IOException {
    List<SortedRun> inMemory = runsInMemory();
    if (inMemory.isEmpty()) {
      return;
    }
    int onDisk = spilled.size();
    long[] skipped =
        reading ? Arrays.copyOfRange(consumed, onDisk, consumed.length) : new long[inMemory.size()];
    // Nothing changes until this has succeeded: Spark's operators may go on after a failed spill.
    spilled.add(write(inMemory, skipped));
    if (reading) {
      consumed = Arrays.copyOf(consumed, onDisk + 1);
      consumed[onDisk] = 0;
    }
    sorter.clear();
    inHeap.clear();
    runs.clear();
    runs.addAll(spilled);
  }

  /** If the order is lost on the way, the rest of the runs follow one another. */
  private SpilledRun write(List<? extends SortedRun> inputs, long[] skipped) throws IOException {
    SpilledRun run = new SpilledRun(spills.create());
    try (Merger writing = newMerger();
        SpilledRun.Writer out = run.write()) {
      writing.start(collation, inputs, skipped);
      out.appendAll(writing);
      if (writing.gaveUp()) {
        writing.start(INPUT_ORDER, inputs, writing.consumed());
        out.appendAll(writing);
        requireRoom(writing, INPUT_ORDER);
      }
    }
    return run;
  }

  @Override
  boolean releasePages() throws IOException {
    // The reader may be on another thread, so its batch is left alone.
    merger.stop();
    mustRestart = true;
    spillRecords();
    sorter.releaseBuffer();
    return true;
  }

  /** Ends the input. */
  synchronized void startReading() throws IOException {
    sorter.releaseBuffer();
    MergePlan.reduce(
        spilled,
        fanIn - 1,
        group -> {
          SpilledRun merged = write(group, new long[group.size()]);
          group.forEach(SpilledRun::delete);
          return merged;
        });
    listRuns();
    consumed = new long[runs.size()];
    reading = true;
  }

  /** Has the next batch read from the runs where they now are. */
  private void listRuns() throws IOException {
    runs.clear();
    runs.addAll(spilled);
    runs.addAll(runsInMemory());
    shrinkTo(sorter.sizeBytes() + (long) inHeap.size() * BUFFER_BYTES);
    mustRestart = true;
  }

  /** Gives the pairs that are left run after run, for Spark to sort or combine. */
  synchronized void abandonOrder() {
    collation = INPUT_ORDER;
    mustRestart = true;
  }

  /** Moves to the next pair. Returns false at the end, or when the order has been lost. */
  boolean next() throws IOException {
    return batch.next() || (nextBatch() && batch.next());
  }

  private synchronized boolean nextBatch() throws IOException {
    if (isClosed()) {
      return false;
    }
    if (mustRestart) {
      merger.start(collation, runs, consumed);
      mustRestart = false;
    }
    boolean found = merger.fill(batch);
    consumed = merger.consumed();
    requireRoom(merger, collation);
    if (!found && !merger.gaveUp()) {
      close();
    }
    return found;
  }

  /** A merge that stops for lack of memory must not pass for one that has ended. */
  private static void requireRoom(Merger merger, Collation collation) {
    if (merger.gaveUp() && collation.order() != null) {
      throw new IllegalStateException("Ferberite: a merge's buffer must hold any two pairs");
    }
  }

  /** Whether {@link #next} has stopped early. */
  boolean lostOrder() {
    return merger.gaveUp();
  }

  /** Stands at the current pair. */
  RunBatch batch() {
    return batch;
  }

  @Override
  void closeNative() {
    sorter.close();
    inHeap.clear();
    runs.clear();
    JavaUtils.closeQuietly(merger);
  }
}
