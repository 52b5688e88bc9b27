package io.ferberite.bridge;

/**
 * The system has refused native memory. Spark would end the executor for an {@link
 * OutOfMemoryError}, and Hadoop's fetcher would blame the map's host for an exception.
 */
public final class NativeMemoryError extends Error {
  private static final long serialVersionUID = 1;

  NativeMemoryError(String message) {
    super(message);
  }
}
