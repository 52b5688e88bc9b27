package io.ferberite.hadoop;

import java.util.Arrays;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.CryptoUtils;
import org.apache.hadoop.mapreduce.MRConfig;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.mapreduce.TaskType;

/** Our keys, and what follows from Hadoop's for both sides of the shuffle. */
final class JobSettings {
  static final String STRICT = "mapreduce.ferberite.strict";
  static final String MEMORY = "mapreduce.ferberite.memory";

  private static final long MIB = 1 << 20;

  /** What a JVM needs outside its heap, at the least. */
  private static final long JVM_OVERHEAD_MIB = 128;

  private static final long MIN_SLACK_MIB = 32;

  /** That of a default container: 1024 MiB with a heap of 820. */
  private static final long DEFAULT_SLACK_MIB = 76;

  private static final int WIDE_FAN_IN = 100;

  /** What each open stream of a codec has outside the heap, about. */
  private static final long CODEC_STREAM_BYTES = 512 << 10;

  /** All the native memory that the task may hold. */
  private final long memoryBytes;

  /** What each open file takes outside the heap, in the buffers of codecs and ciphers. */
  private final long streamBytes;

  /** The most files that one merge reads. */
  final int fanIn;

  JobSettings(JobConf job, TaskType type) {
    memoryBytes = memoryBytes(job, type);
    long cipherKib =
        CryptoUtils.isEncryptedSpillEnabled(job)
            ? 2L * job.getInt(MRJobConfig.MR_ENCRYPTED_INTERMEDIATE_DATA_BUFFER_KB, 128)
            : 0;
    streamBytes = (job.getCompressMapOutput() ? CODEC_STREAM_BYTES : 0) + (cipherKib << 10);
    long wide = Math.max(10, Math.min(WIDE_FAN_IN, memoryBytes / 6 / Math.max(1, streamBytes)));
    boolean chosen = isChosenByUser(job, MRJobConfig.IO_SORT_FACTOR);
    fanIn = chosen ? Math.max(2, job.getInt(MRJobConfig.IO_SORT_FACTOR, 0)) : (int) wide;
  }

  /** For the buffers of one merge of files. */
  long mergeBytes() {
    return memoryBytes / 12;
  }

  /** For records. */
  long recordMemoryBytes() {
    return Math.max(memoryBytes / 4, memoryBytes - mergeBytes() - fanIn * streamBytes);
  }

  /** Whether a key's value comes from anywhere but Hadoop's own defaults. */
  static boolean isChosenByUser(JobConf job, String key) {
    String[] sources = job.getPropertySources(key);
    return sources != null && !Arrays.asList(sources).contains("mapred-default.xml");
  }

  private static long memoryBytes(JobConf job, TaskType type) {
    if (job.get(MEMORY) != null) {
      return chosenBytes(job);
    }
    String framework = job.get(MRConfig.FRAMEWORK_NAME, MRConfig.LOCAL_FRAMEWORK_NAME);
    if (framework.equals(MRConfig.LOCAL_FRAMEWORK_NAME)) {
      // There is no container. The tasks that run at once share what a default one would leave.
      String side = type == TaskType.MAP ? "map" : "reduce";
      int tasks = Math.max(1, job.getInt("mapreduce.local." + side + ".tasks.maximum", 1));
      return Math.max(MIB, DEFAULT_SLACK_MIB * MIB / tasks);
    }
    // Garbage can fill the heap at any time, so only what lies beyond all of it is ours.
    boolean uber = job.getBoolean("mapreduce.task.uberized", false);
    long containerMib =
        uber
            ? job.getInt(MRJobConfig.MR_AM_VMEM_MB, MRJobConfig.DEFAULT_MR_AM_VMEM_MB)
            : job.getMemoryRequired(type);
    String options = uber ? job.get(MRJobConfig.MR_AM_COMMAND_OPTS, "") : job.getTaskJavaOpts(type);
    long heapMib =
        Math.max(Runtime.getRuntime().maxMemory() / MIB, JobConf.parseMaximumHeapSizeMB(options));
    long slackMib = containerMib - heapMib - Math.max(JVM_OVERHEAD_MIB, containerMib / 10);
    return Math.max(MIN_SLACK_MIB, slackMib) * MIB;
  }

  private static long chosenBytes(JobConf job) {
    String problem = MEMORY + " must be a size of at least 1m, such as 256m: " + job.get(MEMORY);
    long bytes;
    try {
      bytes = job.getLongBytes(MEMORY, 0);
    } catch (IllegalArgumentException cause) {
      throw new IllegalArgumentException(problem, cause);
    }
    if (bytes < MIB) {
      throw new IllegalArgumentException(problem);
    }
    return bytes;
  }
}
