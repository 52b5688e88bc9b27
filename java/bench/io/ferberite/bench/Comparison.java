package io.ferberite.bench;

import java.util.Map;
import java.util.Objects;

/** A job's measurements on each engine. */
record Comparison(Job job, Map<Engine, Measurement> results) {
  Measurement on(Engine engine) {
    return Objects.requireNonNull(results.get(engine));
  }

  Measurement stock() {
    return on(Engine.STOCK);
  }

  Measurement ours() {
    return on(Engine.FERBERITE);
  }

  double speedUp() {
    return stock().seconds() / ours().seconds();
  }

  /** Not a number for a job without a floor. */
  double floorSeconds() {
    return results.containsKey(Engine.FLOOR) ? on(Engine.FLOOR).seconds() : Double.NaN;
  }

  double tunedReduceSeconds() {
    return results.containsKey(Engine.TUNED) ? on(Engine.TUNED).reduceSeconds() : Double.NaN;
  }

  double costRatio() {
    return (stock().seconds() - floorSeconds()) / (ours().seconds() - floorSeconds());
  }

  double bytesPercent() {
    return 100.0 * (double) ours().shuffleBytes() / (double) stock().shuffleBytes();
  }
}
