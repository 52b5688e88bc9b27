package io.ferberite.bridge;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Brings a list of runs down to a fan-in, rewriting as few as it can and keeping their order. */
public final class MergePlan {
  /** Merges some runs into one, and disposes of them. */
  public interface Step<T> {
    T merge(List<T> group) throws IOException;
  }

  private MergePlan() {}

  public static <T> void reduce(List<T> runs, int fanIn, Step<T> step) throws IOException {
    for (int start = 0; runs.size() > fanIn; start++) {
      int count = Math.min(fanIn, runs.size() - fanIn + 1);
      if (start + count > runs.size()) {
        start = 0;
      }
      List<T> group = runs.subList(start, start + count);
      T merged = step.merge(new ArrayList<>(group));
      group.clear();
      runs.add(start, merged);
    }
  }
}
