package io.ferberite.bridge;

import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Turns records into sorted runs in native memory, for a {@link Merger} to merge.
 *
 * <p>Equal keys keep their input order, and so do the runs. Each run is in the order of the user's
 * comparator, whether or not a guess of it holds, unless {@link #leaveRunsUnsortedWithoutOrder}.
 */
public final class KeySorter implements Closeable {
  private static final long RUN_IS_FULL = -1;
  private static final int MIN_RUN_BYTES = 256 << 10;

  /** Sorting jumps all over a run, so it should stay in the processor's cache. */
  private static final int MAX_RUN_BYTES = 16 << 20;

  private static final int MAX_PAGE_BYTES = 2 << 20;

  private final NativeObject buffer;
  private final Collation collation;
  private final int partitionCount;
  private final Runnable progress;
  private final List<MemoryRun> runs = new ArrayList<>();
  private final List<int[]> partitionEnds = new ArrayList<>();

  private KeyList keys = new KeyList();
  private long sealedBytes;
  private long bufferedBytes;
  private int bufferedCount;
  private long sortedByComparator;
  private boolean sortsByComparator = true;

  /** The memory that it can expect decides how large its runs are. */
  public KeySorter(Collation collation, int partitionCount, long memoryBytes, Runnable progress) {
    this.collation = collation;
    this.partitionCount = partitionCount;
    this.progress = progress;
    int runBytes = (int) Math.max(MIN_RUN_BYTES, Math.min(MAX_RUN_BYTES, memoryBytes / 8));
    int pageBytes = Math.min(MAX_PAGE_BYTES, Integer.highestOneBit(runBytes / 2));
    buffer = new NativeObject(() -> Native.sorterOpen(partitionCount, runBytes, pageBytes));
  }

  /** For a host that sorts everything itself once no guess is left. */
  public void leaveRunsUnsortedWithoutOrder() {
    sortsByComparator = false;
  }

  /** Adds the batch and returns 0, or returns by how many bytes the limit is too low. */
  public long insert(RecordBatch batch, long limitBytes) throws IOException {
    // Sealing copies the records, so there must be room for them twice.
    long bufferLimit = limitBytes - sealedBytes - bufferedBytes - batch.length;
    long shortBytes = Native.sorterUsedBytes(buffer.handle) - bufferLimit;
    if (shortBytes <= 0) {
      shortBytes =
          Native.sorterInsert(
              buffer.handle, batch.bytes, batch.length, batch.partitions, batch.count, bufferLimit);
    }
    if (shortBytes == RUN_IS_FULL) {
      seal();
      return insert(batch, limitBytes);
    }
    if (shortBytes == 0) {
      bufferedBytes += batch.length;
      bufferedCount += batch.count;
    }
    return shortBytes;
  }

  public boolean isEmpty() {
    return bufferedCount == 0 && runs.isEmpty();
  }

  /** About how much the records take as runs. */
  public long sizeBytes() {
    return sealedBytes + bufferedBytes;
  }

  /** How many records the comparator had to sort by itself. */
  public long sortedByComparator() {
    return sortedByComparator;
  }

  /** The runs of one partition, from the oldest. They last until {@link #clear}. */
  public List<SortedRun> runs(int partition) throws IOException {
    seal();
    List<SortedRun> parts = new ArrayList<>();
    for (int i = 0; i < runs.size(); i++) {
      int[] ends = partitionEnds.get(i);
      int start = partition == 0 ? 0 : ends[partition - 1];
      if (start < ends[partition]) {
        parts.add(runs.get(i).new Part(start, ends[partition]));
      }
    }
    return parts;
  }

  /** The first run that was sealed, if there is only one partition. */
  public @Nullable SortedRun oldestRun() {
    return runs.isEmpty() ? null : runs.get(0).new Part(0, partitionEnds.get(0)[0]);
  }

  public void dropOldestRun() {
    runs.remove(0).close();
    sealedBytes -= partitionEnds.remove(0)[0];
  }

  private void seal() throws IOException {
    if (bufferedCount == 0) {
      return;
    }
    sort();
    int[] ends = new int[partitionCount];
    runs.add(new MemoryRun(() -> Native.sorterSeal(buffer.handle, ends)));
    partitionEnds.add(ends);
    sealedBytes += ends[partitionCount - 1];
    bufferedBytes = 0;
    bufferedCount = 0;
    progress.run();
  }

  private void sort() throws IOException {
    for (KeyOrder order; (order = collation.order()) != null; ) {
      Native.sorterSort(buffer.handle, order);
      if (!collation.isGuessed() || copyKeys().isOrdered(collation)) {
        return;
      }
    }
    Native.sorterSort(buffer.handle, KeyOrder.NONE);
    if (sortsByComparator) {
      Native.sorterPermute(
          buffer.handle, copyKeys().sort(bufferedCount, collation.comparator(), progress));
      sortedByComparator += bufferedCount;
    }
  }

  private KeyList copyKeys() throws IOException {
    keys.reset();
    Native.sorterWriteKeys(buffer.handle, keys);
    return keys;
  }

  /** Frees the sealed runs. */
  public void clear() {
    runs.forEach(MemoryRun::close);
    runs.clear();
    partitionEnds.clear();
    sealedBytes = 0;
  }

  /** Frees the pages that were kept for the next run. */
  public void releaseBuffer() throws IOException {
    seal();
    Native.sorterRelease(buffer.handle);
    keys = new KeyList();
  }

  @Override
  public void close() {
    clear();
    buffer.close();
  }
}
