package io.ferberite.bridge;

import java.io.IOException;
import java.io.InputStream;

/** Turns the partitions that a {@link PartitionWriter} wrote back into records. */
public final class BlockDecoder extends NativeObject {
  public BlockDecoder() {
    super(Native::decoderOpen);
  }

  /** About how large its buffers have grown. */
  public long usedBytes() {
    return Native.decoderUsedBytes(handle);
  }

  /** Begins a stream that should hold a map's partitions up to {@code endPartition}, exclusive. */
  public void start(int endPartition) {
    Native.decoderStart(handle, endPartition);
  }

  /**
   * Reads records as {@link InputStream#read(byte[], int, int)} reads bytes.
   *
   * @throws IOException if the source fails, or is damaged or cut short
   */
  public int read(InputStream source, byte[] out, int offset, int length) throws IOException {
    if (length == 0) {
      return 0;
    }
    int read = Native.decoderRead(handle, source, out, offset, length);
    return read == 0 ? -1 : read;
  }
}
