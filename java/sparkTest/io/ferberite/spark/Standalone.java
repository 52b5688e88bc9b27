package io.ferberite.spark;

import io.ferberite.Program;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.spark.network.TransportContext;
import org.apache.spark.network.shuffle.ExternalBlockHandler;
import org.apache.spark.network.shuffle.RemoteBlockPushResolver;
import org.apache.spark.network.util.MapConfigProvider;
import org.apache.spark.network.util.TransportConf;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * A master, two workers and a shuffle service, as processes that do not have Ferberite's jar. The
 * workers have loopback addresses of their own, so Spark takes them for two hosts.
 */
final class Standalone implements BeforeAllCallback, AfterAllCallback {
  static final List<String> HOSTS = List.of("127.0.0.1", "127.0.0.2");

  private final List<Program> daemons = new ArrayList<>();
  private String master;
  int servicePort;

  /** Spark's service with the merging of pushed blocks, which only YARN would switch on. */
  static final class ShuffleService {
    public static void main(String[] arguments) throws IOException {
      var settings = Map.of("spark.shuffle.push.server.minChunkSizeInMergedShuffleFile", "4k");
      var conf = new TransportConf("shuffle", new MapConfigProvider(settings));
      var handler = new ExternalBlockHandler(conf, null, new RemoteBlockPushResolver(conf, null));
      for (String host : HOSTS) {
        new TransportContext(conf, handler)
            .createServer(host, Integer.parseInt(arguments[0]), List.of());
      }
      System.out.println("serving");
      System.in.readAllBytes();
    }

    private ShuffleService() {}
  }

  @Override
  public void beforeAll(ExtensionContext context) throws Exception {
    int port = Program.freePort();
    master = "spark://" + HOSTS.get(0) + ":" + port;
    start(HOSTS.get(0), "org.apache.spark.deploy.master.Master", "--port", port, "--webui-port", 0);
    for (String host : HOSTS) {
      var resources = List.of("--cores", 16, "--memory", "2g", "--webui-port", 0, master);
      start(host, "org.apache.spark.deploy.worker.Worker", resources.toArray());
    }
    servicePort = Program.freePort();
    start(HOSTS.get(0), ShuffleService.class.getName(), servicePort).awaitOutput("serving");
    Program.await("the master", () -> accepts(port));
  }

  private static boolean accepts(int port) {
    try (Socket socket = new Socket(HOSTS.get(0), port)) {
      return true;
    } catch (IOException notYet) {
      return false;
    }
  }

  private Program start(String host, String main, Object... arguments) throws IOException {
    Path home = Files.createTempDirectory("spark-home");
    Files.createDirectory(home.resolve("jars"));
    var opens =
        ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
            .filter(option -> option.startsWith("--add-opens"))
            .toList();
    Program daemon =
        new Program(
            Map.of(
                "SPARK_HOME",
                home,
                "SPARK_LOCAL_DIRS",
                home,
                "SPARK_LOCAL_IP",
                host,
                "SPARK_LOCAL_HOSTNAME",
                host),
            List.of(Program.JAVA, "-XX:TieredStopAtLevel=1", "-Dspark.master.rest.enabled=false"),
            opens,
            List.of("-cp", Program.classPathWithoutFerberite(), main),
            List.of(arguments));
    daemons.add(daemon);
    return daemon;
  }

  /** Starts an application with an executor of one core on each host, unless told otherwise. */
  void submit(LocalSpark spark, String... extra) {
    Stream<String> settings =
        Stream.of(
            "spark.master=" + master,
            "spark.cores.max=2",
            "spark.executor.cores=1",
            "spark.executor.extraClassPath=" + System.getProperty("java.class.path"),
            "spark.executor.extraJavaOptions=-XX:TieredStopAtLevel=1",
            "spark.scheduler.minRegisteredResourcesRatio=1",
            "spark.locality.wait=0",
            "spark.shuffle.io.maxRetries=0",
            "spark.shuffle.service.port=" + servicePort);
    spark.use(Stream.concat(settings, Stream.of(extra)).toArray(String[]::new));
  }

  @Override
  public void afterAll(ExtensionContext context) {
    daemons.forEach(Program::close);
  }
}
