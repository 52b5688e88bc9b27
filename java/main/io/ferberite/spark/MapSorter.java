package io.ferberite.spark;

import io.ferberite.bridge.PartitionSink;
import io.ferberite.bridge.PartitionWriter;
import io.ferberite.bridge.RecordBatch;
import java.io.IOException;

/** A map task's records, sorted by partition in the engine. */
final class MapSorter extends NativeConsumer {
  /** With many partitions a run grows, so that its blocks stay large enough to pack well. */
  private static final long RUN_BYTES_PER_PARTITION = 16 << 10;

  private static final int MAX_RUN_BYTES = 256 << 20;
  private static final int MIN_PAGE_BYTES = 64 << 10;

  /** The window of stock's zstd stream. */
  private static final int ZSTD_BLOCK_BYTES = 512 << 10;

  private final PartitionWriter writer;
  private boolean finishing;

  MapSorter(ShuffleTask task, PartitionWriter.Options options) {
    super(task);
    options.setCodec(task.settings.codec());
    options.zstdLevel = (int) task.settings.number(Settings.SPARK.IO_COMPRESSION_ZSTD_LEVEL());
    // A third of the share, since encoding a run sets as much aside again.
    long wanted = Math.max(options.runBytes, options.partitionCount * RUN_BYTES_PER_PARTITION);
    long affordable = Math.min(MAX_RUN_BYTES, task.memory.taskShareBytes() / 3);
    options.runBytes = (int) Math.max(4 * MIN_PAGE_BYTES, Math.min(wanted, affordable));
    options.pageBytes = Math.min(options.pageBytes, Integer.highestOneBit(options.runBytes / 4));
    if (task.settings.codec() == PartitionWriter.Codec.ZSTD) {
      // The encoder needs eight times a block for itself.
      options.blockBytes =
          (int) Math.max(options.blockBytes, Math.min(ZSTD_BLOCK_BYTES, affordable / 12));
    }
    writer = new PartitionWriter(options, spills);
    open(writer.usedBytes());
  }

  /** Writes every record to the sink. Requests to spill are declined from now on. */
  void finish(PartitionSink sink) throws IOException {
    synchronized (this) {
      finishing = true;
    }
    writer.finish(sink);
  }

  @Override
  long tryInsert(RecordBatch batch, long limitBytes) {
    return writer.insert(batch, limitBytes);
  }

  @Override
  void insertOversized(RecordBatch batch) throws IOException {
    writer.spillRecord(batch);
  }

  @Override
  void spillRecords() throws IOException {
    writer.spill();
  }

  @Override
  boolean releasePages() throws IOException {
    if (!finishing) {
      writer.release();
    }
    return !finishing;
  }

  @Override
  void closeNative() {
    writer.close();
  }
}
