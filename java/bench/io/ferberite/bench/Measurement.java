package io.ferberite.bench;

import java.io.Serializable;
import java.util.Comparator;
import java.util.List;

/**
 * One run of a job, or the median of several.
 *
 * @param mapSeconds the part before the first reduce task, for MapReduce
 * @param digest equal for equal results, or empty if this run made none
 */
record Measurement(
    double seconds, double mapSeconds, long shuffleBytes, long peakResidentBytes, String digest)
    implements Serializable {

  double reduceSeconds() {
    return seconds - mapSeconds;
  }

  static Measurement median(List<Measurement> runs) {
    Comparator<Measurement> byTime = Comparator.comparingDouble(Measurement::seconds);
    return runs.stream().sorted(byTime).toList().get(runs.size() / 2);
  }

  Measurement with(long peakResidentBytes, String digest) {
    return new Measurement(seconds, mapSeconds, shuffleBytes, peakResidentBytes, digest);
  }
}
