package io.ferberite.bridge;

/** Lets a test see that the engine was used. */
public final class Handles {
  private Handles() {}

  /** A number that rises by one with each call, and with each native object opened between. */
  public static long next() {
    try (BlockDecoder probe = new BlockDecoder()) {
      return probe.handle;
    }
  }
}
