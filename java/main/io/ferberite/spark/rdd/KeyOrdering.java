package io.ferberite.spark.rdd;

import static io.ferberite.spark.codec.DirectCodec.DOUBLE;
import static io.ferberite.spark.codec.DirectCodec.INT;
import static io.ferberite.spark.codec.DirectCodec.LONG;
import static io.ferberite.spark.codec.DirectCodec.STRING;

import io.ferberite.bridge.ExternalSorter;
import io.ferberite.bridge.KeyOrder;
import io.ferberite.spark.codec.PairDecoder;
import io.ferberite.spark.compat.Internals;
import java.util.Comparator;
import org.apache.spark.TaskContext;
import org.jspecify.annotations.Nullable;

/** A dependency's ordering for the engine: recognised by its exact class, or else guessed. */
public final class KeyOrdering {
  private KeyOrdering() {}

  /** Any order that brings equal keys together. */
  static ExternalSorter.Options forGrouping() {
    return withPattern(new ExternalSorter.Options(KeyOrder.BYTES), KeyPattern.GROUPABLE);
  }

  private static ExternalSorter.Options withPattern(
      ExternalSorter.Options options, KeyPattern keys) {
    options.pattern = keys.places();
    options.keepsTies = true;
    return options;
  }

  /** Null if the order has to be guessed. */
  public static ExternalSorter.@Nullable Options known(Comparator<?> ordering) {
    Object inner = ordering;
    KeyOrder order = KeyOrder.BYTES;
    while (true) {
      String name = nameOf(inner);
      if (name.equals("scala.math.Ordering$Reverse")) {
        order = order.reversed();
        inner = Internals.fieldIfPresent(inner, "outer");
      } else if (name.equals("scala.math.LowPriorityOrderingImplicits$$anon$3")) {
        // The Java API's wrapper of a Comparator.
        inner = Internals.fieldIfPresent(inner, "cmp$1");
      } else {
        break;
      }
    }
    String name = nameOf(inner);
    boolean reversed =
        name.equals("java.util.Collections$ReverseComparator")
            || name.equals("org.sparkproject.guava.collect.ReverseNaturalOrdering");
    KeyPattern keys = reversed ? comparables() : ascending(inner);
    return keys == null
        ? null
        : withPattern(new ExternalSorter.Options(reversed ? order.reversed() : order), keys);
  }

  @SuppressWarnings("unchecked") // It is given only keys that the map wrote.
  static ExternalSorter.Options guessed(
      Comparator<?> ordering, PairDecoder keys, TaskContext context) {
    Comparator<@Nullable Object> user = (Comparator<@Nullable Object>) ordering;
    ExternalSorter.Options guess =
        new ExternalSorter.Options(
            (a, aStart, aLength, b, bStart, bLength) -> {
              context.killTaskIfInterrupted();
              return user.compare(keys.read(a, aStart, aLength), keys.read(b, bStart, bLength));
            },
            context::killTaskIfInterrupted);
    return withPattern(guess, KeyPattern.ANY_DIRECT);
  }

  private static @Nullable KeyPattern ascending(@Nullable Object ordering) {
    if (!nameOf(ordering).equals("scala.math.Ordering$Tuple2Ordering")) {
      return scalar(ordering);
    }
    KeyPattern first = scalar(Internals.fieldIfPresent(ordering, "ord1"));
    KeyPattern second = ascending(Internals.fieldIfPresent(ordering, "ord2"));
    return first == null || second == null ? null : KeyPattern.pair(first, second);
  }

  private static @Nullable KeyPattern scalar(@Nullable Object ordering) {
    switch (nameOf(ordering)) {
      case "scala.math.Ordering$Int$":
        return KeyPattern.oneTypeOf(INT);
      case "scala.math.Ordering$Long$":
        return KeyPattern.oneTypeOf(LONG);
      case "scala.math.Ordering$String$":
        return KeyPattern.oneTypeOf(STRING);
      case "scala.math.Ordering$Double$":
      case "scala.math.Ordering$DeprecatedDoubleOrdering$":
      case "scala.math.Ordering$Double$TotalOrdering$":
      case "scala.math.Ordering$Double$IeeeOrdering$":
        return KeyPattern.oneTypeOf(DOUBLE);
      case "java.util.Comparators$NaturalOrderComparator":
      case "org.sparkproject.guava.collect.NaturalOrdering":
        return comparables();
      default:
        return null;
    }
  }

  private static KeyPattern comparables() {
    return KeyPattern.oneTypeOf(INT, LONG, DOUBLE, STRING);
  }

  private static String nameOf(@Nullable Object ordering) {
    return ordering == null ? "" : ordering.getClass().getName();
  }
}
