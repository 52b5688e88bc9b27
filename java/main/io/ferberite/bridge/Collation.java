package io.ferberite.bridge;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * How a job's keys are ordered: by an order that the engine knows, or by a guess that the user's
 * comparator checks.
 *
 * <p>The comparator has the last word. When it rejects a pair, the guess learns from that pair and
 * the work is redone. When no guess is left, the comparator itself must sort and merge. A guessing
 * collation is for one thread at a time.
 */
public final class Collation {
  /** Each wrong guess costs a sort, or a pass over what has been merged. */
  private static final int MAX_GUESSES = 16;

  /** How many pairs a failed check goes on for, to learn more than one thing. */
  private static final int LESSON_PAIRS = 4000;

  /** What to do about keys that the comparator finds equal although their bytes differ. */
  public enum Ties {
    /** The host defines no order among them. */
    ANY_ORDER,
    /** They must keep their input order, which no byte order can promise. */
    INPUT_ORDER
  }

  private final @Nullable KeyComparator comparator;
  private final Ties ties;
  private final List<OrderGuess> guesses = new ArrayList<>();
  private final KeySample sample = new KeySample();
  private @Nullable KeyOrder order;
  private byte[] lastSlots = {};
  private int guessesLeft = MAX_GUESSES - 1;
  private int pairsSinceViolation;

  private Collation(KeyOrder order, @Nullable KeyComparator comparator, Ties ties) {
    this.order = order;
    this.comparator = comparator;
    this.ties = ties;
  }

  public static Collation known(KeyOrder order) {
    return new Collation(order, null, Ties.INPUT_ORDER);
  }

  public static Collation guessed(KeyComparator comparator, Ties ties) {
    Collation collation = new Collation(KeyOrder.BYTES, comparator, ties);
    collation.guesses.add(new OrderGuess(KeyOrder.BYTES));
    collation.guesses.add(new OrderGuess(KeyOrder.BYTES_AFTER_VINT));
    collation.guesses.add(new OrderGuess(KeyOrder.bytesAfter(Integer.BYTES)));
    collation.guesses.add(new OrderGuess(KeyOrder.bytesAfter(Short.BYTES)));
    return collation;
  }

  public boolean isGuessed() {
    return comparator != null;
  }

  /** The order for the engine, or null if the comparator has ruled out every guess. */
  public @Nullable KeyOrder order() {
    return order;
  }

  KeyComparator comparator() {
    return Objects.requireNonNull(comparator);
  }

  /** Checks that {@code a} may precede {@code b}. After a violation, pairs serve to learn from. */
  void check(byte[] a, int aStart, int aLength, byte[] b, int bStart, int bLength) {
    if (pairsSinceViolation > 0) {
      sample.offer(a, aStart, aLength);
    }
    if (pairsSinceViolation == LESSON_PAIRS) {
      return;
    }
    int sign = comparator().compare(a, aStart, aLength, b, bStart, bLength);
    if (sign == 0
        && ties == Ties.INPUT_ORDER
        && (aLength != bLength || !Bytes.equal(a, aStart, b, bStart, aLength))) {
      guessesLeft = 0;
    } else if (sign <= 0 && pairsSinceViolation == 0) {
      return;
    }
    if (pairsSinceViolation++ == 0) {
      sample.insist(a, aStart, aLength);
      sample.insist(b, bStart, bLength);
    }
    for (OrderGuess guess : guesses) {
      if (sign < 0) {
        guess.learn(a, aStart, aLength, b, bStart, bLength);
      } else if (sign > 0) {
        guess.learn(b, bStart, bLength, a, aStart, aLength);
      }
    }
  }

  /** Returns whether all pairs since the last call were in order. If not, the order changes. */
  boolean endCheck() {
    if (pairsSinceViolation == 0) {
      return true;
    }
    pairsSinceViolation = 0;
    guessFields();
    KeyOrder failed = Objects.requireNonNull(order);
    guesses.removeIf(guess -> !guess.offersOtherThan(failed));
    if (guessesLeft == MAX_GUESSES / 2) {
      // A guess of fields is slower, so it waits for the orders of bytes, but not for ever.
      guesses.sort(Comparator.comparing(guess -> !guess.hasFields()));
    }
    order = guesses.isEmpty() || guessesLeft-- <= 0 ? null : guesses.get(0).best();
    return false;
  }

  /** Adds a guess if the sample shows other fields than before. It replaces the one for those. */
  private void guessFields() {
    byte[] slots = KeyFields.infer(sample.keys());
    if (slots != null && !Arrays.equals(slots, lastSlots)) {
      lastSlots = slots;
      guesses.removeIf(OrderGuess::hasFields);
      guesses.add(new OrderGuess(KeyOrder.ofFields(slots)));
    }
  }
}
