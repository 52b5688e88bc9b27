package io.ferberite;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;

/** Runs jobs from numbered seeds, and watches the resident memory if there are enough of them. */
public final class Soak {
  /** The compiler, class metadata and malloc settle only slowly. */
  private static final long MAX_GROWTH_MIB = 96;

  public interface Job {
    void run(int seed) throws Exception;
  }

  private Soak() {}

  public static void run(int count, Job job) throws Exception {
    List<Long> residentMib = new ArrayList<>();
    for (int seed = 0; seed < count; seed++) {
      try {
        job.run(seed);
        Leaks.assertNone();
      } catch (Exception | AssertionError failure) {
        throw new AssertionError("seed " + seed, failure);
      }
      if (Faults.THOROUGH && (seed + 1) % (count / 10) == 0) {
        residentMib.add(ThisProcess.statusMib("VmRSS"));
      }
    }
    if (Faults.THOROUGH) {
      System.out.println("Resident MiB after each tenth of " + count + " jobs: " + residentMib);
      assertTrue(residentMib.get(9) - residentMib.get(4) < MAX_GROWTH_MIB, residentMib.toString());
    }
  }

  @SafeVarargs
  public static <T> T pick(Random random, T... choices) {
    return choices[random.nextInt(choices.length)];
  }

  /** Up to {@code most}, with each order of magnitude as likely as the next. */
  public static int size(Random random, int most) {
    return (int) Math.pow(most + 1.0, random.nextDouble());
  }

  /** Neighbouring seeds would start a plain Random alike. */
  public static Random random(long seed) {
    return new Random(new SplittableRandom(seed).nextLong());
  }
}
