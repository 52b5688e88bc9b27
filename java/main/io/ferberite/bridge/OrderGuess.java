package io.ferberite.bridge;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The byte orders of one framing that agree with every comparison seen so far.
 *
 * <p>Two keys are told apart by their first differing byte, so each comparison rules out some of
 * the four ways to read that position: unsigned or signed, ascending or descending.
 */
final class OrderGuess {
  /** Later positions share one entry, and are read as unsigned. */
  private static final int POSITIONS = 64;

  private static final int SIGNED = 0x80;
  private static final int DESCENDING = 0xff;
  private static final int[] MASKS = {0, DESCENDING, SIGNED, SIGNED ^ DESCENDING};
  private static final int ALL_MASKS = 0b1111;
  private static final int UNSIGNED_MASKS = 0b0011;

  private final KeyOrder framing;

  /** For each position, a bit for each of the masks that is still possible. */
  private final int[] possible = new int[POSITIONS + 1];

  OrderGuess(KeyOrder framing) {
    this.framing = framing;
    Arrays.fill(possible, ALL_MASKS);
    possible[POSITIONS] = UNSIGNED_MASKS;
  }

  /** Learns that the comparator put {@code a} before {@code b}. */
  void learn(byte[] a, int aStart, int aLength, byte[] b, int bStart, int bLength) {
    int i = aStart + framing.skippedBytes(a, aStart, aLength);
    int j = bStart + framing.skippedBytes(b, bStart, bLength);
    int position = 0;
    for (; i < aStart + aLength && j < bStart + bLength && a[i] == b[j]; i++, j++) {
      position++;
    }
    boolean aEnded = i == aStart + aLength;
    boolean bEnded = j == bStart + bLength;
    if (aEnded || bEnded) {
      // The direction of the tail also decides whether a prefix comes first.
      possible[POSITIONS] &= aEnded == bEnded ? 0 : aEnded ? 0b01 : 0b10;
      return;
    }
    for (int bit = 0; bit < MASKS.length; bit++) {
      if (((a[i] & 0xff) ^ MASKS[bit]) > ((b[j] & 0xff) ^ MASKS[bit])) {
        possible[Math.min(position, POSITIONS)] &= ~(1 << bit);
      }
    }
  }

  /** The plainest order that is still possible, or null. */
  @Nullable KeyOrder best() {
    int[] masks = new int[POSITIONS + 1];
    for (int position = 0; position <= POSITIONS; position++) {
      // A field goes on in its direction, and only its first byte has a sign, unless all do.
      int previous = position == 0 ? 0 : masks[position - 1];
      boolean repeats = position > 1 && masks[position - 2] == previous;
      int likely = repeats ? previous : (previous & 1) * DESCENDING;
      masks[position] = closestPossible(likely, possible[position]);
      if (masks[position] < 0) {
        return null;
      }
    }
    byte[] flips = new byte[POSITIONS];
    for (int position = 0; position < POSITIONS; position++) {
      flips[position] = (byte) (masks[position] ^ masks[POSITIONS]);
    }
    return masks[POSITIONS] == 0 ? framing.flipped(flips) : framing.flipped(flips).reversed();
  }

  private static int closestPossible(int likely, int possibleBits) {
    for (int change : new int[] {0, SIGNED, DESCENDING, SIGNED ^ DESCENDING}) {
      for (int bit = 0; bit < MASKS.length; bit++) {
        if (MASKS[bit] == (likely ^ change) && (possibleBits & (1 << bit)) != 0) {
          return MASKS[bit];
        }
      }
    }
    return -1;
  }
}
