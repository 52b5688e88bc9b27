package io.ferberite.deployment;

import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ferberite.Program;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** PySpark's own distribution, and its UI and History Server in a browser. */
class PySparkTest {
  private static final Path BIN = Path.of(System.getProperty("python"), "bin");

  @TempDir Path folder;

  @Test
  void dataFramesPandasUdfsAndRddsRunNativelyAndEachStageSaysSo() throws Exception {
    Path events = Files.createDirectory(folder.resolve("events"));
    int historyPort = Program.freePort();
    var environment =
        Map.of(
            "PATH", BIN + File.pathSeparator + System.getenv("PATH"),
            "SPARK_LOCAL_DIRS", folder,
            "SPARK_HISTORY_OPTS",
                "-Dspark.history.ui.port="
                    + historyPort
                    + " -Dspark.history.fs.logDirectory="
                    + events);
    String id;
    try (Program application =
        new Program(
            environment,
            List.of(BIN.resolve("spark-submit"), "--master", "local[2]", "--jars", Deployed.JAR),
            List.of("--conf", Deployed.MANAGER, "--conf", "spark.ferberite.strict=true"),
            List.of(
                "--conf", "spark.eventLog.enabled=true", "--conf", "spark.eventLog.dir=" + events),
            List.of("--conf", "spark.ui.port=0", "--conf", "spark.sql.shuffle.partitions=4"),
            Path.of(PySparkTest.class.getResource("/app.py").toURI()),
            folder.resolve("seen"))) {
      // On a busy machine, the steps together can take longer than one wait allows.
      application.awaitOutput("The session has started");
      application.awaitOutput("The native half has ended");
      String ui = application.awaitOutput("(?<=The UI is at )http\\S+(?=\\n)");
      id = find("local-\\d+", get(ui + "/api/v1/applications"));
      assertPagesShowNotes(ui, ui + "/api/v1/applications/" + id);
      Files.createFile(folder.resolve("seen"));
      application.succeed();
    }
    try (Program history =
        new Program(
            environment,
            BIN.resolve("spark-class"),
            "org.apache.spark.deploy.history.HistoryServer")) {
      history.awaitOutput("Finished parsing");
      String server = "http://127.0.0.1:" + historyPort;
      assertPagesShowNotes(server + "/history/" + id, server + "/api/v1/applications/" + id);
    }
  }

  private void assertPagesShowNotes(String ui, String api) throws Exception {
    Matcher note =
        Pattern.compile("Ferberite shuffle 0 write: native, peak bytes</td><td[^>]*>[1-9]\\d+<")
            .matcher(page(ui, 0));
    assertTrue(note.find());
    String lastStage = find("(?<=\"stageId\" : )\\d+", get(api + "/stages?status=complete"));
    assertTrue(
        page(ui, Integer.parseInt(lastStage))
            .contains("read: stock, since spark.ferberite.enabled is false"));
  }

  /** The page as its scripts leave it. */
  private String page(String ui, int stage) throws Exception {
    return new Program(
            Map.of(),
            List.of("chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run"),
            List.of(
                "--disable-background-networking", "--disable-component-update", "--disable-sync"),
            System.getProperty("user.name").equals("root") ? List.of("--no-sandbox") : List.of(),
            "--user-data-dir=" + Files.createTempDirectory("browser"),
            List.of("--virtual-time-budget=20000", "--dump-dom"),
            ui + "/stages/stage/?attempt=0&id=" + stage)
        .succeed();
  }

  private static String get(String url) throws IOException {
    try (InputStream body = URI.create(url).toURL().openStream()) {
      return new String(body.readAllBytes(), StandardCharsets.UTF_8);
    }
  }

  private static String find(String regex, String text) {
    return Pattern.compile(regex).matcher(text).results().findFirst().orElseThrow().group();
  }
}
