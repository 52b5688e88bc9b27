package io.ferberite;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.function.Executable;

/** What Linux knows and allows of the JVM that runs the tests. */
public final class ThisProcess {
  private ThisProcess() {}

  static File[] descriptors() {
    return new File("/proc/self/fd").listFiles();
  }

  /** Runs with a limit that leaves 128 more file descriptors than are open now. */
  public static void withFewDescriptors(Executable job) throws Throwable {
    var limit = List.of("prlimit", "--pid", ProcessHandle.current().pid());
    String before =
        new Program(Map.of(), limit, "--nofile", "--noheadings", "--output=SOFT").succeed();
    new Program(Map.of(), limit, "--nofile=" + (descriptors().length + 128) + ":").succeed();
    try {
      job.execute();
    } finally {
      new Program(Map.of(), limit, "--nofile=" + before.strip() + ":").succeed();
    }
  }

  /** A figure of this process's memory on Linux, such as VmRSS. */
  public static long statusMib(String name) throws IOException {
    try (var lines = Files.lines(Path.of("/proc/self/status"))) {
      String line = lines.filter(each -> each.startsWith(name)).findFirst().orElseThrow();
      return Long.parseLong(line.replaceAll("\\D", "")) >> 10;
    }
  }
}
