package io.ferberite.bridge;

import java.io.Closeable;
import java.util.function.LongSupplier;

/**
 * The owner of an object in the engine.
 *
 * <p>One thread at a time may use it, but any thread may close it at any time: a call in progress
 * finishes first, a second close does nothing, and later use throws {@link IllegalStateException}.
 * So does use after a call has failed.
 */
public abstract class NativeObject implements Closeable {
  final long handle;

  NativeObject(LongSupplier open) {
    NativeLibrary.require();
    handle = open.getAsLong();
  }

  @Override
  public final void close() {
    Native.close(handle);
  }
}
