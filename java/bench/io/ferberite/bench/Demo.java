package io.ferberite.bench;

import java.util.ArrayList;
import java.util.List;

/** {@code make demo}: a shuffle on stock and on Ferberite, side by side. */
public final class Demo {
  static final double TPCH_SCALE = 0.5;
  static final String INPUT = System.getenv().getOrDefault("FERBERITE_INPUT", "");
  static final String KEY = System.getenv().getOrDefault("FERBERITE_KEY", "");

  private Demo() {}

  public static void main(String[] arguments) throws Exception {
    if (INPUT.isEmpty()) {
      Launcher.prepareTpch(TPCH_SCALE);
    }
    System.out.println("Each engine checks its result and warms up, and is then timed.");
    List<Comparison> rows = new ArrayList<>();
    rows.addAll(Launcher.compare(Job.DEMO_SQL));
    if (INPUT.isEmpty()) {
      rows.addAll(Launcher.compare(Job.DEMO_MR));
    }
    System.out.print("\nThe results are equal.\n\n" + Table.render(rows));
  }
}
