package io.ferberite.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.spark.deploy.PythonRunner;

/** A PySpark program on this JVM's context. Each run starts Python, as spark-submit does. */
final class PythonWorkload extends SparkWorkload {
  private static final Path RESULT = Launcher.DIRECTORY.resolve("python-result");

  PythonWorkload(Job job, Engine engine) {
    super(job, engine);
    System.setProperty("spark.pyspark.python", ".tools/python/bin/python");
  }

  @Override
  void execute() {
    PythonRunner.main(new String[] {"java/bench/word_count.py", "", RESULT.toString()});
  }

  @Override
  String digest() throws IOException {
    execute();
    return Files.readString(RESULT);
  }
}
