package io.ferberite.bench;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** A Java, its flags and a class path, as the build has written them to {@code build/bench}. */
enum Host {
  SPARK,
  SCALA,
  HADOOP,
  SPARK_FOR_COMET,
  COMET;

  /** The jar that the build has just made. */
  static Path currentJar() {
    return Path.of(System.getProperty("ferberite.jar"));
  }

  /** Every JVM gets the same heap, whose size is fixed because touching fresh memory is slow. */
  ProcessBuilder jvm(Path ferberiteJar, String... arguments) throws IOException {
    List<String> command = new ArrayList<>(Files.readAllLines(file("command")));
    command.addAll(List.of("-Xms4g", "-Xmx4g"));
    command.addAll(List.of(arguments));
    ProcessBuilder jvm = new ProcessBuilder(command).inheritIO();
    String classPath = ferberiteJar + File.pathSeparator + Files.readString(file("classpath"));
    jvm.environment().put("CLASSPATH", classPath);
    // Spark looks for these before it starts executors.
    Path home = Files.createDirectories(Launcher.DIRECTORY.resolve("spark-home/jars")).getParent();
    jvm.environment().put("SPARK_HOME", String.valueOf(home));
    jvm.environment().put("SPARK_SCALA_VERSION", "2.13");
    jvm.environment().put("SPARK_LOCAL_IP", "127.0.0.1");
    return jvm;
  }

  /** Runs a JVM to its end, and ends the program if it fails. */
  void run(String... arguments) throws IOException, InterruptedException {
    int status = jvm(currentJar(), arguments).start().waitFor();
    if (status != 0) {
      System.exit(status);
    }
  }

  private Path file(String kind) {
    return Launcher.DIRECTORY.resolve(name().toLowerCase(Locale.ROOT) + "." + kind);
  }
}
