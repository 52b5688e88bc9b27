package io.ferberite.hadoop.frameworks;

import io.ferberite.bridge.KeyHints;
import io.ferberite.bridge.KeyHints.Kind;
import java.util.Collections;
import java.util.List;

/**
 * A key of Pig's is a byte that says if it is null, its value, and the number of a join's input.
 */
final class PigKeys {
  /** Counting each tuple as a value too. The engine stops at the end of a key. */
  private static final int MAX_VALUES = 32;

  private PigKeys() {}

  static void describe(Class<?> keyClass, Object comparator, KeyHints hints) {
    List<Kind> values = valuesOf(keyClass);
    // A job that only groups or joins has a comparator of plain bytes.
    boolean onlyGroups = comparator.getClass().getName().contains(".JobControlCompiler$");
    if (!values.isEmpty() && !onlyGroups) {
      hints.add(Kind.BYTE);
      values.forEach(hints::add);
      hints.add(Kind.BYTE);
    }
  }

  /** The integers and dates are in the order of their bytes, which needs no hint. */
  private static List<Kind> valuesOf(Class<?> keyClass) {
    switch (keyClass.getName()) {
      case "org.apache.pig.impl.io.NullableFloatWritable":
        return Collections.singletonList(Kind.FLOAT);
      case "org.apache.pig.impl.io.NullableDoubleWritable":
        return Collections.singletonList(Kind.DOUBLE);
      case "org.apache.pig.impl.io.NullableText":
        return Collections.singletonList(Kind.TEXT);
      case "org.apache.pig.impl.io.NullableBytesWritable":
      case "org.apache.pig.impl.io.NullableTuple":
        return Collections.nCopies(MAX_VALUES, Kind.PIG_VALUE);
      default:
        return Collections.emptyList();
    }
  }
}
