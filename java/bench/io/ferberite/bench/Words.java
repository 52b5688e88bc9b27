package io.ferberite.bench;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.SplittableRandom;

/** Generates text for the benchmark's records. */
final class Words {
  private static final byte[] FILLER = "EEEEFFFFGGGG".repeat(5).getBytes(StandardCharsets.US_ASCII);

  private Words() {}

  /** A number of up to {@code bits} bits. As in Zipf's law, each length is equally likely. */
  static int skewed(SplittableRandom random, int bits) {
    int octave = 1 << random.nextInt(bits);
    return octave + (random.nextInt() & (octave - 1));
  }

  /** Writes the word for a number, and returns the offset after it. Common words are short. */
  static int put(int number, byte[] out, int at) {
    for (int rest = number + 26, salt = number * 7; rest > 0; rest /= 13) {
      out[at++] = (byte) ('a' + rest % 13 * 2 + (salt >>>= 1) % 2);
    }
    return at;
  }

  /** Makes a row of 100 bytes: 40 of noise, and 60 that compress. */
  static void fill(SplittableRandom random, byte[] out) {
    ByteBuffer view = ByteBuffer.wrap(out).put(40, FILLER);
    for (int at = 0; at < 40; at += Long.BYTES) {
      view.putLong(at, random.nextLong());
    }
  }
}
