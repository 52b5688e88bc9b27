package io.ferberite.spark;

import static io.ferberite.bridge.RecordBatch.HEADER_BYTES;

import io.ferberite.bridge.BlockDecoder;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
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
final class FetchedRecords {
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
  private Runnable cancelCleanUp = () -> {};

  FetchedRecords(Fetch fetch, ShuffleTask task, ShuffleReadMetricsReporter metrics) {
    this.task = task;
    this.metrics = metrics;
    cancelCleanUp = task.atEnd(this::finish);
    blocks = fetch.start(task, metrics, decoder);
  }

  boolean hasNext() {
    task.context.killTaskIfInterrupted();
    return hasAdjacent() || refill();
  }

  /** Whether the next record directly follows the current one in its array. */
  boolean hasAdjacent() {
    return limit - position >= nextLength();
  }

  /** Moves to the record that {@link #hasNext} has found. */
  void advance() {
    keyStart = position + HEADER_BYTES;
    valueStart = keyStart + buffer.getInt(position);
    position = valueStart + buffer.getInt(position + Integer.BYTES);
    bufferIsLent = true;
    unreportedCount++;
  }

  // These describe the current record, until hasNext is called.

  byte[] array() {
    return buffer.array();
  }

  int keyStart() {
    return keyStart;
  }

  int valueStart() {
    return valueStart;
  }

  int end() {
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

  private boolean refill() {
    if (finished) {
      return false;
    }
    report();
    moveRestToFront();
    try {
      while (limit < nextLength()) {
        if (block == null && !blocks.hasNext()) {
          finish();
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

  private void readMore(InputStream stream) throws IOException {
    block = stream;
    if (limit == buffer.capacity()) {
      // It grows only as bytes arrive, so a false length cannot cause a huge allocation.
      long needed = nextLength();
      if (needed > Integer.MAX_VALUE - 16) {
        throw new IOException("Ferberite: a record of " + needed + " bytes is over the limit");
      }
      buffer = wrap(Arrays.copyOf(buffer.array(), (int) Math.min(needed, limit * 4L)));
    }
    int read = stream.read(buffer.array(), limit, buffer.capacity() - limit);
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

  private void finish() {
    if (!finished) {
      finished = true;
      cancelCleanUp.run();
      task.addPeak(decoderBytes);
      decoder.close();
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
