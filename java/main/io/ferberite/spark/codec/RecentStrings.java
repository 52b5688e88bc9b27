package io.ferberite.spark.codec;

import org.jspecify.annotations.Nullable;

/** A few strings that have been read, so that a group of equal ones takes the room of one. */
final class RecentStrings {
  private static final int SLOTS = 64;

  /** Storing costs more than looking, and a string that matters comes again. */
  private static final int MISSES_PER_STORE = 16;

  private final @Nullable String[] strings = new String[SLOTS];
  private int misses;

  String share(String text) {
    int length = text.length();
    if (length == 0) {
      return "";
    }
    int slot = (length + 7 * text.charAt(0) + 31 * text.charAt(length - 1)) & (SLOTS - 1);
    String earlier = strings[slot];
    if (text.equals(earlier)) {
      return earlier;
    }
    if (++misses % MISSES_PER_STORE == 0 && length < DirectCodec.MIN_SHARED_LENGTH) {
      strings[slot] = text;
    }
    return text;
  }
}
