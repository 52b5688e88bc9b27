package io.ferberite.bridge;

import java.util.Arrays;

/** An order of serialized keys that the engine can evaluate. It reads these fields by name. */
public final class KeyOrder {
  private static final int BYTES_VIEW = 0;
  private static final int AFTER_VINT_VIEW = 1;
  private static final int FLOAT_VIEW = 2;
  private static final int DOUBLE_VIEW = 3;
  private static final int VLONG_VIEW = 4;
  private static final int NOTHING_VIEW = 5;
  private static final int FIELDS_VIEW = 6;

  /** Unsigned bytes, with a prefix before what extends it. */
  public static final KeyOrder BYTES = bytesAfter(0);

  /** The bytes after one of Hadoop's variable-length integers. */
  public static final KeyOrder BYTES_AFTER_VINT = new KeyOrder(AFTER_VINT_VIEW, 0);

  /** A big-endian two's complement integer. */
  public static final KeyOrder SIGNED = BYTES.flipped(new byte[] {(byte) 0x80});

  public static final KeyOrder FLOAT = new KeyOrder(FLOAT_VIEW, 0);
  public static final KeyOrder DOUBLE = new KeyOrder(DOUBLE_VIEW, 0);
  public static final KeyOrder VLONG = new KeyOrder(VLONG_VIEW, 0);

  /** All keys are equal, so records stay in input order. */
  public static final KeyOrder NONE = new KeyOrder(NOTHING_VIEW, 0);

  final int viewId;
  final int skip;
  final byte[] slots;
  final byte[] flips;
  final boolean descending;

  private KeyOrder(int viewId, int skip) {
    this(viewId, skip, new byte[0], new byte[0], false);
  }

  private KeyOrder(int viewId, int skip, byte[] slots, byte[] flips, boolean descending) {
    this.viewId = viewId;
    this.skip = skip;
    this.slots = slots;
    this.flips = flips;
    this.descending = descending;
  }

  /** The bytes after a prefix of fixed length. */
  public static KeyOrder bytesAfter(int skip) {
    return new KeyOrder(BYTES_VIEW, skip);
  }

  /** The slots of {@link KeyFields}, one after another. Each takes one mask. */
  static KeyOrder ofFields(byte[] slots) {
    return new KeyOrder(FIELDS_VIEW, 0, slots, new byte[0], false);
  }

  public KeyOrder reversed() {
    return new KeyOrder(viewId, skip, slots, flips, !descending);
  }

  /** XORs each compared byte with a mask first: 0x80 makes it signed, and 0xff reverses it. */
  KeyOrder flipped(byte[] masks) {
    return new KeyOrder(viewId, skip, slots, masks, descending);
  }

  /** Whether this was made in the same way as the other. */
  boolean isSameAs(KeyOrder other) {
    return viewId == other.viewId
        && skip == other.skip
        && descending == other.descending
        && Arrays.equals(slots, other.slots)
        && Arrays.equals(flips, other.flips);
  }

  /** The bytes of a key that an order of bytes or fields compares. */
  KeyFields.Reader read(byte[] bytes, int start, int length) {
    boolean vint = viewId == AFTER_VINT_VIEW && length > 0;
    int skipped = Math.min(length, vint ? RunBatch.vintLength(bytes[start]) : skip);
    return new KeyFields.Reader(slots, bytes, start + skipped, start + length);
  }
}
