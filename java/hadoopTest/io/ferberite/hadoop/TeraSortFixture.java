package io.ferberite.hadoop;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.examples.terasort.TeraGen;
import org.apache.hadoop.examples.terasort.TeraSort;
import org.apache.hadoop.examples.terasort.TeraValidate;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.MRConfig;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.util.ToolRunner;
import org.junit.jupiter.api.io.TempDir;

/** TeraGen, TeraSort and TeraValidate in a temporary folder. */
abstract class TeraSortFixture {
  @TempDir Path folder;

  JobConf local() {
    JobConf conf = new JobConf();
    conf.set(MRConfig.LOCAL_DIR, path("local"));
    return conf;
  }

  String path(String name) {
    return folder.resolve(name).toString();
  }

  String generate(int rows) throws Exception {
    JobConf conf = local();
    assertEquals(0, ToolRunner.run(conf, new TeraGen(), new String[] {"" + rows, path("rows")}));
    return path("rows");
  }

  void teraSort(Configuration conf, String input, int reducers) throws Exception {
    conf.setBoolean("mapreduce.terasort.simplepartitioner", true);
    conf.setInt(MRJobConfig.NUM_REDUCES, reducers);
    assertEquals(0, ToolRunner.run(conf, new TeraSort(), new String[] {input, path("sorted")}));
  }

  /** TeraValidate reports disorder, and a checksum that must be the input's. */
  void assertValid(String input) throws Exception {
    assertEquals(
        validate(input, "unsorted").lines().findFirst(),
        validate(path("sorted"), "report").lines().findFirst());
    assertFalse(Files.readString(folder.resolve("report/part-r-00000")).contains("error"));
  }

  private String validate(String input, String output) throws Exception {
    assertEquals(
        0, ToolRunner.run(local(), new TeraValidate(), new String[] {input, path(output)}));
    String report = Files.readString(folder.resolve(output + "/part-r-00000"));
    assertTrue(report.startsWith("checksum"));
    return report;
  }
}
