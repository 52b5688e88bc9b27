package io.ferberite.hadoop;

import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ferberite.Leaks;
import io.ferberite.Upstream;
import io.ferberite.bridge.Handles;
import java.io.File;
import java.nio.file.Files;
import org.apache.hadoop.fs.FileUtil;
import org.apache.hadoop.mapred.JobConf;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Hadoop's own tests, unchanged. The mapred-site.xml on the class path puts them on Ferberite. */
@Tag("newest-only")
@ExtendWith(Leaks.class)
class UpstreamTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "mapreduce.TestMapCollection",
        "mapred.TestComparators",
        "mapred.TestMapRed",
        "mapred.TestCollect",
        "mapred.TestMapOutputType",
        "mapred.TestJavaSerialization",
        "mapred.TestOldCombinerGrouping",
        "mapreduce.TestNewCombinerGrouping",
        "mapreduce.TestValueIterReset",
        "mapreduce.TestLocalRunner",
        "mapred.lib.TestKeyFieldBasedComparator",
        "mapreduce.lib.partition.TestMRKeyFieldBasedComparator",
        "mapreduce.lib.map.TestMultithreadedMapper",
        "mapreduce.TestMapperReducerCleanup"
      })
  void passes(String name) throws Exception {
    Upstream.assertPassesOnTheEngine("org.apache.hadoop." + name);
    if (name.endsWith("Cleanup")) {
      // It makes reducers fail.
      Leaks.collectAbandoned();
    }
  }

  @Tag("slow")
  @Tag("cluster")
  @ParameterizedTest
  @ValueSource(
      strings = {
        "mapred.TestReduceFetch",
        "mapred.TestReduceFetchFromPartialMem",
        "mapred.TestMerge",
        "mapreduce.TestLargeSort",
        "mapreduce.TestMRIntermediateDataEncryption",
        // Its combiner cannot be constructed, on stock either, and it ignores the job's failure.
        "mapreduce.v2.TestMRAppWithCombiner",
        "mapreduce.v2.TestUberAM"
      })
  void passesOnAMiniCluster(String name) throws Exception {
    File logs = new File(new JobConf().get("test.link-logs"));
    assertTrue(FileUtil.fullyDeleteContents(logs) && (logs.isDirectory() || logs.mkdirs()));
    long before = Handles.next();
    Upstream.assertPasses("org.apache.hadoop." + name);
    // Some start a cluster, and then run their jobs in this JVM.
    boolean merged = Handles.next() > before + 1;
    for (File log : Leaks.filesIn(logs)) {
      merged |= Files.readString(log.toPath()).contains("Native_mergeBegin");
    }
    assertTrue(merged, "the engine did not run");
  }
}
