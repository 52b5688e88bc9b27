package io.ferberite.bridge;

import java.io.IOException;
import java.io.InputStream;

/** Records in key order, laid out as in Hadoop's IFile and followed by its end mark. */
public interface SortedRun {
  int END_MARK_BYTES = 2;

  static byte[] endMark() {
    return new byte[] {-1, -1};
  }

  /** The size with the end mark, before any compression. */
  long rawBytes();

  /** Reads from the start. It may be called again. */
  InputStream open() throws IOException;
}
