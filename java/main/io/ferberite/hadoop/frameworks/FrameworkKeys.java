package io.ferberite.hadoop.frameworks;

import io.ferberite.bridge.KeyHints;
import org.apache.hadoop.io.RawComparator;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedComparator;
import org.slf4j.LoggerFactory;

/** Finds the framework that a job's keys come from. */
public final class FrameworkKeys {
  private FrameworkKeys() {}

  /** The result has no fields if the framework is unknown. */
  public static KeyHints hints(JobConf job, RawComparator<?> comparator) {
    KeyHints hints = new KeyHints();
    try {
      if (comparator instanceof KeyFieldBasedComparator) {
        TextColumns.describe(job, hints);
      } else if (comparator.getClass().getName().startsWith("org.apache.avro.")) {
        AvroKeys.describe(comparator, hints);
      } else {
        PigKeys.describe(job.getMapOutputKeyClass(), comparator, hints);
      }
    } catch (ReflectiveOperationException | RuntimeException cause) {
      // The engine can guess without hints, or from those so far.
      LoggerFactory.getLogger(FrameworkKeys.class).debug("Cannot describe the job's keys", cause);
    }
    return hints;
  }
}
