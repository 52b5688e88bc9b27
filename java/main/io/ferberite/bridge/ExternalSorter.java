package io.ferberite.bridge;

import java.io.IOException;
import java.util.concurrent.Executor;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Sorts any number of records by partition and key. Equal keys keep their input order.
 *
 * <p>A sorter of one partition can write its own spills, and be {@linkplain #read read}. Otherwise
 * the host takes its merges, writes files through its combiner and codec, and adds those as runs.
 * The comparator is only called on the thread that calls the sorter or one of its merges.
 */
public final class ExternalSorter extends Sorter {
  /** The engine reads these fields by name. */
  public static final class Options {
    public int partitionCount = 1;

    /** Which pairs of an RDD it takes, as {@code src/order/pattern.rs} describes. */
    public int @Nullable [] pattern;

    /** For SQL rows, how the engine makes their keys. {@code src/external/rows.rs} has more. */
    public int @Nullable [] rowKey;

    /** What a guess of the order starts from, as {@link KeyHints#toArray} gives it. */
    public int @Nullable [] hints;

    /** For a host that takes the merges: what it has set aside for the buffers of each. */
    public long hostMergeBytes;

    /** Whether keys that a comparator finds equal keep their order even if their bytes differ. */
    public boolean keepsTies;

    final KeyOrder order;
    final @Nullable Judge judge;
    @Nullable LongConsumer helper;

    public Options(KeyOrder order) {
      this.order = order;
      judge = null;
    }

    /** Has the engine guess the comparator's order. {@code progress} runs now and then. */
    public Options(KeyComparator comparator, Runnable progress) {
      order = KeyOrder.NONE;
      judge = new Judge(comparator, progress);
    }

    public boolean isGuessed() {
      return judge != null;
    }

    /** Lets the engine sort and merge ahead on other threads, where it calls only streams. */
    public void setHelper(Executor threads) {
      helper = job -> threads.execute(() -> Native.runJob(job));
    }
  }

  public ExternalSorter(Options options, SpillStore spills) {
    super(() -> Native.externalOpen(options, spills), spills);
  }

  /** Whether a key fits the pattern, which later keys must then have in common with it. */
  public boolean acceptsKey(byte[] bytes, int start, int length) {
    return Native.externalAcceptsKey(handle, bytes, start, length);
  }

  /** Whether it has an order to sort by, or the comparator has ruled out every guess. */
  public boolean hasOrder() {
    return Native.externalHasOrder(handle);
  }

  /** How many records the comparator had to sort by itself. */
  public long sortedByComparator() {
    return Native.externalSortedByComparator(handle);
  }

  /** Has the records given run after run, for the host to sort. It comes before reading. */
  public void abandonOrder() {
    Native.externalAbandonOrder(handle);
  }

  /**
   * Ends the input, and with it the calls of the comparator. Returns false if no guess holds, and
   * the records will come run after run.
   */
  public boolean startReading(boolean marksGroups) throws IOException {
    return Native.externalStartReading(handle, marksGroups);
  }

  /** Puts the next records in the batch, or returns false at the end. */
  public boolean read(RunBatch batch) throws IOException {
    return Native.externalRead(handle, batch);
  }

  /**
   * Takes over a sorted file: the result of the last pass, or else the newest run.
   *
   * @param rawBytes for each partition, the size of its records and its end mark, or 0 if it has
   *     neither
   */
  public void addFile(Spill file, long... rawBytes) {
    Native.externalAddFile(handle, file, rawBytes);
  }

  /** Takes over a full page as the newest run, of one partition. */
  public void addPage(MemoryRun page) {
    Native.externalAddPage(handle, page.handle);
    page.close();
  }

  /** Hands out the merge of all records that are not on disk. */
  public Merge takeMemory() throws IOException {
    return new Merge(Native.externalTakeMemory(handle));
  }

  /** Hands out the next merge of files that is needed to leave no more than {@code fanIn}. */
  public @Nullable Merge takePass(int fanIn) {
    long merge = Native.externalTakePass(handle, fanIn);
    return merge == 0 ? null : new Merge(merge);
  }

  public Merge takeAll() throws IOException {
    return new Merge(Native.externalTakeAll(handle));
  }
}
