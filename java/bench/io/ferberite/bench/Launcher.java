package io.ferberite.bench;

import java.io.IOException;
import java.io.ObjectInputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Runs a job on each engine in turn, each in a fresh JVM with the same settings. */
final class Launcher {
  static final Path DIRECTORY = Path.of("build", "bench").toAbsolutePath();

  private Launcher() {}

  /** Ends the program if a run fails or if Ferberite's result is not stock's. */
  static Comparison compare(Job job, int runs) throws Exception {
    Map<Engine, Measurement> results = new EnumMap<>(Engine.class);
    for (Engine engine : job.engines()) {
      System.out.printf("%-20s %-10s", job.label(), engine.name().toLowerCase(Locale.ROOT));
      System.out.flush();
      Path result = DIRECTORY.resolve("result");
      runJvm(
          job.host(),
          Workload.class.getName(),
          job.label(),
          engine.name(),
          "" + runs,
          result.toString(),
          "" + job.warmUpSeconds());
      System.out.println();
      try (var in = new ObjectInputStream(Files.newInputStream(result))) {
        results.put(engine, (Measurement) in.readObject());
      }
    }
    Comparison comparison = new Comparison(job, results);
    if (!comparison.ours().digest().equals(comparison.stock().digest())) {
      System.err.println("The results differ: " + results);
      System.exit(1);
    }
    return comparison;
  }

  /** Generates the TPC-H tables that the jobs read, unless they are there. */
  static void prepareTpch(double scale) throws IOException, InterruptedException {
    if (!Files.exists(Tpch.directory(scale))) {
      System.out.println("Generating TPC-H data at scale " + scale + ".");
      runJvm("spark", Tpch.class.getName(), Double.toString(scale));
    }
  }

  static void runJvm(String host, String... arguments) throws IOException, InterruptedException {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-Xmx4g", "@" + DIRECTORY.resolve(host + ".args")));
    command.addAll(List.of(arguments));
    int status = new ProcessBuilder(command).inheritIO().start().waitFor();
    if (status != 0) {
      System.exit(status);
    }
  }
}
