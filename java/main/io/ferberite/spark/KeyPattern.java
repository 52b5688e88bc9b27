package io.ferberite.spark;

/** The keys for which the order, or the equality, of their encodings is certainly Spark's. */
interface KeyPattern {
  /** Whether the key that starts at {@code at} is one of them. It may remember what it has seen. */
  boolean matches(byte[] bytes, int at);

  static KeyPattern anyDirect() {
    return (bytes, at) -> bytes[at] < DirectCodec.FIRST_OPAQUE;
  }

  /** Whichever of the types comes first. */
  static KeyPattern oneTypeOf(byte... tags) {
    return new KeyPattern() {
      private static final int UNCHOSEN = -1;
      private int chosen = UNCHOSEN;

      @Override
      public boolean matches(byte[] bytes, int at) {
        for (int i = 0; chosen == UNCHOSEN && i < tags.length; i++) {
          chosen = tags[i] == bytes[at] ? tags[i] : UNCHOSEN;
        }
        return bytes[at] == chosen;
      }
    };
  }

  /** Pairs of one class, whose first member is a number or a string. */
  static KeyPattern pair(KeyPattern first, KeyPattern second) {
    KeyPattern tuple = oneTypeOf(DirectCodec.TUPLE2, DirectCodec.PRIMITIVE_TUPLE2);
    return (bytes, at) ->
        tuple.matches(bytes, at)
            && first.matches(bytes, at + 1)
            && second.matches(bytes, DirectCodec.endOfScalar(bytes, at + 1));
  }
}
