package io.ferberite.bridge;

import java.io.Closeable;
import java.io.IOException;
import java.util.List;

/** Closes what a failure would leave open, where try-with-resources cannot. */
public final class Resources {
  /** Makes something that takes over a resource. */
  public interface Owner<R, T> {
    T of(R resource) throws IOException;
  }

  private Resources() {}

  /** Returns the resource's new owner, or closes the resource if that cannot be made. */
  public static <R extends Closeable, T> T handOver(R resource, Owner<R, T> owner)
      throws IOException {
    try {
      return owner.of(resource);
    } catch (Throwable failure) {
      try (R closing = resource) {
        throw failure;
      }
    }
  }

  /** Closes every one, and then throws the first failure. */
  public static void closeAll(List<? extends Closeable> resources) throws IOException {
    IOException first = null;
    for (Closeable resource : resources) {
      try {
        resource.close();
      } catch (IOException failure) {
        first = first == null ? failure : first;
      }
    }
    if (first != null) {
      throw first;
    }
  }
}
