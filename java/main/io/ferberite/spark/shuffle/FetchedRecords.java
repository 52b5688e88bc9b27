package io.ferberite.spark.shuffle;

import static io.ferberite.bridge.RecordBatch.HEADER_BYTES;

import io.ferberite.bridge.BlockDecoder;
import io.ferberite.bridge.RecordBatch;
import io.ferberite.spark.compat.Internals;
import io.ferberite.spark.task.ShuffleTask;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Objects;
import org.apache.spark.network.util.JavaUtils;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.storage.BlockId;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;
import scala.collection.Iterator;

/**
 * A cursor over the records of all fetched blocks.
 *
 * <p>A record's bytes stay in place until the next {@link #advance}. They are on the heap, so an
 * operator that reads them late from another thread cannot crash the JVM.
 */
@SuppressWarnings("ByteBufferBackingArray") // Each buffer wraps a whole array.
public final class FetchedRecords {
  private static final int BUFFER_BYTES = 32 << 10;
  private static final int MAX_KEPT_BYTES = 4 << 20;

  private final ShuffleTask task;
  private final ShuffleReadMetricsReporter metrics;
  private final BlockDecoder decoder = new BlockDecoder();
  private final Iterator<Tuple2<BlockId, InputStream>> blocks;
  private @Nullable InputStream block;

  // Looking ahead fills the spare buffer, since the current record may lie in the other.
  private ByteBuffer buffer = allocate(BUFFER_BYTES);
  private ByteBuffer spare = allocate(0);
  private boolean bufferIsLent;
  private int position;
  private int limit;

  private int keyStart;
  private int valueStart;
  private long unreportedCount;

  /** Asked for between reads, since the task may end while another thread is in one. */
  private volatile long decoderBytes;

  private int readCount;
  private boolean finished;

  /** Whether the task has ended while records were still to be fetched or decoded. */
  private volatile boolean cutShort;

  private Runnable cancelCleanUp = () -> {};

  FetchedRecords(Fetch fetch, ShuffleTask task, ShuffleReadMetricsReporter metrics) {
    this.task = task;
    this.metrics = metrics;
    try {
      blocks = fetch.start(task, metrics, decoder);
    } catch (Throwable failure) {
      decoder.close();
      throw failure;
    }
    // After the fetcher's own clean-up, so that it runs before that.
    cancelCleanUp = task.atEnd(this::endWithTask);
  }

  public boolean hasNext() {
    task.context.killTaskIfInterrupted();
    return hasAdjacent() || refill();
  }

  /** Whether the next record directly follows the current one in its array. */
  public boolean hasAdjacent() {
    return limit - position >= nextLength();
  }

  /** Whether {@link #moveTo} would move only records of at most that size. */
  public boolean hasOnlyRecordsUpTo(int bytes) {
    return hasAdjacent() && limit - position <= bytes;
  }

  /** Moves to the record that {@link #hasNext} has found. */
  public void advance() {
    move();
    unreportedCount++;
  }

  /**
   * Moves the record that {@link #hasNext} has found, and some that follow it, to a batch that is
   * not full. That then has at most {@code maxCount}, unless it had as many before.
   */
  public void moveTo(RecordBatch batch, long maxCount) {
    advance();
    int start = keyStart - HEADER_BYTES;
    int count = 1;
    long room = maxCount - batch.count();
    for (; count < room && position - start < RecordBatch.FULL_BYTES && hasAdjacent(); count++) {
      advance();
    }
    batch.addRecords(array(), start, keyStart - HEADER_BYTES, position, count);
  }

  /** Steps back over a record that has just been moved. Several may be put back, in any order. */
  public void putBack(int bodyLength) {
    position -= HEADER_BYTES + bodyLength;
    unreportedCount--;
  }

  /** Moves to a record that only goes on with a field of the current one. */
  public boolean advanceToPiece() {
    boolean found = hasNext();
    if (found) {
      move();
    }
    return found;
  }

  private void move() {
    if (!hasAdjacent()) {
      readLargeRecord();
    }
    keyStart = position + HEADER_BYTES;
    valueStart = keyStart + buffer.getInt(position);
    position = valueStart + buffer.getInt(position + Integer.BYTES);
    bufferIsLent = true;
  }

  // These describe the current record, until hasNext is called.

  public byte[] array() {
    return buffer.array();
  }

  public int keyStart() {
    return keyStart;
  }

  public int valueStart() {
    return valueStart;
  }

  public int end() {
    return position;
  }

  /** The bytes that the next record needs, as far as is known. */
  private long nextLength() {
    if (limit - position < HEADER_BYTES) {
      return HEADER_BYTES;
    }
    long lengths = buffer.getLong(position);
    return HEADER_BYTES + (lengths & 0xffff_ffffL) + (lengths >>> 32);
  }

  /** Brings the next record to hand, or only its start if it is larger than the buffer. */
  private boolean refill() {
    requireTask();
    if (finished) {
      return false;
    }
    report();
    moveRestToFront();
    try {
      while (limit < Math.min(nextLength(), buffer.capacity())) {
        if (block == null && !blocks.hasNext()) {
          requireTask();
          finish();
          // A task may keep thousands of readers.
          buffer = allocate(0);
          spare = buffer;
          return false;
        }
        readMore(block == null ? blocks.next()._2() : block);
      }
      return true;
    } catch (IOException failure) {
      throw Internals.rethrow(failure);
    }
  }

  private void moveRestToFront() {
    ByteBuffer source = buffer;
    if (bufferIsLent) {
      int capacity = Math.max(BUFFER_BYTES, limit - position);
      // One that a large record has stretched is not kept.
      boolean reusable = capacity <= spare.capacity() && spare.capacity() <= MAX_KEPT_BYTES;
      buffer = reusable ? spare : allocate(capacity);
      spare = source;
      bufferIsLent = false;
    }
    limit -= position;
    System.arraycopy(source.array(), position, buffer.array(), 0, limit);
    position = 0;
  }

  /** Only now is the last record no longer needed, so that its buffer can take this one. */
  private void readLargeRecord() {
    try {
      long needed = nextLength();
      if (needed > Integer.MAX_VALUE - 16) {
        throw new IOException("Ferberite: a record of " + needed + " bytes is over the limit");
      }
      ByteBuffer start = buffer;
      buffer = spare.capacity() >= needed ? spare : allocate((int) needed);
      spare = start;
      System.arraycopy(start.array(), 0, buffer.array(), 0, limit);
      while (limit < needed) {
        requireTask();
        readMore(Objects.requireNonNull(block));
      }
    } catch (IOException failure) {
      throw Internals.rethrow(failure);
    }
  }

  private void readMore(InputStream stream) throws IOException {
    block = stream;
    task.memory.decoders.use(task.context.taskAttemptId(), decoder);
    int read = stream.read(buffer.array(), limit, buffer.capacity() - limit);
    requireTask();
    if (read >= 0) {
      limit += read;
      if (Integer.bitCount(++readCount) == 1) {
        // Its buffers soon stop growing, so they are measured ever more rarely.
        decoderBytes = decoder.usedBytes();
      }
    } else if (limit > 0) {
      throw new IOException("Ferberite: a shuffle block ends inside a record");
    } else {
      block = null;
      stream.close();
    }
  }

  private void report() {
    metrics.incRecordsRead(unreportedCount);
    unreportedCount = 0;
  }

  private void requireTask() {
    if (cutShort) {
      throw ShuffleTask.readAfterEnd();
    }
  }

  /** The records at hand can still be read afterwards, and they may be all that is left. */
  private void endWithTask() {
    // First, since a read on another thread must not go on without the byte that is taken here.
    cutShort = true;
    try {
      cutShort = !task.hasSucceeded() || blocks.hasNext() || (block != null && block.read() >= 0);
    } catch (Exception ofRecordsThatNobodyAskedFor) {
      // A late read will fail.
    } finally {
      finish();
    }
  }

  private void finish() {
    if (!finished) {
      finished = true;
      cancelCleanUp.run();
      task.addPeak(decoderBytes);
      task.memory.decoders.close(task.context.taskAttemptId(), decoder);
      JavaUtils.closeQuietly(block);
      report();
      task.context.taskMetrics().mergeShuffleReadMetrics();
    }
  }

  private static ByteBuffer allocate(int capacity) {
    return wrap(new byte[capacity]);
  }

  private static ByteBuffer wrap(byte[] bytes) {
    return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
  }
}
