package io.ferberite.bridge;

/** The user's order, over serialized keys. */
public interface KeyComparator {
  int compare(byte[] a, int aStart, int aLength, byte[] b, int bStart, int bLength);
}
