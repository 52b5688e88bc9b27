package io.ferberite.bridge;

import static io.ferberite.bridge.KeyFields.Reader.END;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The byte orders of one framing that agree with every comparison seen so far.
 *
 * <p>Two keys are told apart by their first differing byte, so each comparison rules out some of
 * the four ways to read that position: unsigned or signed, ascending or descending. In a key of
 * fields, a whole string is one position.
 */
final class OrderGuess {
  /** Later positions share one entry, and are read as unsigned. */
  static final int POSITIONS = 64;

  private static final int SIGNED = 0x80;
  private static final int DESCENDING = 0xff;
  private static final int[] MASKS = {0, DESCENDING, SIGNED, SIGNED ^ DESCENDING};
  private static final int ALL_MASKS = 0b1111;
  private static final int ONLY_ASCENDING = 0b0001;
  private static final int ONLY_DESCENDING = 0b0010;
  private static final int UNSIGNED_MASKS = ONLY_ASCENDING | ONLY_DESCENDING;

  private final KeyOrder framing;

  /** For each position, a bit for each of the masks that is still possible. */
  private final int[] possible = new int[POSITIONS + 1];

  OrderGuess(KeyOrder framing) {
    this.framing = framing;
    Arrays.fill(possible, ALL_MASKS);
    possible[POSITIONS] = UNSIGNED_MASKS;
    for (int slot = 0; slot < Math.min(POSITIONS, framing.slots.length); slot++) {
      possible[slot] = framing.slots[slot] == KeyFields.BYTE ? ALL_MASKS : UNSIGNED_MASKS;
    }
  }

  boolean hasFields() {
    return framing.slots.length > 0;
  }

  boolean offersOtherThan(KeyOrder failed) {
    KeyOrder best = best();
    return best != null && !best.isSameAs(failed);
  }

  /** Learns that the comparator put {@code a} before {@code b}. */
  void learn(byte[] a, int aStart, int aLength, byte[] b, int bStart, int bLength) {
    KeyFields.Reader first = framing.read(a, aStart, aLength);
    KeyFields.Reader second = framing.read(b, bStart, bLength);
    int low;
    int high;
    do {
      low = first.next();
      high = second.next();
    } while (low == high && low != END);
    if (low == END || high == END) {
      // The direction of the tail also decides whether a prefix comes first.
      possible[POSITIONS] &= low == high ? 0 : low == END ? ONLY_ASCENDING : ONLY_DESCENDING;
      return;
    }
    for (int bit = 0; bit < MASKS.length; bit++) {
      if ((low ^ MASKS[bit]) > (high ^ MASKS[bit])) {
        possible[Math.min(first.slot(), POSITIONS)] &= ~(1 << bit);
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
