package io.ferberite.bridge;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;

/**
 * The host's temporary files. The engine closes each stream, maybe twice, and deletes each file.
 */
public interface SpillStore {
  Spill create() throws IOException;

  /** A file that is written once and read from its start. */
  interface Spill {
    OutputStream write() throws IOException;

    /** The engine reads in small pieces, so the stream should be buffered. */
    InputStream read() throws IOException;

    void delete();
  }
}
