package io.ferberite.spark.sort;

import io.ferberite.bridge.ExternalSorter;
import io.ferberite.bridge.KeyOrder;
import io.ferberite.bridge.RecordBatch;
import io.ferberite.bridge.RunBatch;
import io.ferberite.spark.FerberiteShuffleManager;
import io.ferberite.spark.compat.Internals;
import io.ferberite.spark.memory.CompressedSpill;
import io.ferberite.spark.memory.SorterMemory;
import io.ferberite.spark.memory.SpillFiles;
import io.ferberite.spark.shuffle.FetchedRecords;
import io.ferberite.spark.sql.RowEncoder;
import io.ferberite.spark.sql.RowIterator;
import io.ferberite.spark.task.ShuffleTask;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.execution.InputAdapter;
import org.apache.spark.sql.execution.SortExec;
import org.apache.spark.sql.execution.SortPrefixUtils$;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.UnsafeExternalRowSorter;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/**
 * Sorts one partition's rows. It takes them all, and sorts when it is first asked for one.
 *
 * <p>As with stock's sorter, equal keys keep their order, one row object is reused, and a row stays
 * valid until the next is taken.
 */
public final class RowSorter extends AbstractIterator<InternalRow>
    implements Consumer<InternalRow>, AutoCloseable {
  /**
   * The engine holds whole keys in native memory, and reads them from rows of up to this size. Of a
   * larger row it is given the key's columns, and for a larger key Spark's sorter takes over.
   */
  private static final int MAX_KEY_BYTES = 64 << 10;

  // Spark's sorter copies a row only once, so it takes over if the first rows are wider than this.
  // It has a radix sort for a single number, and otherwise compares.
  private static final int MAX_ROW_BYTES_AGAINST_RADIX = 192;
  private static final int MAX_ROW_BYTES_AGAINST_COMPARING = 512;

  private static final List<String> SHUFFLE_READERS =
      Arrays.asList(
          "org.apache.spark.sql.execution.adaptive.AQEShuffleReadExec",
          "org.apache.spark.sql.execution.adaptive.ShuffleQueryStageExec",
          "org.apache.spark.sql.execution.exchange.ReusedExchangeExec",
          "org.apache.spark.sql.execution.exchange.ShuffleExchangeExec");

  private final SortExec operator;
  private final ShuffleTask task;
  private final List<SortOrder> keys;
  private final List<Attribute> columns;
  private final boolean keysAreColumns;
  private final ExternalSorter sorter;
  private final SorterMemory memory;
  private final RunBatch output = new RunBatch();
  private final UnsafeRow row;
  private final long spilledBytesBefore;

  private @Nullable RecordBatch input;
  private @Nullable UnsafeProjection keyProjection;

  /** The records that the operator's child would give next, if it does nothing but read them. */
  private @Nullable FetchedRecords fetched;

  private long rowsLeft;
  private boolean mustSort = true;

  /**
   * Spark's sorter, in case it must take over. It is made when stock would make it: on the task's
   * thread, and so that the operator's own clean-up releases this partition's.
   */
  private final UnsafeExternalRowSorter stock;

  private boolean isHandedOver;
  private @Nullable Iterator<InternalRow> stockRows;

  private RowSorter(SortExec operator, ShuffleTask task) {
    this.operator = operator;
    this.task = task;
    stock = operator.createSorter();
    keys = Internals.listOf(operator, "sortOrder");
    columns = Internals.listOf(operator, "output");
    keysAreColumns = SortKeys.areColumns(keys, columns);
    row = new UnsafeRow(columns.size());
    spilledBytesBefore = task.context.taskMetrics().memoryBytesSpilled();
    ExternalSorter.Options options = new ExternalSorter.Options(KeyOrder.BYTES);
    options.rowKey = SortKeys.describe(keys, columns);
    SpillFiles files = new SpillFiles(task);
    sorter = new ExternalSorter(options, CompressedSpill.storeIn(files));
    memory = new SorterMemory(task, sorter, files, SorterMemory.Bulk.ofPages(task), () -> true);
  }

  /** {@link PlannedSort} calls this by name. */
  public static RowSorter open(SortExec operator) {
    FerberiteShuffleManager manager = (FerberiteShuffleManager) SparkEnv.get().shuffleManager();
    return new RowSorter(operator, manager.taskOfSort(TaskContext.get()));
  }

  @Override
  public void accept(InternalRow next) {
    try {
      insert((UnsafeRow) next);
    } catch (IOException failure) {
      throw Internals.rethrow(failure);
    }
  }

  private void insert(UnsafeRow next) throws IOException {
    if (isHandedOver) {
      stock.insertRow(next);
      return;
    }
    RecordBatch batch = input == null ? beginInput(next) : input;
    batch.begin();
    if (!keysAreColumns || next.getSizeInBytes() > MAX_KEY_BYTES) {
      UnsafeRow key = projectKey(next);
      if (key.getSizeInBytes() > MAX_KEY_BYTES) {
        handOver();
        stock.insertRow(next);
        return;
      }
      RowEncoder.copy(key, batch);
      batch.endKey();
    }
    RowEncoder.copy(next, batch);
    batch.end(0);
    rowsLeft++;
    if (rowsLeft == batch.count() && batch.isFull() && sparkIsQuicker(batch)) {
      handOver();
    } else if (memory.isDue(batch)) {
      memory.insertIfDue(batch);
      insertFetched(batch);
    }
  }

  private RecordBatch beginInput(UnsafeRow first) {
    fetched = keysAreColumns && readsAShuffle(operator.child()) ? RowIterator.after(first) : null;
    input = new RecordBatch();
    return input;
  }

  private static boolean readsAShuffle(SparkPlan plan) {
    return plan instanceof InputAdapter
        ? readsAShuffle(((InputAdapter) plan).child())
        : SHUFFLE_READERS.contains(plan.getClass().getName());
  }

  /** Takes rows by the thousand, before Spark's iterators would pass them on one by one. */
  private void insertFetched(RecordBatch batch) throws IOException {
    while (fetched != null && fetched.hasNext() && fetched.hasOnlyRecordsUpTo(MAX_KEY_BYTES)) {
      rowsLeft -= batch.count();
      fetched.moveTo(batch, memory.maxBatchCount());
      rowsLeft += batch.count();
      memory.insertIfDue(batch);
    }
  }

  private boolean sparkIsQuicker(RecordBatch first) {
    boolean byRadix =
        keys.size() == 1 && SortPrefixUtils$.MODULE$.canSortFullyWithPrefix(keys.get(0));
    return first.payloadBytes() / first.count()
        > (byRadix ? MAX_ROW_BYTES_AGAINST_RADIX : MAX_ROW_BYTES_AGAINST_COMPARING);
  }

  private UnsafeRow projectKey(UnsafeRow next) {
    if (keyProjection == null) {
      keyProjection =
          SqlInternals.projection(
              keys.stream().map(SortOrder::child).collect(Collectors.toList()), columns);
    }
    return keyProjection.apply(next);
  }

  /** Moves the rows so far to Spark's sorter. */
  private void handOver() throws IOException {
    endInput();
    while (rowsLeft > 0) {
      stock.insertRow(read());
    }
    memory.close();
    isHandedOver = true;
  }

  private void endInput() throws IOException {
    if (input != null) {
      input.drainTo(memory::insert);
      input = null;
    }
    memory.run(() -> sorter.startReading(false));
  }

  private void sort() throws IOException {
    mustSort = false;
    long start = System.nanoTime() - memory.insertNanos();
    long peakBytes;
    if (!isHandedOver) {
      stock.cleanupResources();
      endInput();
      peakBytes = memory.peakBytes();
      if (rowsLeft == 0) {
        memory.close();
      }
    } else {
      stockRows = stock.sort();
      peakBytes = stock.getPeakMemoryUsage();
      task.context.taskMetrics().incPeakExecutionMemory(peakBytes);
    }
    long nanos = System.nanoTime() - start;
    operator.longMetric("sortTime").add(TimeUnit.NANOSECONDS.toMillis(nanos));
    operator.longMetric("peakMemory").add(peakBytes);
    operator
        .longMetric("spillSize")
        .add(task.context.taskMetrics().memoryBytesSpilled() - spilledBytesBefore);
  }

  @Override
  public boolean hasNext() {
    if (mustSort) {
      try {
        sort();
      } catch (IOException failure) {
        throw Internals.rethrow(failure);
      }
    }
    return stockRows == null ? rowsLeft > 0 : stockRows.hasNext();
  }

  @Override
  public InternalRow next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    try {
      return stockRows == null ? read() : stockRows.next();
    } catch (IOException failure) {
      throw Internals.rethrow(failure);
    }
  }

  private UnsafeRow read() throws IOException {
    if (!output.next()) {
      readBatch();
    }
    rowsLeft--;
    row.pointTo(
        output.bytes(),
        Platform.BYTE_ARRAY_OFFSET + (long) output.valueStart(),
        output.valueLength());
    return row;
  }

  private void readBatch() throws IOException {
    task.context.killTaskIfInterrupted();
    memory.keepToShare();
    synchronized (memory) {
      if (memory.isClosed()) {
        throw ShuffleTask.readAfterEnd();
      } else if (!memory.run(() -> sorter.read(output)) || !output.next()) {
        throw new IllegalStateException("Ferberite: a sort has lost " + rowsLeft + " rows");
      } else if (output.count() == rowsLeft) {
        memory.close();
      }
    }
  }

  /** Drops the rows that are left. The one that was taken last stays valid. */
  @Override
  public void close() {
    mustSort = false;
    rowsLeft = 0;
    memory.close();
  }
}
