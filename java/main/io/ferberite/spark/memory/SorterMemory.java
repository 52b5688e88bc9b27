package io.ferberite.spark.memory;

import io.ferberite.bridge.RecordBatch;
import io.ferberite.bridge.Sorter;
import io.ferberite.spark.task.Settings;
import io.ferberite.spark.task.ShuffleTask;
import java.io.Closeable;
import java.io.IOException;
import java.util.Map;
import java.util.function.BooleanSupplier;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.MemoryMode;

/**
 * Finds room for a sorter's records: in its task's share of native memory, then in what Spark
 * grants, and then on disk.
 *
 * <p>Spark calls {@link #spill} under its own monitor, from any thread and from inside a request.
 * So the sorter is only used under this object's monitor, and requests are made outside it.
 */
public final class SorterMemory extends MemoryConsumer implements Closeable {
  /** Where stock's counterpart holds its records, and so what we may ask Spark for. */
  public enum Bulk {
    HEAP,
    /** The grant raises the sorter's limit. */
    OFF_HEAP,
    /** A request would make the task active, might wait, and might spill another operator. */
    DISK;

    /** Where Spark's own pages of serialized records are. */
    public static Bulk ofPages(ShuffleTask task) {
      MemoryMode mode = task.context.taskMemoryManager().getTungstenMemoryMode();
      return mode == MemoryMode.OFF_HEAP ? OFF_HEAP : HEAP;
    }
  }

  /** Enough for one batch, its pointers and a merge. It is never refused. */
  private static final long FLOOR_BYTES = 1 << 20;

  private final ShuffleTask task;
  private final Sorter sorter;
  private final SpillFiles files;
  private final Bulk bulk;
  private final BooleanSupplier maySpillNow;
  private final ExecutorMemory.Account account;
  private final long floorBytes;
  private final long forcedSpillRecords;
  private final long forcedSpillBytes;
  private final Runnable cancelCleanUp;

  private volatile long grantedBytes;
  private long limitBytes;
  private long peakNativeBytes;
  private long peakBytes;
  private long insertNanos;

  // Since the last spill.
  private long recordCount;
  private long recordBytes;

  private boolean hasInserted;
  private boolean mayAsk;
  private boolean isInSerializer;
  private boolean wasInSerializer;
  private boolean closed;

  /** Takes over the sorter and its files, and frees them when the task ends if not before. */
  public SorterMemory(
      ShuffleTask task, Sorter sorter, SpillFiles files, Bulk bulk, BooleanSupplier maySpillNow) {
    super(
        task.context.taskMemoryManager(),
        task.context.taskMemoryManager().pageSizeBytes(),
        bulk == Bulk.OFF_HEAP ? MemoryMode.OFF_HEAP : MemoryMode.ON_HEAP);
    this.task = task;
    this.sorter = sorter;
    this.files = files;
    this.bulk = bulk;
    this.maySpillNow = maySpillNow;
    mayAsk = bulk != Bulk.DISK;
    floorBytes = sorter.nativeBytes() + FLOOR_BYTES;
    forcedSpillRecords =
        task.settings.number(Settings.SPARK.SHUFFLE_SPILL_NUM_ELEMENTS_FORCE_SPILL_THRESHOLD());
    forcedSpillBytes = task.settings.forcedSpillBytes();
    account = task.memory.open(task.context.taskAttemptId(), this);
    cancelCleanUp = task.atEnd(this::close);
  }

  /** From now on, what does not fit the task's share is staged on disk. */
  public void stopAsking() {
    mayAsk = false;
  }

  /** How many records the next batch may have, so that a forced spill comes on time. */
  public long maxBatchCount() {
    return Math.min(RecordBatch.FULL_COUNT, forcedSpillRecords - recordCount);
  }

  public boolean isDue(RecordBatch batch) {
    return batch.isFull() || batch.count() >= maxBatchCount();
  }

  /** Inserts and empties the batch if it is full, or if it reaches a forced spill. */
  public void insertIfDue(RecordBatch batch) throws IOException {
    if (isDue(batch)) {
      batch.drainTo(this::insert);
    }
    if (wasInSerializer) {
      wasInSerializer = false;
      leaveRoomForSerializer();
    }
  }

  /**
   * The same from inside the user's serializer. A request could make another operator spill, and so
   * call that serializer again.
   */
  public void insertIfDueInSerializer(RecordBatch batch) throws IOException {
    if (isDue(batch)) {
      wasInSerializer = true;
      isInSerializer = true;
      batch.drainTo(this::insert);
      isInSerializer = false;
    }
  }

  private void leaveRoomForSerializer() throws IOException {
    long movableBytes;
    synchronized (this) {
      movableBytes = sorter.movableBytes();
    }
    if (movableBytes > (limitBytes - sorterScratchBytes()) / 4) {
      moveOut(movableBytes);
    }
  }

  private long sorterScratchBytes() {
    return floorBytes - FLOOR_BYTES;
  }

  /** Returns how many of the records fit the sorter's pattern, and have been taken. */
  public int insert(RecordBatch batch) throws IOException {
    task.context.killTaskIfInterrupted();
    if (!hasInserted && !isInSerializer) {
      hasInserted = true;
      for (Map.Entry<SorterMemory, Long> other : account.othersToShrink().entrySet()) {
        other.getKey().shrinkTo(other.getValue());
      }
    }
    while (true) {
      long movableBytes;
      synchronized (this) {
        updateLimit();
        long start = System.nanoTime();
        int taken = sorter.insert(batch);
        insertNanos += System.nanoTime() - start;
        settle();
        if (taken != Sorter.NO_ROOM) {
          return count(taken, batch);
        }
        movableBytes = sorter.movableBytes();
      }
      if (movableBytes == 0) {
        return insertAlone(batch);
      } else if (movableBytes == Sorter.NO_ROOM || !moveOut(movableBytes)) {
        spillRecords(mayAsk);
      }
    }
  }

  private int insertAlone(RecordBatch batch) throws IOException {
    // Blocks add a little to a record that does not compress.
    boolean inHeap = bulk == Bulk.HEAP && acquire(batch.length() + batch.length() / 128L);
    synchronized (this) {
      if (!inHeap) {
        spillRecords(mayAsk);
      }
      int taken = sorter.insertAlone(batch, inHeap);
      settle();
      return count(taken, batch);
    }
  }

  private int count(int taken, RecordBatch batch) throws IOException {
    recordCount += taken;
    recordBytes += batch.length();
    if (recordCount >= forcedSpillRecords || recordBytes >= forcedSpillBytes) {
      spillRecords(true);
    }
    return taken;
  }

  /** A call of the sorter that takes no records, and may need the memory of a merge. */
  public interface Step {
    boolean run() throws IOException;
  }

  public synchronized boolean run(Step step) throws IOException {
    updateLimit();
    boolean result = step.run();
    settle();
    return result;
  }

  /** Gives native memory back if other tasks have started since the sorter took it. */
  public void keepToShare() throws IOException {
    long targetBytes;
    synchronized (this) {
      if (closed || sorter.nativeBytes() <= limitBytes || sorter.movableBytes() == 0) {
        return;
      }
      // A quarter is left for the merge. Whatever that takes, some records must go: trimming
      // restarts the merge, which is too dear to do for each batch.
      sorter.trim();
      targetBytes =
          Math.min(
              (limitBytes - offHeapBytes()) / 4 * 3, sorter.nativeBytes() - offHeapBytes() - 1);
    }
    shrinkTo(targetBytes);
  }

  private void shrinkTo(long targetBytes) throws IOException {
    while (true) {
      long movableBytes;
      long excessBytes;
      synchronized (this) {
        if (closed || !maySpillNow.getAsBoolean()) {
          return;
        }
        sorter.trim();
        settle();
        movableBytes = sorter.movableBytes();
        excessBytes = sorter.nativeBytes() - offHeapBytes() - targetBytes;
        if (movableBytes == 0 || excessBytes <= 0) {
          return;
        }
      }
      if (movableBytes == Sorter.NO_ROOM
          || !moveOut(bulk == Bulk.OFF_HEAP ? excessBytes : movableBytes)) {
        spillRecords(mayAsk);
      }
    }
  }

  /** Finds that many bytes of records a place in Spark's memory, or returns false. */
  private boolean moveOut(long bytes) throws IOException {
    boolean granted = acquire(bulk == Bulk.OFF_HEAP ? Math.max(bytes, FLOOR_BYTES) : bytes);
    synchronized (this) {
      // During the request, the sorter may have spilled, or been read to its end.
      if (closed) {
        return granted;
      } else if (granted && bulk == Bulk.HEAP && sorter.movableBytes() == bytes) {
        long start = System.nanoTime();
        sorter.moveToHeap();
        insertNanos += System.nanoTime() - start;
      }
      settle();
    }
    return granted;
  }

  private boolean acquire(long bytes) {
    if (!mayAsk || isInSerializer) {
      return false;
    }
    long granted = taskMemoryManager.acquireExecutionMemory(bytes, this);
    synchronized (this) {
      grantedBytes += granted;
      if (closed) {
        release(grantedBytes);
      }
    }
    return granted == bytes;
  }

  /** Stock calls it no spill if its counterpart would have put the records on disk anyway. */
  private synchronized void spillRecords(boolean isSpill) throws IOException {
    if (closed) {
      return;
    }
    files.countAsSpills(isSpill);
    sorter.spill();
    task.context.taskMetrics().incMemoryBytesSpilled(isSpill ? recordBytes : 0);
    recordCount = 0;
    recordBytes = 0;
    if (grantedBytes > 0 && bulk == Bulk.OFF_HEAP) {
      sorter.trim();
      release(grantedBytes);
    }
    settle();
  }

  @Override
  public synchronized long spill(long size, MemoryConsumer trigger) throws IOException {
    long before = grantedBytes;
    if (before > 0 && !closed && maySpillNow.getAsBoolean()) {
      spillRecords(true);
      sorter.trim();
      settle();
    }
    return before - grantedBytes;
  }

  @Override
  public long getUsed() {
    return grantedBytes;
  }

  private long offHeapBytes() {
    return bulk == Bulk.OFF_HEAP ? grantedBytes : 0;
  }

  /** What the sorter holds of the executor's native memory. */
  private long sharedBytes() {
    return Math.max(0, sorter.nativeBytes() - offHeapBytes());
  }

  private void updateLimit() {
    limitBytes = account.reserve(floorBytes) + offHeapBytes();
    sorter.setLimit(limitBytes);
  }

  /** Tells the executor what the sorter now holds, and gives Spark back what it does not. */
  private void settle() {
    long sharedBytes = sharedBytes();
    account.set(sharedBytes);
    if (bulk == Bulk.HEAP) {
      release(grantedBytes - sorter.heapBytes());
    }
    peakNativeBytes = Math.max(peakNativeBytes, sharedBytes + offHeapBytes());
    peakBytes = Math.max(peakBytes, sharedBytes + grantedBytes);
  }

  private synchronized void release(long bytes) {
    if (bytes > 0) {
      grantedBytes -= bytes;
      taskMemoryManager.releaseExecutionMemory(bytes, this);
    }
  }

  /** The most that the sorter has held, of native memory and of Spark's. */
  public synchronized long peakBytes() {
    return peakBytes;
  }

  /** How long it has taken to add records and sort them, without its spills. */
  public synchronized long insertNanos() {
    return insertNanos;
  }

  public synchronized boolean isClosed() {
    return closed;
  }

  @Override
  public synchronized void close() {
    if (!closed) {
      closed = true;
      cancelCleanUp.run();
      sorter.close();
      release(grantedBytes);
      account.close();
      task.context.taskMetrics().incPeakExecutionMemory(peakBytes);
      task.addPeak(peakNativeBytes);
      files.deleteAll();
    }
  }
}
