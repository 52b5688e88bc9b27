package io.ferberite.bench;

import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** {@code make bench}. The method is in docs/performance.md. */
public final class Benchmark {
  static final double TPCH_SCALE = 2;

  private static final Path RESULTS = Launcher.DIRECTORY.resolve("turns");

  private Benchmark() {}

  public static void main(String[] arguments) throws Exception {
    Files.createDirectories(RESULTS);
    try {
      measure();
    } catch (BadInput mistake) {
      System.err.println(mistake.getMessage());
      System.exit(BadInput.EXIT_STATUS);
    }
    report();
  }

  private static void measure() throws Exception {
    Choices choices = new Choices();
    for (Job job : choices.jobs) {
      if (job.family() == Job.Family.SQL
          || job.family() == Job.Family.PIPELINE
          || job == Job.ROWS_TEXT
          || job == Job.JOIN_ORDERS) {
        Launcher.prepareTpch(TPCH_SCALE);
      } else if (job.family() == Job.Family.TPCH) {
        Launcher.prepareTpch(TpchWorkload.SCALE);
      }
      List<Comparison> rows = choices.launcher(job).compare();
      try (var out = new ObjectOutputStream(Files.newOutputStream(RESULTS.resolve(job.label())))) {
        out.writeObject(rows);
      }
    }
  }

  /** Shows the latest result of every job that has run, so the benchmark can be run in parts. */
  private static void report() throws Exception {
    Map<Job.Family, List<Comparison>> families = new EnumMap<>(Job.Family.class);
    for (Job job : Job.values()) {
      Path result = RESULTS.resolve(job.label());
      if (Files.exists(result)) {
        families.computeIfAbsent(job.family(), key -> new ArrayList<>()).addAll(read(result));
      }
    }
    StringBuilder tables = new StringBuilder();
    families.forEach(
        (family, rows) -> tables.append("\n## " + family.title + "\n\n" + Table.render(rows)));
    System.out.print(tables);
    Files.writeString(Launcher.DIRECTORY.resolve("results.md"), tables);
    families.values().forEach(rows -> rows.removeIf(row -> !row.turns().containsKey(Engine.STOCK)));
    families.values().removeIf(List::isEmpty);
    Files.writeString(Launcher.DIRECTORY.resolve("speed.svg"), Chart.render(families));
    System.out.println("\nThe tables and a chart are in build/bench: results.md and speed.svg.");
  }

  private static List<Comparison> read(Path file) throws Exception {
    try (var in = new ObjectInputStream(Files.newInputStream(file))) {
      return ((List<?>) in.readObject()).stream().map(Comparison.class::cast).toList();
    }
  }
}
