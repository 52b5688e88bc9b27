package io.ferberite.bridge;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;

/** Copies of a few keys: some drawn evenly from all that were offered, and those insisted on. */
final class KeySample {
  private static final int DRAWN_KEYS = 64;
  private static final int MAX_KEY_BYTES = 16 << 10;

  private final List<byte[]> drawn = new ArrayList<>();
  private final List<byte[]> insisted = new ArrayList<>();
  private final SplittableRandom random = new SplittableRandom(0);
  private long offered;

  List<byte[]> keys() {
    List<byte[]> all = new ArrayList<>(drawn);
    all.addAll(insisted);
    return all;
  }

  void offer(byte[] bytes, int start, int length) {
    if (random.nextLong(++offered) < DRAWN_KEYS) {
      add(bytes, start, length, drawn);
      if (drawn.size() > DRAWN_KEYS) {
        drawn.remove(random.nextInt(DRAWN_KEYS));
      }
    }
  }

  void insist(byte[] bytes, int start, int length) {
    add(bytes, start, length, insisted);
  }

  private static void add(byte[] bytes, int start, int length, List<byte[]> keys) {
    if (length <= MAX_KEY_BYTES) {
      keys.add(Arrays.copyOfRange(bytes, start, start + length));
    }
  }
}
