package io.ferberite.bridge;

import java.io.Closeable;
import java.lang.ref.PhantomReference;
import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongSupplier;

/**
 * The owner of an object in the engine.
 *
 * <p>One thread at a time may use it, but any thread may close it at any time: a call in progress
 * finishes first, a second close does nothing, and later use throws {@link IllegalStateException}.
 * So does use after a call has failed, except for a decoder's damaged input.
 */
public class NativeObject implements Closeable {
  private static final ReferenceQueue<NativeObject> COLLECTED = new ReferenceQueue<>();
  private static final Map<Reference<?>, Long> OPEN = new ConcurrentHashMap<>();

  final long handle;
  private final Reference<NativeObject> reference = new PhantomReference<>(this, COLLECTED);

  NativeObject(LongSupplier open) {
    NativeLibrary.require();
    handle = open.getAsLong();
    OPEN.put(reference, handle);
  }

  /** Frees the objects whose owners were collected unclosed, as after a reducer has failed. */
  public static void closeAbandoned() {
    for (Reference<?> owner; (owner = COLLECTED.poll()) != null; ) {
      close(owner);
    }
  }

  @Override
  public final void close() {
    close(reference);
  }

  private static void close(Reference<?> owner) {
    Long handle = OPEN.remove(owner);
    if (handle != null) {
      Native.close(handle);
    }
  }
}
