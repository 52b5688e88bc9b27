package io.ferberite.spark;

import io.ferberite.bridge.Merger;
import io.ferberite.bridge.Resources;
import io.ferberite.bridge.RunBatch;
import io.ferberite.bridge.SortedRun;
import io.ferberite.bridge.SpillStore;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.UUID;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;
import java.util.zip.CheckedOutputStream;
import org.apache.spark.SparkEnv;
import org.apache.spark.serializer.SerializerManager;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.TempLocalBlockId;

/** A run of pairs in a spill, compressed as {@code spark.shuffle.spill.compress} says. */
final class SpilledRun implements SortedRun {
  /** Spark chooses the compression by the kind of block. */
  private static final BlockId KIND = new TempLocalBlockId(new UUID(0, 0));

  private final SerializerManager streams = SparkEnv.get().serializerManager();
  private final SpillStore.Spill file;

  /** Spark's codecs have a checksum only in some cases. */
  private final CRC32 written = new CRC32();

  private long rawBytes = END_MARK_BYTES;

  SpilledRun(SpillStore.Spill file) {
    this.file = file;
  }

  Writer write() throws IOException {
    OutputStream compressing =
        Resources.handOver(file.write(), out -> streams.wrapForCompression(KIND, out));
    return new Writer(new CheckedOutputStream(compressing, written));
  }

  @Override
  public long rawBytes() {
    return rawBytes;
  }

  @Override
  public InputStream open() throws IOException {
    InputStream raw = Resources.handOver(file.read(), in -> streams.wrapForCompression(KIND, in));
    return new CheckedInputStream(raw, new CRC32()) {
      @Override
      public int read(byte[] out, int offset, int length) throws IOException {
        int read = super.read(out, offset, length);
        if (read < 0 && getChecksum().getValue() != written.getValue()) {
          throw new IOException("Ferberite: the CRC-32 of the spill " + file + " does not match");
        }
        return read;
      }
    };
  }

  void delete() {
    file.delete();
  }

  /** Closing it ends the run. */
  final class Writer implements Closeable {
    private final OutputStream out;

    private Writer(OutputStream out) {
      this.out = out;
    }

    void appendAll(Merger merger) throws IOException {
      for (RunBatch batch = merger.spareBatch(); merger.fill(batch); ) {
        out.write(batch.bytes(), 0, batch.length());
        rawBytes += batch.length();
      }
    }

    @Override
    public void close() throws IOException {
      try (OutputStream closing = out) {
        closing.write(SortedRun.endMark());
      }
    }
  }
}
