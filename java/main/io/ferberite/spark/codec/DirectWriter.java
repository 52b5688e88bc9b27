package io.ferberite.spark.codec;

import static io.ferberite.spark.codec.DirectCodec.BOOLEAN;
import static io.ferberite.spark.codec.DirectCodec.BYTE;
import static io.ferberite.spark.codec.DirectCodec.BYTES;
import static io.ferberite.spark.codec.DirectCodec.CHAR;
import static io.ferberite.spark.codec.DirectCodec.DOUBLE;
import static io.ferberite.spark.codec.DirectCodec.FLOAT;
import static io.ferberite.spark.codec.DirectCodec.INT;
import static io.ferberite.spark.codec.DirectCodec.LONG;
import static io.ferberite.spark.codec.DirectCodec.MAX_DEPTH;
import static io.ferberite.spark.codec.DirectCodec.MAX_IDENTITIES;
import static io.ferberite.spark.codec.DirectCodec.MAX_LENGTH;
import static io.ferberite.spark.codec.DirectCodec.MAX_NAME_BYTES;
import static io.ferberite.spark.codec.DirectCodec.MAX_OBJECT_BYTES;
import static io.ferberite.spark.codec.DirectCodec.MIN_SHARED_LENGTH;
import static io.ferberite.spark.codec.DirectCodec.NULL;
import static io.ferberite.spark.codec.DirectCodec.OBJECT;
import static io.ferberite.spark.codec.DirectCodec.OBJECT_HEAD_BYTES;
import static io.ferberite.spark.codec.DirectCodec.PRIMITIVE_TUPLE2;
import static io.ferberite.spark.codec.DirectCodec.RARE_NAN;
import static io.ferberite.spark.codec.DirectCodec.SAME;
import static io.ferberite.spark.codec.DirectCodec.SHORT;
import static io.ferberite.spark.codec.DirectCodec.TUPLE2;
import static io.ferberite.spark.codec.DirectCodec.TUPLE3;

import io.ferberite.bridge.RecordBatch;
import io.ferberite.spark.objects.Layout;
import io.ferberite.spark.objects.Layout.Fidelity;
import io.ferberite.spark.objects.Layouts;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;
import scala.Tuple3;

/** Encodes keys, or values, as {@link DirectCodec} says. */
public final class DirectWriter {
  /** A class is no longer tried once this many fields of it in a row have needed the serializer. */
  private static final int MAX_DECLINES = 64;

  /** From here on, a copy of an object costs about what Java serialization takes to refer to it. */
  private static final int MIN_SHARED_OBJECT_BYTES = 512;

  private final RecordBatch out;
  private final Layouts layouts;
  private final Supplier<Fidelity> neededFidelity;
  private final Predicate<Object> isShared;
  private final IdentityHashMap<Class<?>, KnownClass> classes = new IdentityHashMap<>();

  /** The objects of this field that have an identity, in the order in which they were finished. */
  private final List<Object> identities = new ArrayList<>();

  private @Nullable Class<?> declinedClass;
  private int declines;

  /**
   * @param neededFidelity asked once for each class
   * @param isShared whether a long string, array or object should be left to the serializer
   */
  public DirectWriter(
      RecordBatch out,
      Layouts layouts,
      Supplier<Fidelity> neededFidelity,
      Predicate<Object> isShared) {
    this.out = out;
    this.layouts = layouts;
    this.neededFidelity = neededFidelity;
    this.isShared = isShared;
  }

  /** Appends the field. It returns false and appends nothing if that needs a serializer. */
  public boolean tryWrite(@Nullable Object field) {
    if (declines >= MAX_DECLINES && field != null && field.getClass() == declinedClass) {
      return false;
    }
    int start = out.position();
    boolean isWritten = write(field, 0);
    if (!identities.isEmpty()) {
      identities.clear();
    }
    if (isWritten) {
      declines = 0;
    } else if (field != null && out.position() > start) {
      out.rewind(start);
      declines = field.getClass() == declinedClass ? declines + 1 : 1;
      declinedClass = field.getClass();
    }
    return isWritten;
  }

  private boolean write(@Nullable Object field, int depth) {
    if (field instanceof Long) {
      out.writeByteAndLong(LONG, (Long) field ^ Long.MIN_VALUE);
    } else if (field instanceof String) {
      if (!takesLength(field, ((String) field).length())) {
        return false;
      }
      DirectStrings.write((String) field, out, depth > 0);
    } else if (field instanceof Integer) {
      writeInt(INT, (Integer) field);
    } else if (field == null) {
      out.write(NULL);
    } else if (field instanceof Double) {
      long bits = Double.doubleToRawLongBits((Double) field);
      byte tag = bits == Double.doubleToLongBits((Double) field) ? DOUBLE : RARE_NAN;
      out.writeByteAndLong(tag, bits < 0 ? ~bits : bits ^ Long.MIN_VALUE);
    } else if (field instanceof byte[]) {
      return writeBytes((byte[]) field, depth > 0);
    } else {
      return writeSmallPrimitive(field) || (depth < MAX_DEPTH && writeComposite(field, depth + 1));
    }
    return true;
  }

  private boolean takesLength(Object field, int length) {
    return length < MIN_SHARED_LENGTH || (length <= MAX_LENGTH && !isShared.test(field));
  }

  private void writeInt(byte tag, int value) {
    out.write(tag);
    out.writeInt(value ^ Integer.MIN_VALUE);
  }

  private boolean writeSmallPrimitive(Object field) {
    if (field instanceof Boolean) {
      writeInt(BOOLEAN, (Boolean) field ? 1 : 0);
    } else if (field instanceof Float) {
      int bits = Float.floatToIntBits((Float) field);
      writeInt(FLOAT, bits < 0 ? bits ^ Integer.MAX_VALUE : bits);
    } else if (field instanceof Short) {
      writeInt(SHORT, (Short) field);
    } else if (field instanceof Byte) {
      writeInt(BYTE, (Byte) field);
    } else if (field instanceof Character) {
      writeInt(CHAR, (Character) field);
    } else {
      return false;
    }
    return true;
  }

  private boolean writeBytes(byte[] array, boolean nested) {
    if (nested && writeIfSame(array)) {
      return true;
    } else if (!takesLength(array, array.length)) {
      return false;
    }
    out.write(BYTES);
    if (nested) {
      out.writeInt(array.length);
    }
    out.write(array, 0, array.length);
    return !nested || remember(array);
  }

  private boolean writeComposite(Object field, int depth) {
    if (field.getClass() == Tuple3.class) {
      Tuple3<?, ?, ?> triple = (Tuple3<?, ?, ?>) field;
      out.write(TUPLE3);
      return write(triple._1(), depth) && write(triple._2(), depth) && write(triple._3(), depth);
    }
    boolean plain = field.getClass() == Tuple2.class;
    if (!plain && !(field instanceof Tuple2 && PrimitiveTuples.includes(field.getClass()))) {
      return writeObject(field, depth);
    }
    Tuple2<?, ?> pair = (Tuple2<?, ?>) field;
    out.write(plain ? TUPLE2 : PRIMITIVE_TUPLE2);
    return write(pair._1(), depth) && write(pair._2(), depth);
  }

  private boolean writeObject(Object object, int depth) {
    KnownClass known = classes.get(object.getClass());
    if (known == null) {
      known = new KnownClass(object.getClass());
      classes.put(object.getClass(), known);
    }
    Layout layout = known.layout;
    if (layout == null) {
      return false;
    } else if (layout.hasIdentity && writeIfSame(object)) {
      return true;
    }
    int start = out.position();
    out.write(known.header, 0, known.header.length);
    for (int index = 0; index < layout.memberCount; index++) {
      if (!write(layout.member(object, index), depth)
          || out.position() - start > MAX_OBJECT_BYTES) {
        return false;
      }
    }
    if (out.position() - start >= MIN_SHARED_OBJECT_BYTES && isShared.test(object)) {
      return false;
    }
    return !layout.hasIdentity || remember(object);
  }

  @SuppressWarnings("ReferenceEquality") // As the serializer compares.
  private boolean writeIfSame(Object object) {
    for (int number = 0; number < identities.size(); number++) {
      if (identities.get(number) == object && layouts.keepsReferences()) {
        writeInt(SAME, number);
        return true;
      }
    }
    return false;
  }

  private boolean remember(Object object) {
    identities.add(object);
    return identities.size() <= MAX_IDENTITIES;
  }

  private final class KnownClass {
    final @Nullable Layout layout;
    final byte[] header;

    KnownClass(Class<?> type) {
      Layout found = layouts.of(type);
      byte[] name = type.getName().getBytes(StandardCharsets.UTF_8);
      boolean isUsable =
          found != null
              && found.fidelity.compareTo(neededFidelity.get()) >= 0
              && name.length <= MAX_NAME_BYTES;
      layout = isUsable ? found : null;
      header =
          ByteBuffer.allocate(OBJECT_HEAD_BYTES + name.length)
              .put(OBJECT)
              .putShort(found == null ? 0 : found.fingerprint)
              .put((byte) name.length)
              .put(name)
              .array();
    }
  }
}
