package io.ferberite.spark.codec;

import java.util.stream.Stream;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.array.ByteArrayMethods;
import scala.Tuple2;
import scala.Tuple3;

/**
 * The encoding of the keys and values that need no serializer: a tag, and then the contents.
 *
 * <pre>
 * number:      big-endian with the sign inverted, in 8 bytes for a Long or a Double, and else in 4
 * string:      as in {@link DirectStrings}, and a zero after it if it is a member
 * byte array:  its length if it is a member, and its bytes
 * tuple:       its members
 * object:      | fingerprint: short | length of its class's name: byte | that name | members |
 * same:        the number of an earlier array or object of this field, among those with an identity
 * </pre>
 *
 * Numbers, strings and tuples of one type compare as their bytes do, and are equal exactly when
 * those are. Each object names its class, so that a record can be read wherever it is moved.
 */
public final class DirectCodec {
  // The engine packs the fields whose tags are below 16 as numbers.
  public static final byte NULL = 0;
  public static final byte INT = 1;
  public static final byte LONG = 2;
  public static final byte DOUBLE = 3;

  /** A NaN with its own bits, which is out of order among the others. */
  static final byte RARE_NAN = 4;

  public static final byte TUPLE2 = 5;

  /** One of Scala's subclasses for two primitives. */
  public static final byte PRIMITIVE_TUPLE2 = 6;

  public static final byte TUPLE3 = 7;
  static final byte BOOLEAN = 8;
  static final byte BYTE = 9;
  static final byte SHORT = 10;
  static final byte CHAR = 11;
  static final byte FLOAT = 12;
  public static final byte STRING = 16;
  static final byte BYTES = 17;
  public static final byte OBJECT = 18;
  static final byte SAME = 19;

  /** Tags from here on are for the output of the user's serializer. */
  static final byte FIRST_OPAQUE = 32;

  /** A longer string or array is left to the serializer, whose output is never held whole. */
  static final int MAX_LENGTH = 1 << 20;

  /** Beside a larger one, what a serializer costs for each object no longer counts. */
  static final int MAX_OBJECT_BYTES = 32 << 10;

  /** A serializer that writes a repeated string or array once beats our copies from here on. */
  static final int MIN_SHARED_LENGTH = 1 << 10;

  /** It also ends the walk of a cycle. */
  static final int MAX_DEPTH = 8;

  static final int MAX_IDENTITIES = 64;

  /** From an object's tag up to its class's name. */
  static final int OBJECT_HEAD_BYTES = 4;

  static final int MAX_NAME_BYTES = 0xff;

  private DirectCodec() {}

  /** The types that have tags of their own. */
  static Stream<Class<?>> types() {
    return Stream.concat(
        Stream.of(
            Integer.class,
            Long.class,
            Double.class,
            Boolean.class,
            Byte.class,
            Short.class,
            Character.class,
            Float.class,
            String.class,
            byte[].class,
            Tuple2.class,
            Tuple3.class),
        PrimitiveTuples.classes());
  }

  /** Whether a field with this tag needs no serializer. */
  public static boolean isDirect(byte tag) {
    return tag < FIRST_OPAQUE;
  }

  /** Whether a field with this tag can be read by itself. */
  public static boolean isMovable(byte tag) {
    return tag <= FieldOutput.MOVABLE;
  }

  static boolean standsAt(byte[] part, byte[] bytes, int start) {
    long base = Platform.BYTE_ARRAY_OFFSET;
    return part.length <= bytes.length - start
        && ByteArrayMethods.arrayEquals(part, base, bytes, base + start, part.length);
  }

  /** Big-endian. */
  public static int intAt(byte[] bytes, int at) {
    return bytes[at] << 24
        | (bytes[at + 1] & 0xff) << 16
        | (bytes[at + 2] & 0xff) << 8
        | (bytes[at + 3] & 0xff);
  }

  /** Big-endian. Every platform that has our library is little-endian. */
  static long longAt(byte[] bytes, int at) {
    if (at < 0 || at > bytes.length - Long.BYTES) {
      throw new ArrayIndexOutOfBoundsException(at);
    }
    return Long.reverseBytes(Platform.getLong(bytes, Platform.BYTE_ARRAY_OFFSET + (long) at));
  }
}
