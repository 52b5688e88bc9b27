package io.ferberite.bench;

import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.ToDoubleFunction;

/** A job's measurements on each engine. */
record Comparison(Job job, String title, Map<Engine, Measurement> results) implements Serializable {
  static double geometricMean(List<Comparison> rows, ToDoubleFunction<Comparison> ratio) {
    return Math.exp(rows.stream().mapToDouble(ratio).map(Math::log).sum() / rows.size());
  }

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

  double floorSeconds() {
    return on(Engine.FLOOR).seconds();
  }

  /** Of the reduce sides, when both have the same memory. */
  double speedUpOverTuned() {
    return on(Engine.TUNED).reduceSeconds() / on(Engine.ROOMY).reduceSeconds();
  }

  /** Not a number if noise has hidden our cost altogether. */
  double costRatio() {
    double ourCost = ours().seconds() - floorSeconds();
    return ourCost > 0 ? (stock().seconds() - floorSeconds()) / ourCost : Double.NaN;
  }

  double bytesPercent() {
    return 100.0 * (double) ours().shuffleBytes() / (double) stock().shuffleBytes();
  }
}
