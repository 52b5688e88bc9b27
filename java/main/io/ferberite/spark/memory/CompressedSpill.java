package io.ferberite.spark.memory;

import io.ferberite.bridge.Resources;
import io.ferberite.bridge.SpillStore;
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

/** A file of sorted pairs, compressed as {@code spark.shuffle.spill.compress} says. */
public final class CompressedSpill implements SpillStore.NewSpill {
  /** Spark chooses the compression by the kind of block. */
  private static final BlockId KIND = new TempLocalBlockId(new UUID(0, 0));

  private final SerializerManager streams = SparkEnv.get().serializerManager();
  private final SpillStore.NewSpill file;

  /** Spark's codecs have a checksum only in some cases. */
  private final CRC32 written = new CRC32();

  private CompressedSpill(SpillStore.NewSpill file) {
    this.file = file;
  }

  public static SpillStore storeIn(SpillFiles files) {
    return new SpillStore(() -> new CompressedSpill(files.create()));
  }

  @Override
  public OutputStream write() throws IOException {
    OutputStream compressing =
        Resources.handOver(file.write(), out -> streams.wrapForCompression(KIND, out));
    return new CheckedOutputStream(compressing, written) {
      private boolean closed;

      // The engine may close twice, and the inherited method would flush first.
      @Override
      public void close() throws IOException {
        if (!closed) {
          closed = true;
          compressing.close();
        }
      }
    };
  }

  @Override
  public InputStream read(int part, long offset) throws IOException {
    InputStream raw =
        Resources.handOver(file.read(part, offset), in -> streams.wrapForCompression(KIND, in));
    return new CheckedInputStream(raw, new CRC32()) {
      @Override
      public int read(byte[] out, int start, int length) throws IOException {
        int read = super.read(out, start, length);
        if (read < 0 && getChecksum().getValue() != written.getValue()) {
          throw new IOException("Ferberite: the CRC-32 of the spill " + file + " does not match");
        }
        return read;
      }
    };
  }

  @Override
  public void delete() {
    file.delete();
  }
}
