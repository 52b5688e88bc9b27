package io.ferberite.bridge;

/** A place in a buffer of records that are laid out as in a {@link SortedRun}. */
public final class RunRecord {
  /** The most that a length takes. */
  public static final int MAX_LENGTH_BYTES = 5;

  private int keyStart;
  private int valueStart;
  private int end;

  public int keyStart() {
    return keyStart;
  }

  public int keyLength() {
    return valueStart - keyStart;
  }

  public int valueStart() {
    return valueStart;
  }

  public int valueLength() {
    return end - valueStart;
  }

  int end() {
    return end;
  }

  void rewind() {
    end = 0;
  }

  /** Moves to the next record, which the engine has checked. */
  void advance(byte[] bytes) {
    keyStart = end;
    int keyLength = readLength(bytes);
    int valueLength = readLength(bytes);
    valueStart = keyStart + keyLength;
    end = valueStart + valueLength;
  }

  private int readLength(byte[] bytes) {
    byte first = bytes[keyStart++];
    int length = Math.max(first, 0);
    for (int left = vintLength(first) - 1; left > 0; left--) {
      length = length << 8 | (bytes[keyStart++] & 0xff);
    }
    return length;
  }

  static int vintLength(byte first) {
    return first >= -112 ? 1 : 9 - (first & 7);
  }

  /** Writes a length as a variable-length integer, and returns the offset after it. */
  public static int putLength(int length, byte[] out, int at) {
    if (length < 0x80) {
      out[at] = (byte) length;
      return at + 1;
    }
    int size = Integer.BYTES - Integer.numberOfLeadingZeros(length) / Byte.SIZE;
    out[at++] = (byte) (-112 - size);
    while (size-- > 0) {
      out[at++] = (byte) (length >>> (Byte.SIZE * size));
    }
    return at;
  }
}
