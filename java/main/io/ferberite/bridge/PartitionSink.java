package io.ferberite.bridge;

import java.io.IOException;
import java.io.OutputStream;

/** Takes the partitions that have data, in increasing order. Writes go to the one last begun. */
public abstract class PartitionSink extends OutputStream {
  public abstract void beginPartition(int partition) throws IOException;

  /**
   * Ends the partition.
   *
   * @param stockBytes about what stock Spark would have written for it
   * @param rowChecksum its order-independent checksum, or 0 if none was asked for
   */
  public abstract void endPartition(long stockBytes, long rowChecksum) throws IOException;

  @Override
  public abstract void write(byte[] bytes, int offset, int length) throws IOException;

  @Override
  public final void write(int value) throws IOException {
    write(new byte[] {(byte) value}, 0, 1);
  }
}
