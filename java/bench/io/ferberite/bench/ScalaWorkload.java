package io.ferberite.bench;

import org.apache.spark.SparkContext;

/** The jobs of {@code scala/bench}, which the last word of a job's name picks. */
final class ScalaWorkload extends SparkWorkload {
  private final String name;

  ScalaWorkload(Job job, Engine engine) {
    super(job, engine);
    name = job.label().replaceFirst(".*-", "");
  }

  private String run(boolean withDigest) throws ReflectiveOperationException {
    return (String)
        Class.forName("io.ferberite.bench.ScalaJobs")
            .getMethod("run", String.class, SparkContext.class, boolean.class)
            .invoke(null, name, spark.sparkContext(), withDigest);
  }

  @Override
  void execute() throws ReflectiveOperationException {
    run(false);
  }

  @Override
  String digest() throws ReflectiveOperationException {
    return run(true);
  }
}
