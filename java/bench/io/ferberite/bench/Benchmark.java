package io.ferberite.bench;

import java.io.ObjectOutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;

/** {@code make bench}. The method is in docs/performance.md. */
public final class Benchmark {
  static final double TPCH_SCALE = 2;

  private static final Path RESULTS = Launcher.DIRECTORY.resolve("results");

  private Benchmark() {}

  public static void main(String[] arguments) throws Exception {
    Files.createDirectories(RESULTS);
    for (Job job : chosenJobs()) {
      if (job.family() == Job.Family.SQL || job == Job.JOIN_ORDERS) {
        Launcher.prepareTpch(TPCH_SCALE);
      } else if (job.family() == Job.Family.TPCH) {
        Launcher.prepareTpch(TpchWorkload.SCALE);
      }
      List<Comparison> rows = Launcher.compare(job);
      try (var out = new ObjectOutputStream(Files.newOutputStream(RESULTS.resolve(job.label())))) {
        out.writeObject(rows);
      }
    }
    report();
  }

  /** Shows the latest result of every job that has run, so the benchmark can be run in parts. */
  private static void report() throws Exception {
    Map<Job.Family, List<Comparison>> families = new EnumMap<>(Job.Family.class);
    for (Job job : Job.values()) {
      Path result = RESULTS.resolve(job.label());
      if (Files.exists(result)) {
        families
            .computeIfAbsent(job.family(), key -> new ArrayList<>())
            .addAll(Launcher.readList(result, Comparison.class));
      }
    }
    StringBuilder tables = new StringBuilder();
    families.forEach(
        (family, rows) -> tables.append("\n## " + family.title + "\n\n" + Table.render(rows)));
    System.out.print(tables);
    Files.writeString(Launcher.DIRECTORY.resolve("results.md"), tables);
    Files.writeString(Launcher.DIRECTORY.resolve("speed.svg"), Chart.render(families));
    System.out.println("\nThe tables and a chart are in build/bench: results.md and speed.svg.");
  }

  /** JOBS lists jobs by name, or whole families by their first word. */
  private static List<Job> chosenJobs() {
    List<Job> all =
        Arrays.stream(Job.values()).filter(job -> job.family() != Job.Family.DEMO).toList();
    String wanted = System.getenv().getOrDefault("FERBERITE_JOBS", "").toLowerCase(Locale.ROOT);
    List<Job> chosen = new ArrayList<>();
    for (String word : Pattern.compile("[,\\s]+").splitAsStream(wanted.strip()).toList()) {
      List<Job> matches =
          all.stream()
              .filter(
                  job ->
                      word.isEmpty()
                          || job.label().equals(word)
                          || job.family().name().equalsIgnoreCase(word))
              .toList();
      if (matches.isEmpty()) {
        System.err.println("No job " + word + ". Try " + all.stream().map(Job::label).toList());
        System.exit(BadInput.EXIT_STATUS);
      }
      chosen.addAll(matches);
    }
    return chosen.stream().distinct().toList();
  }
}
