package io.ferberite.spark.codec;

import static io.ferberite.spark.codec.DirectCodec.BOOLEAN;
import static io.ferberite.spark.codec.DirectCodec.BYTE;
import static io.ferberite.spark.codec.DirectCodec.BYTES;
import static io.ferberite.spark.codec.DirectCodec.CHAR;
import static io.ferberite.spark.codec.DirectCodec.DOUBLE;
import static io.ferberite.spark.codec.DirectCodec.FLOAT;
import static io.ferberite.spark.codec.DirectCodec.INT;
import static io.ferberite.spark.codec.DirectCodec.LONG;
import static io.ferberite.spark.codec.DirectCodec.MAX_NAME_BYTES;
import static io.ferberite.spark.codec.DirectCodec.NULL;
import static io.ferberite.spark.codec.DirectCodec.OBJECT;
import static io.ferberite.spark.codec.DirectCodec.OBJECT_HEAD_BYTES;
import static io.ferberite.spark.codec.DirectCodec.PRIMITIVE_TUPLE2;
import static io.ferberite.spark.codec.DirectCodec.RARE_NAN;
import static io.ferberite.spark.codec.DirectCodec.SAME;
import static io.ferberite.spark.codec.DirectCodec.SHORT;
import static io.ferberite.spark.codec.DirectCodec.STRING;
import static io.ferberite.spark.codec.DirectCodec.TUPLE2;
import static io.ferberite.spark.codec.DirectCodec.TUPLE3;
import static io.ferberite.spark.codec.DirectCodec.intAt;
import static io.ferberite.spark.codec.DirectCodec.longAt;

import io.ferberite.spark.compat.Internals;
import io.ferberite.spark.objects.Layout;
import io.ferberite.spark.objects.Layouts;
import java.io.InvalidClassException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;
import scala.Tuple3;

/** Decodes what a {@link DirectWriter} wrote. */
final class DirectReader {
  private static final byte[] NONE = {};
  private static final int CLASS_SLOTS = 64;

  private final Layouts layouts;
  private final @Nullable RecentStrings recent;
  private final Supplier<@Nullable Object> members = this::next;

  /** Chains of the classes so far, by their fingerprints. */
  private final @Nullable NamedClass[] classes = new NamedClass[CLASS_SLOTS];

  private final List<Object> identities = new ArrayList<>();

  /** Rises with each member that has an identity, and so keeps its object from being shared. */
  private int identityCount;

  // A place inside a tuple or an object.
  private byte[] bytes = NONE;
  private int position;

  DirectReader(Layouts layouts, @Nullable RecentStrings recent) {
    this.layouts = layouts;
    this.recent = recent;
  }

  @SuppressWarnings("ReferenceEquality") // Of buffers.
  @Nullable Object read(byte[] field, int start, int length) {
    switch (field[start]) {
      case LONG:
        return longAt(field, start + 1) ^ Long.MIN_VALUE;
      case INT:
        return intAt(field, start + 1) ^ Integer.MIN_VALUE;
      case STRING:
        return string(field, start + 1, start + length);
      case BYTES:
        return Arrays.copyOfRange(field, start + 1, start + length);
      default:
        // Even storing the same reference again would be tracked by the collector.
        if (bytes != field) {
          bytes = field;
        }
        position = start;
        identities.clear();
        return next();
    }
  }

  private @Nullable Object next() {
    byte tag = bytes[position++];
    int start = position;
    switch (tag) {
      case NULL:
        return null;
      case INT:
        return nextInt();
      case LONG:
        position += Long.BYTES;
        return longAt(bytes, start) ^ Long.MIN_VALUE;
      case DOUBLE:
      case RARE_NAN:
        position += Long.BYTES;
        long ordered = longAt(bytes, start);
        return Double.longBitsToDouble(ordered < 0 ? ordered ^ Long.MIN_VALUE : ~ordered);
      case BOOLEAN:
        return nextInt() != 0;
      case BYTE:
        return (byte) nextInt();
      case SHORT:
        return (short) nextInt();
      case CHAR:
        return (char) nextInt();
      case FLOAT:
        int bits = nextInt();
        return Float.intBitsToFloat(bits < 0 ? bits ^ Integer.MAX_VALUE : bits);
      case STRING:
        while (bytes[position++] != 0) {}
        return string(bytes, start, position - 1);
      case BYTES:
        position += Integer.BYTES + intAt(bytes, start);
        return remembered(Arrays.copyOfRange(bytes, start + Integer.BYTES, position));
      case TUPLE2:
        return new Tuple2<>(next(), next());
      case PRIMITIVE_TUPLE2:
        return PrimitiveTuples.of(next(), next());
      case TUPLE3:
        return new Tuple3<>(next(), next(), next());
      case OBJECT:
        return nextObject(nextClass());
      case SAME:
        identityCount++;
        return identities.get(nextInt());
      default:
        throw new IllegalStateException("Ferberite: unknown type tag");
    }
  }

  private Object nextObject(NamedClass type) {
    if (type.layout.hasIdentity) {
      return remembered(type.layout.make(members));
    } else if (recent == null) {
      return type.layout.make(members);
    }
    int start = position;
    RecentObjects.Entry same = type.recent.find(bytes, start);
    if (same != null) {
      position += same.members.length;
      return same.object;
    }
    int countBefore = identityCount;
    Object object = type.layout.make(members);
    if (identityCount == countBefore) {
      type.recent.offer(bytes, start, position, object);
    }
    return object;
  }

  private Object remembered(Object object) {
    identityCount++;
    identities.add(object);
    return object;
  }

  private String string(byte[] source, int start, int end) {
    String text = DirectStrings.read(source, start, end);
    return recent == null ? text : recent.share(text);
  }

  private NamedClass nextClass() {
    int start = position - 1;
    int head = intAt(bytes, start);
    position = start + OBJECT_HEAD_BYTES + (head & MAX_NAME_BYTES);
    int slot = head >> Byte.SIZE & (CLASS_SLOTS - 1);
    for (NamedClass known = classes[slot]; known != null; known = known.next) {
      if (DirectCodec.standsAt(known.header, bytes, start)) {
        return known;
      }
    }
    byte[] header = Arrays.copyOfRange(bytes, start, position);
    String name =
        new String(
            header, OBJECT_HEAD_BYTES, header.length - OBJECT_HEAD_BYTES, StandardCharsets.UTF_8);
    try {
      Layout layout = layouts.named(name, (short) (head >> Byte.SIZE));
      NamedClass named = new NamedClass(header, layout, classes[slot]);
      classes[slot] = named;
      return named;
    } catch (ClassNotFoundException | InvalidClassException failure) {
      throw Internals.rethrow(failure);
    }
  }

  private int nextInt() {
    position += Integer.BYTES;
    return intAt(bytes, position - Integer.BYTES) ^ Integer.MIN_VALUE;
  }

  private static final class NamedClass {
    final byte[] header;
    final RecentObjects recent = new RecentObjects();
    final Layout layout;
    final @Nullable NamedClass next;

    NamedClass(byte[] header, Layout layout, @Nullable NamedClass next) {
      this.header = header;
      this.layout = layout;
      this.next = next;
    }
  }
}
