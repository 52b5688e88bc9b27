package io.ferberite.bridge;

import java.io.IOException;
import java.io.InputStream;

/**
 * Every native method. They are defined in {@code src/jni}, and the other classes of this package
 * give their contracts.
 *
 * <p>Damaged data is an {@link IOException}, misuse an {@link IllegalStateException}, and a bug in
 * the engine an {@link AssertionError}. What a stream throws arrives as the same object.
 */
final class Native {
  private Native() {}

  /** Starts the logger, and returns the library's version. */
  static native String initialize();

  static native void close(long handle);

  static native int openHandles();

  static native long reservedBytes();

  static native long writerOpen(PartitionWriter.Options options, SpillStore spills);

  static native long writerUsedBytes(long handle);

  static native long writerInsert(
      long handle, byte[] bytes, int length, int[] partitions, int count, long limitBytes);

  static native void writerSpillRecord(
      long handle, byte[] bytes, int length, int[] partitions, int count) throws IOException;

  static native void writerSpill(long handle) throws IOException;

  static native void writerRelease(long handle) throws IOException;

  static native void writerFinish(long handle, PartitionSink sink) throws IOException;

  static native long decoderOpen();

  static native void decoderStart(long handle, int endPartition);

  static native int decoderRead(long handle, InputStream source, byte[] out, int offset, int length)
      throws IOException;
}
