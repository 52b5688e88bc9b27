package io.ferberite.spark;

import java.util.Arrays;

/**
 * Keys that are equal exactly when their encodings are: Ints, Longs, Strings, nulls, and tuples of
 * those, with only one type in each place. To Scala 1 may equal 1L, and 0.0 may equal -0.0.
 */
final class GroupableKeys implements KeyPattern {
  private static final int NO_MATCH = -1;

  /** The type in this place, which the first field that is not null decides. */
  private byte tag = DirectCodec.NULL;

  private GroupableKeys[] members = {};

  @Override
  public boolean matches(byte[] bytes, int at) {
    // A string that stands alone has no zero to end it, so only a tuple's end can be found.
    byte found = bytes[at];
    return found == DirectCodec.NULL
        || (accepts(found) && (members.length == 0 || endOfMembers(bytes, at + 1) != NO_MATCH));
  }

  private boolean accepts(byte found) {
    if (tag == DirectCodec.NULL) {
      choose(found);
    }
    return found == tag;
  }

  private void choose(byte found) {
    boolean pair = found == DirectCodec.TUPLE2 || found == DirectCodec.PRIMITIVE_TUPLE2;
    if (pair || found == DirectCodec.TUPLE3) {
      members = new GroupableKeys[pair ? 2 : 3];
      Arrays.setAll(members, place -> new GroupableKeys());
      tag = found;
    } else if (found == DirectCodec.INT
        || found == DirectCodec.LONG
        || found == DirectCodec.STRING) {
      tag = found;
    }
  }

  private int endOfMembers(byte[] bytes, int at) {
    for (int place = 0; place < members.length && at != NO_MATCH; place++) {
      at = members[place].endInTuple(bytes, at);
    }
    return at;
  }

  private int endInTuple(byte[] bytes, int at) {
    if (bytes[at] == DirectCodec.NULL) {
      return at + 1;
    } else if (!accepts(bytes[at])) {
      return NO_MATCH;
    }
    return members.length == 0 ? DirectCodec.endOfScalar(bytes, at) : endOfMembers(bytes, at + 1);
  }
}
