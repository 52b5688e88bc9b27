package io.ferberite.bench;

import java.io.IOException;
import java.io.ObjectOutputStream;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** One job on one engine, in a JVM of its own that {@link Launcher} has started. */
abstract class Workload implements AutoCloseable {
  /** How many times its usual records the job has. */
  int size = 1;

  /** Which of the job's parts runs next. */
  int part;

  /** Each part is timed by itself. */
  int partCount() {
    return 1;
  }

  /** Runs the job untimed, which also warms the JVM, and returns a digest of its result. */
  abstract String digest() throws Exception;

  abstract Measurement run() throws Exception;

  @Override
  public abstract void close();

  /** With few cores, the JIT compiler slows the first runs of a short job by half. */
  final void warmUp(double seconds) throws Exception {
    for (double warmed = 0; warmed < seconds; ) {
      warmed += run().seconds();
    }
  }

  /** Takes the job, the engine, the number of runs, the result's file and the warm-up seconds. */
  public static void main(String[] arguments) throws Exception {
    Job job = Job.named(arguments[0]);
    try (Workload workload = job.open(Engine.valueOf(arguments[1]));
        var out = new ObjectOutputStream(Files.newOutputStream(Path.of(arguments[3])))) {
      out.writeObject(
          job.family() == Job.Family.COLD
              ? List.of(workload.measureCold())
              : workload.measure(Integer.parseInt(arguments[2]), Double.parseDouble(arguments[4])));
    } catch (BadInput mistake) {
      System.err.println("\n" + mistake.getMessage());
      System.exit(BadInput.EXIT_STATUS);
    }
  }

  /** From the start of the JVM to the end of its first job. */
  private Measurement measureCold() throws Exception {
    long shuffleBytes = run().shuffleBytes();
    double seconds = (double) ManagementFactory.getRuntimeMXBean().getUptime() / 1e3;
    System.out.printf(" %.2f s", seconds);
    return new Measurement(seconds, 0, shuffleBytes, peakResidentBytes(), digest());
  }

  private List<Measurement> measure(int runCount, double warmUpSeconds) throws Exception {
    List<String> digests = new ArrayList<>();
    for (part = 0; part < partCount(); part++) {
      digests.add(digest());
    }
    List<Measurement> medians = new ArrayList<>();
    for (part = 0; part < partCount(); part++) {
      warmUp(warmUpSeconds);
      List<Measurement> runs = new ArrayList<>();
      for (int left = runCount; left > 0; left--) {
        Measurement run = run();
        System.out.printf(" %.2f s", run.seconds());
        if (run.mapSeconds() > 0) {
          System.out.printf(" (map %.2f)", run.mapSeconds());
        }
        System.out.flush();
        runs.add(run);
      }
      medians.add(Measurement.median(runs).with(peakResidentBytes(), digests.get(part)));
    }
    return medians;
  }

  /** Zero where there is no /proc. */
  static long peakResidentBytes() throws IOException {
    Path status = Path.of("/proc/self/status");
    if (!Files.exists(status)) {
      return 0;
    }
    return Files.readAllLines(status).stream()
        .filter(line -> line.startsWith("VmHWM:"))
        .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")) << 10)
        .sum();
  }
}
