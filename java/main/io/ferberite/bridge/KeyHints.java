package io.ferberite.bridge;

import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * What a host knows of a key's fields, for the engine's first guess of their order. The comparator
 * checks that guess like any other, so a wrong hint only costs time.
 *
 * <p>A field is eight numbers: its kind, its direction, its null branch, and five arguments.
 */
public final class KeyHints {
  /** For a field that is no union with null. */
  public static final int NEVER_NULL = -1;

  private static final int ARGUMENT_COUNT = 5;

  /** The engine knows these by their ordinals. {@code src/order/encoded} has their layouts. */
  public enum Kind {
    BYTE,
    TEXT,
    /** Takes its length. */
    FIXED,
    FLOAT,
    DOUBLE,
    AVRO_FLOAT,
    AVRO_DOUBLE,
    AVRO_INTEGER,
    AVRO_STRING,
    PIG_VALUE,
    /** Takes its first column and character, its last column and character, and the separator. */
    TEXT_COLUMN,
    /** The same, read as a decimal number. */
    NUMERIC_COLUMN,
    AVRO_BOOLEAN
  }

  /** The engine knows these by their ordinals. */
  public enum Direction {
    UNKNOWN,
    ASCENDING,
    DESCENDING,
    IGNORED
  }

  private final IntStream.Builder numbers = IntStream.builder();

  /** Adds a field whose direction the engine finds out. */
  public void add(Kind kind) {
    add(kind, Direction.UNKNOWN, NEVER_NULL);
  }

  @SuppressWarnings("EnumOrdinal") // The engine is in the same jar.
  public void add(Kind kind, Direction direction, int nullBranch, int... arguments) {
    numbers.add(kind.ordinal()).add(direction.ordinal()).add(nullBranch);
    Arrays.stream(Arrays.copyOf(arguments, ARGUMENT_COUNT)).forEach(numbers);
  }

  /** No field can be added after this. */
  public int[] toArray() {
    return numbers.build().toArray();
  }
}
