package io.ferberite.bridge;

import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * Merges sorted runs in the engine, a batch at a time. On equal keys the earlier run comes first.
 *
 * <p>It gives up if the comparator rules out every guess, or if a record is too large for its
 * memory. What it has released until then is right, and the host goes on from {@link #consumed}.
 * One merger can do many merges in turn.
 */
public final class Merger implements Closeable {
  private static final int BATCH_BYTES = 64 << 10;
  private static final int BATCH_RECORDS = 4096;
  private static final int MIN_STREAM_BUFFER_BYTES = 4 << 10;
  private static final long OVER_BUDGET = Long.MIN_VALUE;

  private final NativeObject engine = new NativeObject(Native::mergerOpen);
  private final long memoryBytes;
  private final List<InputStream> streams = new ArrayList<>();
  private final int[] sources = new int[BATCH_RECORDS];
  private final RunRecord record = new RunRecord();
  private final KeyList frontier = new KeyList();

  private Collation collation = Collation.known(KeyOrder.NONE);
  private List<? extends SortedRun> runs = Collections.emptyList();
  private long[] consumed = {};
  private boolean running;
  private boolean gaveUp;
  private byte[] bytes = new byte[BATCH_BYTES];
  private int length;
  private int count;

  /** The memory is for the buffers of runs that are not in memory. */
  public Merger(long memoryBytes) {
    this.memoryBytes = memoryBytes;
  }

  /** Begins a merge, and abandons any other. */
  public void start(Collation collation, List<? extends SortedRun> runs) throws IOException {
    start(collation, runs, new long[runs.size()]);
  }

  /** Begins a merge that leaves out the first records of each run. */
  public void start(Collation collation, List<? extends SortedRun> runs, long[] skipped)
      throws IOException {
    this.collation = collation;
    this.runs = runs;
    consumed = skipped;
    length = 0;
    restart();
  }

  private void restart() throws IOException {
    stop();
    KeyOrder order = collation.order();
    gaveUp = order == null;
    if (order == null) {
      return;
    }
    // Half the memory is left for buffers that must grow.
    long share = memoryBytes / 2 / Math.max(1, runs.stream().filter(Merger::isStreamed).count());
    long bufferBytes = Math.max(MIN_STREAM_BUFFER_BYTES, Math.min(BATCH_BYTES, share));
    Native.mergerReset(engine.handle, order, Math.max(memoryBytes, bufferBytes * runs.size()));
    for (int i = 0; i < runs.size(); i++) {
      SortedRun run = runs.get(i);
      if (isStreamed(run)) {
        InputStream stream = run.open();
        streams.add(stream);
        int size = (int) Math.min(bufferBytes, run.rawBytes() + 1);
        Native.mergerAddStream(engine.handle, stream, size, consumed[i]);
      } else {
        MemoryRun.Part part = (MemoryRun.Part) run;
        int size = part.end - part.start;
        Native.mergerAddMemory(engine.handle, part.pageHandle(), part.start, size, consumed[i]);
      }
    }
    running = true;
  }

  private static boolean isStreamed(SortedRun run) {
    return !(run instanceof MemoryRun.Part);
  }

  /** Moves to the next batch. Returns false at the end, or on giving up. */
  public boolean nextBatch() throws IOException {
    while (running) {
      long result = Native.mergerNext(engine.handle, bytes, sources);
      length = (int) Math.max(result, 0);
      count = (int) (Math.max(result, 0) >>> Integer.SIZE);
      if (result == 0 || result == OVER_BUDGET) {
        gaveUp = result == OVER_BUDGET;
        stop();
      } else if (result < 0) {
        bytes = new byte[Math.toIntExact(-result)];
      } else if (collation.isGuessed() && !batchIsOrdered()) {
        length = 0;
        restart();
      } else {
        for (int i = 0; i < count; i++) {
          consumed[sources[i]]++;
        }
        record.rewind();
        return true;
      }
    }
    return false;
  }

  /**
   * Checks the batch's neighbours, and its last key against the next key of every run. Each run is
   * in the comparator's order, so nothing smaller can then remain.
   */
  private boolean batchIsOrdered() throws IOException {
    record.rewind();
    record.advance(bytes);
    for (int i = 1; i < count; i++) {
      int start = record.keyStart();
      int size = record.keyLength();
      record.advance(bytes);
      if (sources[i] != sources[i - 1]
          && !collation.check(bytes, start, size, bytes, record.keyStart(), record.keyLength())) {
        return collation.endCheck();
      }
    }
    frontier.reset();
    Native.mergerWriteFrontier(engine.handle, frontier);
    for (int key = 0; frontier.has(key); key = frontier.next(key)) {
      collation.check(
          bytes,
          record.keyStart(),
          record.keyLength(),
          frontier.bytes(),
          frontier.start(key),
          frontier.length(key));
    }
    return collation.endCheck();
  }

  /** The batch, without an end mark. It is overwritten by the next. */
  public byte[] batch() {
    return bytes;
  }

  public int batchLength() {
    return length;
  }

  public int batchCount() {
    return count;
  }

  /** Moves {@link #record} on within the batch, or returns false at its end. */
  public boolean nextInBatch() {
    if (record.end() >= length) {
      return false;
    }
    record.advance(bytes);
    return true;
  }

  public RunRecord record() {
    return record;
  }

  public boolean gaveUp() {
    return gaveUp;
  }

  /** For each run, how many of its records have been released in batches. */
  public long[] consumed() {
    return consumed.clone();
  }

  /** Lets go of the runs. The batch stays readable unless the merge has ended. */
  public void stop() throws IOException {
    if (running || !streams.isEmpty()) {
      running = false;
      Native.mergerReset(engine.handle, KeyOrder.NONE, 0);
    }
    closeStreams();
  }

  private void closeStreams() throws IOException {
    while (!streams.isEmpty()) {
      streams.remove(streams.size() - 1).close();
    }
  }

  @Override
  public void close() throws IOException {
    running = false;
    engine.close();
    closeStreams();
  }
}
