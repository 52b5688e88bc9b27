package io.ferberite.spark.objects;

import io.ferberite.spark.objects.Layout.Fidelity;
import java.lang.reflect.Array;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.sql.Timestamp;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.Date;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/** Library classes with serialized forms of their own, each of which keeps the whole value. */
final class LibraryLayouts {
  /** A long holds any integer of this many digits. */
  private static final int LONG_DIGITS = 18;

  /** A longer array would only be copied to be declined. */
  private static final int MAX_ARRAY_BYTES = 32 << 10;

  private static final Map<Class<?>, Layout> LAYOUTS = new HashMap<>();

  static {
    two(UUID.class, UUID::getMostSignificantBits, UUID::getLeastSignificantBits, UUID::new);
    two(
        Instant.class,
        Instant::getEpochSecond,
        Instant::getNano,
        (Long seconds, Integer nanos) -> Instant.ofEpochSecond(seconds, nanos));
    one(LocalDate.class, LocalDate::toEpochDay, LocalDate::ofEpochDay);
    two(
        LocalDateTime.class,
        time -> time.toEpochSecond(ZoneOffset.UTC),
        LocalDateTime::getNano,
        (Long seconds, Integer nanos) ->
            LocalDateTime.ofEpochSecond(seconds, nanos, ZoneOffset.UTC));
    two(BigDecimal.class, BigDecimal::scale, LibraryLayouts::unscaled, LibraryLayouts::decimal);
    // Kryo drops any other context.
    one(
        scala.math.BigDecimal.class,
        number ->
            number.mc().equals(scala.math.BigDecimal.defaultMathContext())
                ? number.bigDecimal()
                : Layout.DECLINED,
        number -> new scala.math.BigDecimal((BigDecimal) number));
    addDates();
    addArray(boolean[].class, 1, Platform.BOOLEAN_ARRAY_OFFSET);
    addArray(short[].class, Short.BYTES, Platform.SHORT_ARRAY_OFFSET);
    addArray(int[].class, Integer.BYTES, Platform.INT_ARRAY_OFFSET);
    addArray(long[].class, Long.BYTES, Platform.LONG_ARRAY_OFFSET);
    addArray(float[].class, Float.BYTES, Platform.FLOAT_ARRAY_OFFSET);
    addArray(double[].class, Double.BYTES, Platform.DOUBLE_ARRAY_OFFSET);
  }

  private LibraryLayouts() {}

  /** For an enum or a Scala object, the serializer must be known to give the same instance. */
  @SuppressWarnings("EnumOrdinal") // Every task has the same enum.
  static @Nullable Layout of(Class<?> type) throws ReflectiveOperationException {
    if (Enum.class.isAssignableFrom(type)) {
      Object[] constants = (type.isEnum() ? type : type.getSuperclass()).getEnumConstants();
      return ofOne(type, constant -> ((Enum<?>) constant).ordinal(), ordinal -> constants[ordinal]);
    } else if (isScalaObject(type)) {
      Object only = type.getField("MODULE$").get(null);
      return ofOne(type, instance -> isSame(instance, only) ? 0 : Layout.DECLINED, zero -> only);
    }
    return LAYOUTS.get(type);
  }

  static boolean isScalaObject(Class<?> type) {
    return type.getName().endsWith("$");
  }

  @SuppressWarnings("ReferenceEquality")
  private static boolean isSame(Object a, Object b) {
    return a == b;
  }

  @SuppressWarnings("JavaUtilDate") // They are the user's.
  private static void addDates() {
    one(Date.class, Date::getTime, Date::new);
    one(java.sql.Date.class, Date::getTime, java.sql.Date::new);
    two(
        Timestamp.class,
        Timestamp::getTime,
        Timestamp::getNanos,
        (Long millis, Integer nanos) -> {
          Timestamp time = new Timestamp(millis);
          time.setNanos(nanos);
          return time;
        });
  }

  private static Object unscaled(BigDecimal number) {
    BigInteger digits = number.unscaledValue();
    return number.precision() <= LONG_DIGITS ? (Object) digits.longValue() : digits.toByteArray();
  }

  private static BigDecimal decimal(Integer scale, Object unscaled) {
    return unscaled instanceof Long
        ? BigDecimal.valueOf((Long) unscaled, scale)
        : new BigDecimal(new BigInteger((byte[]) unscaled), scale);
  }

  /** Its one member is its bytes. Every platform that has our library is little-endian. */
  private static void addArray(Class<?> type, int width, int offset) {
    LAYOUTS.put(
        type,
        new Layout(type, 1, Fidelity.SNAPSHOT, true, "") {
          @Override
          public Object member(Object array, int index) {
            if (Array.getLength(array) > MAX_ARRAY_BYTES / width) {
              return DECLINED;
            }
            byte[] bytes = new byte[Array.getLength(array) * width];
            Platform.copyMemory(array, offset, bytes, Platform.BYTE_ARRAY_OFFSET, bytes.length);
            return bytes;
          }

          @Override
          public Object make(Supplier<@Nullable Object> members) {
            byte[] bytes = (byte[]) Objects.requireNonNull(members.get());
            int length = bytes.length / width;
            Object array = Array.newInstance(type.getComponentType(), length);
            Platform.copyMemory(
                bytes, Platform.BYTE_ARRAY_OFFSET, array, offset, (long) length * width);
            return array;
          }
        });
  }

  private static <T, A> void one(Class<T> type, Function<T, A> member, Function<A, T> make) {
    LAYOUTS.put(type, ofOne(type, member, make));
  }

  @SuppressWarnings("unchecked") // The member is what was taken.
  private static <T, A> Layout ofOne(Class<T> type, Function<T, A> member, Function<A, ?> make) {
    return new Value(type, 1) {
      @Override
      public Object member(Object instance, int index) {
        return member.apply((T) instance);
      }

      @Override
      public Object make(Supplier<@Nullable Object> members) {
        return make.apply((A) members.get());
      }
    };
  }

  @SuppressWarnings("unchecked") // The members are what was taken.
  private static <T, A, B> void two(
      Class<T> type, Function<T, A> first, Function<T, B> second, BiFunction<A, B, T> make) {
    LAYOUTS.put(
        type,
        new Value(type, 2) {
          @Override
          public Object member(Object instance, int index) {
            return index == 0 ? first.apply((T) instance) : second.apply((T) instance);
          }

          @Override
          public Object make(Supplier<@Nullable Object> members) {
            return make.apply((A) members.get(), (B) members.get());
          }
        });
  }

  /** The old dates have setters, but records hold them as values. */
  private abstract static class Value extends Layout {
    Value(Class<?> type, int memberCount) {
      super(type, memberCount, Fidelity.ORIGINAL, Date.class.isAssignableFrom(type), "");
    }
  }
}
