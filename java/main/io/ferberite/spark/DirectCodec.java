package io.ferberite.spark;

import io.ferberite.bridge.RecordBatch;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;
import scala.Tuple3;

/**
 * The encoding of the keys and values that need no serializer: a tag, and then the contents.
 *
 * <p>Fields of one type compare as their bytes do, and are equal exactly when their bytes are.
 * Numbers are big-endian with the sign inverted. Strings have each UTF-16 unit in one to three
 * bytes, as UTF-8 would if it knew no surrogates, which keeps Java's order and lone surrogates.
 * Inside a tuple, a string ends with a zero byte and an array follows its length.
 *
 * <p>An instance decodes one field at a time.
 */
final class DirectCodec {
  // The engine packs the fields whose tags are below 16 as numbers.
  static final byte NULL = 0;
  static final byte INT = 1;
  static final byte LONG = 2;
  static final byte DOUBLE = 3;

  /** A NaN with its own bits, which is out of order among the others. */
  private static final byte RARE_NAN = 4;

  static final byte TUPLE2 = 5;

  /** One of Scala's subclasses for two primitives. */
  static final byte PRIMITIVE_TUPLE2 = 6;

  private static final byte TUPLE3 = 7;
  static final byte STRING = 16;
  private static final byte BYTES = 17;

  /** Tags from here on are for the output of the user's serializer. */
  static final byte FIRST_OPAQUE = 32;

  /** Comes before the characters 0 and 1, which are written as 1 and 2. */
  private static final byte ESCAPE = 1;

  /** Longer strings and deeper tuples are left to the serializer. */
  private static final int MAX_STRING_CHARS = 1 << 24;

  private static final int MAX_DEPTH = 8;

  private byte[] bytes = {};
  private int position;
  private int end;
  private char[] chars = {};

  /** Appends the field, or returns false and appends nothing if it needs a serializer. */
  static boolean tryWrite(@Nullable Object field, RecordBatch out) {
    int start = out.position();
    if (write(field, out, 0)) {
      return true;
    }
    out.rewind(start);
    return false;
  }

  private static boolean write(@Nullable Object field, RecordBatch out, int depth) {
    if (field instanceof Long) {
      out.write(LONG);
      out.writeLong((Long) field ^ Long.MIN_VALUE);
    } else if (field instanceof String) {
      return writeString((String) field, out, depth > 0);
    } else if (field instanceof Integer) {
      out.write(INT);
      out.writeInt((Integer) field ^ Integer.MIN_VALUE);
    } else if (field == null) {
      out.write(NULL);
    } else if (field instanceof Double) {
      long bits = Double.doubleToRawLongBits((Double) field);
      out.write(bits == Double.doubleToLongBits((Double) field) ? DOUBLE : RARE_NAN);
      out.writeLong(bits < 0 ? ~bits : bits ^ Long.MIN_VALUE);
    } else if (field instanceof byte[]) {
      byte[] array = (byte[]) field;
      out.write(BYTES);
      if (depth > 0) {
        out.writeInt(array.length);
      }
      out.write(array, 0, array.length);
    } else {
      return depth < MAX_DEPTH && writeTuple(field, out, depth + 1);
    }
    return true;
  }

  private static boolean writeTuple(Object field, RecordBatch out, int depth) {
    if (field.getClass() == Tuple3.class) {
      Tuple3<?, ?, ?> triple = (Tuple3<?, ?, ?>) field;
      out.write(TUPLE3);
      return write(triple._1(), out, depth)
          && write(triple._2(), out, depth)
          && write(triple._3(), out, depth);
    }
    boolean plain = field.getClass() == Tuple2.class;
    if (!plain && !(field instanceof Tuple2 && PrimitiveTuples.includes(field.getClass()))) {
      return false;
    }
    Tuple2<?, ?> pair = (Tuple2<?, ?>) field;
    out.write(plain ? TUPLE2 : PRIMITIVE_TUPLE2);
    return write(pair._1(), out, depth) && write(pair._2(), out, depth);
  }

  private static boolean writeString(String text, RecordBatch out, boolean nested) {
    int length = text.length();
    if (length > MAX_STRING_CHARS) {
      return false;
    }
    int at = out.claim(2 + 3 * length);
    byte[] target = out.array();
    target[at++] = STRING;
    for (int i = 0; i < length; i++) {
      char unit = text.charAt(i);
      if (unit > ESCAPE && unit < 0x80) {
        target[at++] = (byte) unit;
      } else {
        at = writeRareUnit(unit, target, at);
      }
    }
    target[at] = 0;
    out.rewind(nested ? at + 1 : at);
    return true;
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

  /** The end of the number or string that starts at {@code at} inside a tuple. */
  static int endOfScalar(byte[] bytes, int at) {
    if (bytes[at] != STRING) {
      return at + 1 + (bytes[at] == INT ? Integer.BYTES : Long.BYTES);
    }
    int zero = at;
    while (bytes[zero] != 0) {
      zero++;
    }
    return zero + 1;
  }

  @Nullable Object read(byte[] source, int start, int length) {
    bytes = source;
    position = start;
    end = start + length;
    return read(false);
  }

  private @Nullable Object read(boolean nested) {
    byte tag = bytes[position++];
    switch (tag) {
      case LONG:
        return readLong() ^ Long.MIN_VALUE;
      case STRING:
        int textEnd = nested ? endOfScalar(bytes, position - 1) - 1 : end;
        String text = readString(textEnd);
        position = textEnd + 1;
        return text;
      case INT:
        return readInt() ^ Integer.MIN_VALUE;
      case NULL:
        return null;
      default:
        return readRare(tag, nested);
    }
  }

  private Object readRare(byte tag, boolean nested) {
    switch (tag) {
      case DOUBLE:
      case RARE_NAN:
        long ordered = readLong();
        return Double.longBitsToDouble(ordered < 0 ? ordered ^ Long.MIN_VALUE : ~ordered);
      case BYTES:
        int length = nested ? readInt() : end - position;
        position += length;
        return Arrays.copyOfRange(bytes, position - length, position);
      case TUPLE2:
        return new Tuple2<>(read(true), read(true));
      case PRIMITIVE_TUPLE2:
        return PrimitiveTuples.of(read(true), read(true));
      case TUPLE3:
        return new Tuple3<>(read(true), read(true), read(true));
      default:
        throw new IllegalStateException("Ferberite: unknown type tag " + tag);
    }
  }

  private int readInt() {
    int at = position;
    position += Integer.BYTES;
    return bytes[at] << 24
        | (bytes[at + 1] & 0xff) << 16
        | (bytes[at + 2] & 0xff) << 8
        | (bytes[at + 3] & 0xff);
  }

  private long readLong() {
    return (long) readInt() << Integer.SIZE | (readInt() & 0xffff_ffffL);
  }

  private String readString(int textEnd) {
    int plainEnd = position;
    while (plainEnd < textEnd && bytes[plainEnd] > ESCAPE) {
      plainEnd++;
    }
    if (plainEnd == textEnd) {
      return new String(bytes, position, textEnd - position, StandardCharsets.ISO_8859_1);
    }
    if (chars.length < textEnd - position) {
      chars = new char[textEnd - position];
    }
    int count = 0;
    for (int at = position; at < textEnd; ) {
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
