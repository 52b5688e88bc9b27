package io.ferberite.hadoop;

import io.ferberite.Leaks;
import io.ferberite.Upstream;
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
}
