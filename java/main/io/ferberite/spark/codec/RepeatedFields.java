package io.ferberite.spark.codec;

import java.lang.ref.WeakReference;
import org.jspecify.annotations.Nullable;

/**
 * Notices a map that emits one long string, array or object again. Java serialization then writes
 * it once and its reader shares it, which no number of copies can match.
 */
final class RepeatedFields {
  private static final int SLOTS = 1 << 12;

  private @Nullable WeakReference<?>[] recent = {};
  private boolean begun;

  /** Whether this field or an earlier one has been a repeat. */
  boolean haveBegunWith(Object field) {
    begun = begun || isRepeat(field);
    return begun;
  }

  @SuppressWarnings("ReferenceEquality") // As the serializer compares.
  private boolean isRepeat(Object field) {
    recent = recent.length == 0 ? new WeakReference<?>[SLOTS] : recent;
    int slot = System.identityHashCode(field) & (SLOTS - 1);
    WeakReference<?> earlier = recent[slot];
    recent[slot] = new WeakReference<>(field);
    return earlier != null && earlier.get() == field;
  }
}
