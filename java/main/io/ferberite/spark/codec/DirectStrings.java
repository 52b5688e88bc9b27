package io.ferberite.spark.codec;

import static io.ferberite.spark.codec.DirectCodec.STRING;
import static io.ferberite.spark.codec.DirectCodec.longAt;

import io.ferberite.bridge.RecordBatch;

/**
 * The contents of a direct string: each UTF-16 unit in one to three bytes, as UTF-8 would have it
 * if it knew no surrogates. That keeps Java's order, and lone surrogates.
 */
final class DirectStrings {
  /** Comes before the characters 0 and 1, which are written as 1 and 2. */
  private static final byte ESCAPE = 1;

  /** A shorter string is written faster unit by unit. */
  private static final int MIN_BULK_CHARS = 40;

  private static final long EACH_BYTE = 0x0101_0101_0101_0101L;

  private DirectStrings() {}

  static void write(String text, RecordBatch out, boolean nested) {
    int length = text.length();
    int at = out.claim(2 + 3 * length);
    byte[] target = out.array();
    target[at++] = STRING;
    int done = length >= MIN_BULK_CHARS && copyIfPlain(text, target, at) ? length : 0;
    at += done;
    for (int i = done; i < length; i++) {
      char unit = text.charAt(i);
      if (unit > ESCAPE && unit < 0x80) {
        target[at++] = (byte) unit;
      } else {
        at = writeRareUnit(unit, target, at);
      }
    }
    target[at] = 0;
    out.rewind(nested ? at + 1 : at);
  }

  /** Copies the low byte of each unit, and returns whether that is the string's encoding. */
  @SuppressWarnings("deprecation") // For ASCII these are right, and the quickest.
  private static boolean copyIfPlain(String text, byte[] target, int at) {
    text.getBytes(0, text.length(), target, at);
    return isPlain(target, at, at + text.length())
        && text.equals(new String(target, 0, at, text.length()));
  }

  private static int writeRareUnit(char unit, byte[] target, int at) {
    if (unit <= ESCAPE) {
      target[at++] = ESCAPE;
      target[at++] = (byte) (unit + 1);
      return at;
    }
    if (unit < 0x800) {
      target[at++] = (byte) (0xc0 | unit >> 6);
    } else {
      target[at++] = (byte) (0xe0 | unit >> 12);
      target[at++] = (byte) (0x80 | (unit >> 6 & 0x3f));
    }
    target[at++] = (byte) (0x80 | (unit & 0x3f));
    return at;
  }

  @SuppressWarnings("deprecation") // For ASCII this constructor is right, and the quickest.
  static String read(byte[] bytes, int start, int end) {
    return isPlain(bytes, start, end)
        ? new String(bytes, 0, start, end - start)
        : escapedString(bytes, start, end);
  }

  /** Whether each byte stands for itself: it is above the escape, and below 0x80. */
  private static boolean isPlain(byte[] bytes, int start, int end) {
    long signs = 0;
    if (end - start < Long.BYTES) {
      for (int at = start; at < end; at++) {
        signs |= bytes[at] - (ESCAPE + 1);
      }
      return signs >= 0;
    }
    for (int at = start; at < end; at += Long.BYTES) {
      long word = longAt(bytes, Math.min(at, end - Long.BYTES));
      signs |= word | (word - (ESCAPE + 1) * EACH_BYTE);
    }
    return (signs & (EACH_BYTE << 7)) == 0;
  }

  private static String escapedString(byte[] bytes, int start, int end) {
    char[] chars = new char[end - start];
    int count = 0;
    for (int at = start; at < end; ) {
      int unit = bytes[at++] & 0xff;
      if (unit == ESCAPE) {
        unit = bytes[at++] - 1;
      } else if (unit >= 0xe0) {
        unit = (unit & 0x0f) << 12 | (bytes[at] & 0x3f) << 6 | (bytes[at + 1] & 0x3f);
        at += 2;
      } else if (unit >= 0xc0) {
        unit = (unit & 0x1f) << 6 | (bytes[at++] & 0x3f);
      }
      chars[count++] = (char) unit;
    }
    return new String(chars, 0, count);
  }
}
