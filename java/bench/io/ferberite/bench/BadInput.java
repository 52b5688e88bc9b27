package io.ferberite.bench;

/** A mistake in what the user typed. It is shown as one line, without a stack trace. */
final class BadInput extends RuntimeException {
  static final int EXIT_STATUS = 2;

  BadInput(String message) {
    super(message);
  }
}
