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
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Runs a job on each engine in turn, each in a fresh JVM with the same settings. */
final class Launcher {
  static final Path DIRECTORY = Path.of("build", "bench").toAbsolutePath();

  private static final int RUNS = 3;
  private static final int COLD_JVMS = 7;

  private Launcher() {}

  /** One for each part of the job. Ends the program if Ferberite's result is not stock's. */
  static List<Comparison> compare(Job job) throws Exception {
    Map<Engine, List<Measurement>> results = new EnumMap<>(Engine.class);
    boolean cold = job.family() == Job.Family.COLD;
    for (int round = 0; round < (cold ? COLD_JVMS : 1); round++) {
      for (Engine engine : job.engines()) {
        results.computeIfAbsent(engine, key -> new ArrayList<>()).addAll(measure(job, engine));
      }
    }
    if (cold) {
      results.replaceAll((engine, jvms) -> List.of(Measurement.median(jvms)));
    }
    int partCount = results.values().iterator().next().size();
    return IntStream.range(0, partCount).mapToObj(part -> compare(job, results, part)).toList();
  }

  private static Comparison compare(Job job, Map<Engine, List<Measurement>> results, int part) {
    Map<Engine, Measurement> ofPart = new EnumMap<>(Engine.class);
    results.forEach((engine, parts) -> ofPart.put(engine, parts.get(part)));
    String title = job.api == Job.Api.QUERIES ? job.title + " " + (part + 1) : job.title;
    Comparison comparison = new Comparison(job, title, ofPart);
    if (Stream.of(Engine.FERBERITE, Engine.ROOMY)
        .filter(ofPart::containsKey)
        .anyMatch(ours -> !comparison.on(ours).digest().equals(comparison.stock().digest()))) {
      System.err.println("The results differ: " + comparison);
      System.exit(1);
    }
    return comparison;
  }

  private static List<Measurement> measure(Job job, Engine engine) throws Exception {
    System.out.printf("%-20s %-10s", job.label(), engine.name().toLowerCase(Locale.ROOT));
    System.out.flush();
    Path result = DIRECTORY.resolve("result");
    runJvm(
        job.host(engine),
        Workload.class.getName(),
        job.label(),
        engine.name(),
        "" + RUNS,
        result.toString(),
        "" + job.warmUpSeconds());
    System.out.println();
    return readList(result, Measurement.class);
  }

  static <T> List<T> readList(Path file, Class<T> type) throws Exception {
    try (var in = new ObjectInputStream(Files.newInputStream(file))) {
      return ((List<?>) in.readObject()).stream().map(type::cast).toList();
    }
  }

  /** Generates the TPC-H tables, unless they are there. */
  static void prepareTpch(double scale) throws IOException, InterruptedException {
    if (!Files.exists(Tpch.directory(scale))) {
      System.out.println("Generating TPC-H data at scale " + scale + ".");
      runJvm("spark", Tpch.class.getName(), Double.toString(scale));
    }
  }

  /** Ends the program if the JVM fails. */
  static void runJvm(String host, String... arguments) throws IOException, InterruptedException {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-Xmx4g", "@" + DIRECTORY.resolve(host + ".args")));
    command.addAll(List.of(arguments));
    ProcessBuilder jvm = new ProcessBuilder(command).inheritIO();
    // Spark looks for these before it starts executors.
    Path home = Files.createDirectories(DIRECTORY.resolve("spark-home/jars")).getParent();
    jvm.environment().put("SPARK_HOME", String.valueOf(home));
    jvm.environment().put("SPARK_SCALA_VERSION", "2.13");
    jvm.environment().put("SPARK_LOCAL_IP", "127.0.0.1");
    int status = jvm.start().waitFor();
    if (status != 0) {
      System.exit(status);
    }
  }
}
