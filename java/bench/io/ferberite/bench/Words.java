package io.ferberite.bench;

import java.util.SplittableRandom;

/** Generates text for the benchmark's records. */
final class Words {
  private Words() {}

  /** A number below {@code bound}, with small ones as much more common as in Zipf's law. */
  static int skewed(SplittableRandom random, int bound) {
    return (int) Math.exp(random.nextDouble() * Math.log(bound));
  }

  /** Writes the word for a number, and returns the offset after it. Common words are short. */
  static int put(int number, byte[] out, int at) {
    for (int rest = number + 26, salt = number * 7; rest > 0; rest /= 13) {
      out[at++] = (byte) ('a' + rest % 13 * 2 + (salt >>>= 1) % 2);
    }
    return at;
  }

  /** Fills the bytes with noise that compresses to about half, as TeraGen's rows do. */
  static void fill(SplittableRandom random, byte[] out) {
    long bits = 0;
    for (int at = 0; at < out.length; at++) {
      bits = at % 8 == 0 ? random.nextLong() : bits >>> 8;
      out[at] = at < 40 ? (byte) bits : (byte) ('A' + at / 10);
    }
  }
}
