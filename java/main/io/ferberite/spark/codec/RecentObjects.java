package io.ferberite.spark.codec;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A few immutable objects of one class with their encodings, so that records that shared one on the
 * map's side take no more heap than Java serialization's would.
 */
final class RecentObjects {
  private static final int SLOTS = 8;

  /** Storing costs more than looking, and an object that matters comes again. */
  private static final int MISSES_PER_STORE = 16;

  /** After so many in a row, the class's objects are taken to be all different. */
  private static final int MAX_MISSES = 4096;

  private final List<Entry> entries = new ArrayList<>();
  private int missesInARow;
  private int misses;

  static final class Entry {
    final byte[] members;
    final Object object;

    private Entry(byte[] members, Object object) {
      this.members = members;
      this.object = object;
    }
  }

  /** The object whose members start here. No encoding is the start of another. */
  @Nullable Entry find(byte[] bytes, int start) {
    for (int slot = 0; slot < entries.size() && missesInARow < MAX_MISSES; slot++) {
      if (DirectCodec.standsAt(entries.get(slot).members, bytes, start)) {
        missesInARow = 0;
        return entries.get(slot);
      }
    }
    return null;
  }

  /** Takes an object that was not found. */
  void offer(byte[] bytes, int start, int end, Object object) {
    if (missesInARow < MAX_MISSES) {
      missesInARow++;
      if (++misses % MISSES_PER_STORE == 0) {
        if (entries.size() == SLOTS) {
          entries.remove(0);
        }
        entries.add(new Entry(Arrays.copyOfRange(bytes, start, end), object));
      }
    }
  }
}
