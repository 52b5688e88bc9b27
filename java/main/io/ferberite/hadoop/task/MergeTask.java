package io.ferberite.hadoop.task;

import static java.nio.file.attribute.PosixFilePermission.OWNER_READ;
import static java.nio.file.attribute.PosixFilePermission.OWNER_WRITE;

import io.ferberite.bridge.ExternalSorter;
import io.ferberite.bridge.KeyOrder;
import io.ferberite.bridge.NativeObject;
import io.ferberite.bridge.SpillStore;
import io.ferberite.hadoop.frameworks.FrameworkKeys;
import io.ferberite.hadoop.ifile.SpillCodec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.EnumSet;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.io.RawComparator;
import org.apache.hadoop.io.compress.CompressionCodec;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.Reporter;
import org.apache.hadoop.mapreduce.CryptoUtils;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.mapreduce.TaskCounter;
import org.apache.hadoop.mapreduce.TaskType;
import org.apache.hadoop.security.UserGroupInformation;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** What sorting and merging need from a map or reduce task. */
public final class MergeTask {
  private static final int FILE_BUFFER_BYTES = 32 << 10;

  /** The ShuffleHandler reads as the task's group. */
  private static final FsPermission SERVABLE = new FsPermission((short) 0640);

  public final JobConf job;
  public final JobSettings settings;
  public final Reporter reporter;
  public final @Nullable CompressionCodec codec;

  /** For files that only this task reads. */
  public final @Nullable CompressionCodec spillCodec;

  public final FileSystem fileSystem;
  public final WorkCounters work = new WorkCounters();
  private final RawComparator<?> comparator;
  private final @Nullable KeyOrder knownOrder;
  private final int @Nullable [] hints;
  final UserGroupInformation user = UserGroupInformation.getCurrentUser();
  final ClassLoader classLoader = Thread.currentThread().getContextClassLoader();

  /** What encryption puts before each segment. */
  public final int cryptoPadding;

  /**
   * Stock's keys and values start their buffers, and code may rely on that: a comparator by
   * ignoring its offsets, and a deserializer by reading all that it is offered.
   */
  final boolean keysMustStartBuffers;

  final boolean valuesMustStartBuffers;

  public MergeTask(JobConf job, TaskType type, Reporter reporter, @Nullable CompressionCodec codec)
      throws IOException {
    // An earlier task in this JVM may have failed.
    NativeObject.closeAbandoned();
    this.job = job;
    this.reporter = reporter;
    this.codec = codec;
    spillCodec = codec == null ? null : new SpillCodec();
    settings = new JobSettings(job, type, codec);
    fileSystem = FileSystem.getLocal(job).getRaw();
    comparator = job.getOutputKeyComparator();
    knownOrder = KeyOrders.of(job, comparator);
    hints = knownOrder == null ? FrameworkKeys.hints(job, comparator).toArray() : null;
    cryptoPadding = CryptoUtils.cryptoPadding(job);
    boolean ownGrouping =
        job.get(MRJobConfig.GROUP_COMPARATOR_CLASS) != null
            || job.get(MRJobConfig.COMBINER_GROUP_COMPARATOR_CLASS) != null;
    // With a known order, the key and the comparator that groups by default are Hadoop's own.
    keysMustStartBuffers = knownOrder == null || ownGrouping;
    valuesMustStartBuffers = !FieldWriter.isBuiltIn(job, job.getMapOutputValueClass());
  }

  /** Whether the order is a guess, which the user's comparator checks. */
  public boolean guessesOrder() {
    return knownOrder == null;
  }

  public ExternalSorter newSorter(int partitionCount) {
    ExternalSorter.Options options =
        knownOrder == null
            ? new ExternalSorter.Options(comparator::compare, reporter::progress)
            : new ExternalSorter.Options(knownOrder);
    options.hints = hints;
    options.partitionCount = partitionCount;
    options.hostMergeBytes = settings.mergeBytes();
    // Stock runs none of the user's code beside the reducer, and a codec may be that.
    if (!hasOwnCodec()) {
      options.setHelper(Background.sharedExecutor(this));
    }
    return new ExternalSorter(options, SpillStore.withoutFiles());
  }

  /** Whether the codec is the user's code, and not Hadoop's. */
  public boolean hasOwnCodec() {
    return codec != null
        && !codec.getClass().getName().startsWith("org.apache.hadoop.io.compress.");
  }

  /** Creates a file for this task alone. Without libhadoop, Hadoop's own way runs chmod. */
  public FSDataOutputStream createTemporary(Path path) throws IOException {
    Files.deleteIfExists(local(path));
    Files.createFile(
        local(path), PosixFilePermissions.asFileAttribute(EnumSet.of(OWNER_READ, OWNER_WRITE)));
    return fileSystem.append(path, FILE_BUFFER_BYTES);
  }

  /** Gives a finished file stock's mode, or one that lets the ShuffleHandler read it. */
  public void publish(Path path) throws IOException {
    boolean servable = SERVABLE.equals(SERVABLE.applyUMask(FsPermission.getUMask(job)));
    // A cached file system may have another job's settings, and stock goes by those.
    FsPermission umask = FsPermission.getUMask(fileSystem.getConf());
    FsPermission mode = servable ? FsPermission.getFileDefault().applyUMask(umask) : SERVABLE;
    Files.setPosixFilePermissions(local(path), PosixFilePermissions.fromString(mode.toString()));
  }

  private java.nio.file.Path local(Path path) {
    return ((RawLocalFileSystem) fileSystem).pathToFile(path).toPath();
  }

  /** A failure is only logged, so that it cannot hide the one that led here. */
  public void delete(Path path) {
    try {
      fileSystem.delete(path, false);
    } catch (IOException cause) {
      LoggerFactory.getLogger(MergeTask.class).warn("Cannot delete {}", path, cause);
    }
  }

  /** Hadoop's counters are not synchronized, and the reporter's monitor is the user's. */
  public synchronized void count(TaskCounter counter, long amount) {
    reporter.incrCounter(counter, amount);
  }
}
