package io.ferberite.bridge;

import java.nio.ByteBuffer;

/** What Java 8's {@code Arrays} lacks. */
public final class Bytes {
  private Bytes() {}

  /** Whether two ranges have the same contents. Sorted neighbours differ soonest at their ends. */
  public static boolean equal(byte[] a, int aStart, byte[] b, int bStart, int length) {
    int left = length;
    for (; left >= Long.BYTES; left -= Long.BYTES) {
      int at = left - Long.BYTES;
      if (ByteBuffer.wrap(a).getLong(aStart + at) != ByteBuffer.wrap(b).getLong(bStart + at)) {
        return false;
      }
    }
    int difference = 0;
    for (int at = 0; at < left; at++) {
      difference |= a[aStart + at] ^ b[bStart + at];
    }
    return difference == 0;
  }
}
