package io.ferberite.bench;

import java.nio.file.Files;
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
  private static final int RUNS = 3;

  private Benchmark() {}

  public static void main(String[] arguments) throws Exception {
    Map<Job.Group, List<Comparison>> groups = new EnumMap<>(Job.Group.class);
    for (Job job : chosenJobs()) {
      if (job.label().contains("sql")) {
        Launcher.prepareTpch(TPCH_SCALE);
      }
      groups.computeIfAbsent(job.group, key -> new ArrayList<>()).add(Launcher.compare(job, RUNS));
    }
    StringBuilder report = new StringBuilder();
    groups.values().forEach(rows -> report.append('\n').append(Table.render(rows)));
    System.out.print(report);
    Files.writeString(Launcher.DIRECTORY.resolve("results.md"), report);
  }

  /** JOBS lists jobs by name, or whole families by their first word. */
  private static List<Job> chosenJobs() {
    List<Job> all = Arrays.stream(Job.values()).filter(job -> job.group != Job.Group.DEMO).toList();
    String wanted = System.getenv().getOrDefault("FERBERITE_JOBS", "").toLowerCase(Locale.ROOT);
    List<Job> chosen = new ArrayList<>();
    for (String word : Pattern.compile("[,\\s]+").splitAsStream(wanted.strip()).toList()) {
      List<Job> matches =
          all.stream()
              .filter(
                  job ->
                      word.isEmpty()
                          || job.label().equals(word)
                          || job.label().replaceFirst("-.*", "").equals(word))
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
