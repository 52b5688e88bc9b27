package io.ferberite;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ferberite.bridge.NativeLibrary;
import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A process that a test has started, with its output in a file. Closing ends it and its children.
 */
public final class Program implements AutoCloseable {
  public static final String JAVA = System.getProperty("java.home") + "/bin/java";
  private static final int PATIENCE_SECONDS = 150;

  private final Process process;
  private final Path log;

  /** An argument may be a list of arguments. */
  public Program(Map<String, ?> environment, Object... command) throws IOException {
    Path folder = Files.createTempDirectory("program");
    log = folder.resolve("output");
    ProcessBuilder builder =
        new ProcessBuilder(
            Stream.of(command)
                .flatMap(part -> part instanceof List<?> list ? list.stream() : Stream.of(part))
                .map(Object::toString)
                .toList());
    builder.environment().remove("LD_PRELOAD");
    environment.forEach((name, value) -> builder.environment().put(name, value.toString()));
    process =
        builder
            .directory(folder.toFile())
            .redirectErrorStream(true)
            .redirectOutput(log.toFile())
            .start();
  }

  /** The entries of this JVM's class path, but for Ferberite's jar. */
  public static String classPathWithoutFerberite() {
    return Stream.of(System.getProperty("java.class.path").split(File.pathSeparator, -1))
        .filter(entry -> !entry.equals(ferberiteJar().toString()))
        .collect(Collectors.joining(File.pathSeparator));
  }

  public static Path ferberiteJar() {
    return Path.of(
        URI.create(
            NativeLibrary.class.getProtectionDomain().getCodeSource().getLocation().toString()));
  }

  public static int freePort() throws IOException {
    try (ServerSocket socket = new ServerSocket(0, 0, InetAddress.getLoopbackAddress())) {
      return socket.getLocalPort();
    }
  }

  public static void await(String what, Callable<Boolean> condition) throws Exception {
    for (int waits = 0; !condition.call(); waits++) {
      assertTrue(waits < 10 * PATIENCE_SECONDS, "waited in vain for " + what);
      Thread.sleep(100);
    }
  }

  public String output() throws IOException {
    return Files.readString(log, StandardCharsets.ISO_8859_1);
  }

  /** Returns the first match in the output, once there is one. */
  public String awaitOutput(String regex) throws Exception {
    Pattern pattern = Pattern.compile(regex);
    await(regex, () -> !process.isAlive() || pattern.matcher(output()).find());
    Matcher match = pattern.matcher(output());
    assertTrue(match.find(), output());
    return match.group();
  }

  /** Ends its input, and returns its exit status. */
  public int finish() throws Exception {
    process.getOutputStream().close();
    assertTrue(process.waitFor(PATIENCE_SECONDS, TimeUnit.SECONDS), output());
    return process.exitValue();
  }

  /** Returns the output of a program that must succeed. */
  public String succeed() throws Exception {
    try (Program closing = this) {
      assertEquals(0, finish(), output());
      return output();
    }
  }

  @Override
  public void close() {
    List<ProcessHandle> children = process.descendants().toList();
    process.destroyForcibly();
    children.forEach(ProcessHandle::destroyForcibly);
  }
}
