package io.ferberite.bridge;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Brings a list of runs down to a fan-in, by the engine's plan. */
public final class MergePlan {
  /** Merges some runs into one, and disposes of them. */
  public interface Step<T> {
    T merge(List<T> group) throws IOException;
  }

  private MergePlan() {}

  public static <T> void reduce(List<T> runs, int fanIn, Step<T> step) throws IOException {
    int[] groups = Native.mergePlan(runs.size(), fanIn);
    for (int at = 0; at < groups.length; at += 2) {
      int start = groups[at];
      List<T> group = runs.subList(start, start + groups[at + 1]);
      T merged = step.merge(new ArrayList<>(group));
      group.clear();
      runs.add(start, merged);
    }
  }
}
