package io.ferberite.bridge;

import java.io.IOException;

/** Sorts records by partition, keeping their order within each, and writes them as blocks. */
public final class PartitionWriter extends NativeObject {
  public static final int MAX_PARTITIONS = 1 << 24;

  /** How blocks are compressed. */
  public enum Codec {
    NONE(0),
    LZ4(1),
    ZSTD(2);

    private final int id;

    Codec(int id) {
      this.id = id;
    }
  }

  /** The engine reads these fields by name. */
  public static final class Options {
    public int partitionCount;

    /** The fields of each SQL row, or -1 for the pairs of an RDD. */
    public int fieldCount = -1;

    public boolean hashRows;
    public int runBytes = 8 << 20;
    public int pageBytes = 2 << 20;
    public int blockBytes = 128 << 10;
    final int fanIn = 32;
    public int zstdLevel = 1;
    int codecId = Codec.LZ4.id;

    public void setCodec(Codec codec) {
      codecId = codec.id;
    }
  }

  public PartitionWriter(Options options, SpillStore spills) {
    super(() -> Native.writerOpen(options, spills));
  }

  public long usedBytes() {
    return Native.writerUsedBytes(handle);
  }

  /** Adds the batch and returns 0, or returns by how many bytes the limit is too low. */
  public long insert(RecordBatch batch, long limitBytes) {
    return Native.writerInsert(
        handle, batch.bytes, batch.length, batch.partitions, batch.count, limitBytes);
  }

  /** Adds a batch of one record without holding it, by streaming it to a spill of its own. */
  public void spillRecord(RecordBatch batch) throws IOException {
    Native.writerSpillRecord(handle, batch.bytes, batch.length, batch.partitions, batch.count);
  }

  /** Moves the records in memory to a spill, and keeps their pages for the next ones. */
  public void spill() throws IOException {
    Native.writerSpill(handle);
  }

  /** Spills, and frees the pages. */
  public void release() throws IOException {
    Native.writerRelease(handle);
  }

  /** Writes every record to the sink. */
  public void finish(PartitionSink sink) throws IOException {
    Native.writerFinish(handle, sink);
  }
}
