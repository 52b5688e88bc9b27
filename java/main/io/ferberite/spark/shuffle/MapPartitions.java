package io.ferberite.spark.shuffle;

import io.ferberite.bridge.PartitionSink;
import io.ferberite.bridge.PartitionWriter;
import io.ferberite.bridge.SpillStore;
import io.ferberite.spark.memory.SorterMemory;
import io.ferberite.spark.memory.SpillFiles;
import io.ferberite.spark.task.Settings;
import io.ferberite.spark.task.ShuffleTask;
import java.io.Closeable;
import java.io.IOException;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.shuffle.sort.SortShuffleManager;

/** A map task's records, sorted by partition in the engine. */
public final class MapPartitions implements Closeable {
  /** With many partitions a run grows, so that more of its blocks are made in one step. */
  private static final long RUN_BYTES_PER_PARTITION = 16 << 10;

  private static final int MAX_RUN_BYTES = 256 << 20;

  /** The window of stock's zstd stream. */
  private static final int ZSTD_BLOCK_BYTES = 512 << 10;

  public final SorterMemory memory;
  private final PartitionWriter writer;
  private boolean finishing;

  public MapPartitions(ShuffleTask task, PartitionWriter.Options options, SorterMemory.Bulk bulk) {
    options.setCodec(task.settings.codec());
    options.zstdLevel = (int) task.settings.number(Settings.SPARK.IO_COMPRESSION_ZSTD_LEVEL());
    long wantedBytes = Math.min(MAX_RUN_BYTES, options.partitionCount * RUN_BYTES_PER_PARTITION);
    options.runBytes = (int) Math.max(options.runBytes, wantedBytes);
    if (task.settings.codec() == PartitionWriter.Codec.ZSTD) {
      options.blockBytes = ZSTD_BLOCK_BYTES;
    }
    SpillFiles files = new SpillFiles(task);
    writer = new PartitionWriter(options, new SpillStore(files::create));
    memory = new SorterMemory(task, writer, files, bulk, () -> !finishing);
  }

  /** Where the writer that stock would choose holds its records. */
  static SorterMemory.Bulk stockBulk(ShuffleDependency<?, ?, ?> dependency, ShuffleTask task) {
    if (task.settings.stockHasAFileForEachPartition(dependency)) {
      return SorterMemory.Bulk.DISK;
    }
    return SortShuffleManager.canUseSerializedShuffle(dependency)
        ? SorterMemory.Bulk.ofPages(task)
        : SorterMemory.Bulk.HEAP;
  }

  /** Writes every record to the sink. Requests to spill are declined from now on. */
  void finish(PartitionSink sink) throws IOException {
    memory.run(() -> finishing = true);
    writer.finish(sink);
  }

  @Override
  public void close() {
    memory.close();
  }
}
