package io.ferberite.hadoop;

import io.ferberite.bridge.KeySorter;
import io.ferberite.bridge.RecordBatch;
import io.ferberite.hadoop.MergeTask.Work;
import java.io.IOException;
import org.apache.hadoop.io.compress.CompressionCodec;
import org.apache.hadoop.io.compress.DefaultCodec;
import org.apache.hadoop.mapred.Counters;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.MapOutputCollector;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.mapreduce.TaskCounter;
import org.apache.hadoop.mapreduce.TaskType;
import org.apache.hadoop.util.ReflectionUtils;
import org.jspecify.annotations.Nullable;

/** Collects a map's records into sorted runs, and has {@link MapFiles} write them. */
final class NativeCollector<K, V> implements MapOutputCollector<K, V> {
  private static final String SPILL_LIMIT = "mapreduce.task.spill.files.count.limit";
  private static final int MAX_SORT_MB = 2047;

  /** Enough for one batch, its sort arrays and its sealed copy. */
  private static final long MIN_MEMORY_BYTES = 768 << 10;

  /** What stock's sort buffer holds for each record, besides its key and value. */
  private static final int STOCK_RECORD_BYTES = 16;

  private final MergeTask task;
  private final int partitionCount;
  private final long memoryBytes;
  private final long stockSpillBytes;
  private final int spillLimit;
  private final Counters.Counter recordCounter;
  private final Counters.Counter byteCounter;
  private final RecordWriter records;
  private final MapFiles files;
  private final KeySorter sorter;

  private long insertedCount;
  private boolean closed;

  /** Records may be missing after this, so it must fail the task even if the mapper catches it. */
  private @Nullable Throwable failure;

  NativeCollector(Context context) throws IOException, ClassNotFoundException {
    JobConf job = context.getJobConf();
    float spillShare = job.getFloat(MRJobConfig.MAP_SORT_SPILL_PERCENT, 0.8f);
    require(spillShare > 0 && spillShare <= 1, job, MRJobConfig.MAP_SORT_SPILL_PERCENT);
    long sortMb = job.getInt(MRJobConfig.IO_SORT_MB, 100);
    require(sortMb >= 0 && sortMb <= MAX_SORT_MB, job, MRJobConfig.IO_SORT_MB);
    spillLimit = job.getInt(SPILL_LIMIT, -1);
    require(spillLimit >= -1, job, SPILL_LIMIT);

    CompressionCodec codec =
        job.getCompressMapOutput()
            ? ReflectionUtils.newInstance(job.getMapOutputCompressorClass(DefaultCodec.class), job)
            : null;
    task = new MergeTask(job, TaskType.MAP, context.getReporter(), codec);
    partitionCount = job.getNumReduceTasks();
    memoryBytes = Math.max(MIN_MEMORY_BYTES, Math.min(sortMb << 20, task.settings.recordBytes()));
    stockSpillBytes = Math.max(1, (long) ((double) (sortMb << 20) * spillShare));
    recordCounter = task.reporter.getCounter(TaskCounter.MAP_OUTPUT_RECORDS);
    byteCounter = task.reporter.getCounter(TaskCounter.MAP_OUTPUT_BYTES);
    records = new RecordWriter(job);
    files = new MapFiles(task, context);
    sorter = new KeySorter(task.collation, partitionCount, memoryBytes, task.reporter::progress);
  }

  private static void require(boolean valid, JobConf job, String key) throws IOException {
    if (!valid) {
      throw new IOException("Invalid \"" + key + "\": " + job.get(key));
    }
  }

  @Override
  public void init(Context context) {}

  @Override
  public synchronized void collect(K key, V value, int partition) throws IOException {
    task.reporter.progress();
    if (closed) {
      throw new IOException("The collector is closed", failure);
    }
    if (partition < 0 || partition >= partitionCount) {
      throw new IOException("Illegal partition " + partition + " of " + partitionCount);
    }
    byteCounter.increment(records.write(key, value, partition));
    recordCounter.increment(1);
    if (records.batch.isFull()) {
      try {
        records.batch.drainTo(this::insert);
      } catch (Throwable cause) {
        failure = cause;
        close();
        throw cause;
      }
    }
  }

  private void insert(RecordBatch batch) throws IOException {
    insertedCount += batch.count();
    if (fits(batch)) {
      return;
    }
    // Smaller runs can use most of the memory that sorting a full one takes.
    if (sorter.sizeBytes() < memoryBytes - memoryBytes / 20 && fitsInNewBuffer(batch)) {
      return;
    }
    if (!sorter.isEmpty()) {
      checkSpillLimit();
      files.spill(sorter);
    }
    if (!fits(batch) && !fitsInNewBuffer(batch)) {
      checkSpillLimit();
      files.spillAlone(batch);
    }
  }

  private boolean fits(RecordBatch batch) throws IOException {
    return sorter.insert(batch, memoryBytes) == 0;
  }

  private boolean fitsInNewBuffer(RecordBatch batch) throws IOException {
    sorter.releaseBuffer();
    return fits(batch);
  }

  /** With less memory we may spill more often than stock, which must not fail a job. */
  private void checkSpillLimit() throws IOException {
    long stockBytes = byteCounter.getValue() + STOCK_RECORD_BYTES * recordCounter.getValue();
    long spills = Math.min(files.spillCount(), stockBytes / stockSpillBytes) + 1;
    if (spillLimit >= 0 && spills > spillLimit) {
      throw new IOException("Too many spill files: " + SPILL_LIMIT + " is " + spillLimit);
    }
  }

  /** Hadoop calls this again after a failure, and may not call {@link #close}. */
  @Override
  public synchronized void flush() throws IOException {
    if (failure != null) {
      throw new IOException("The map's output is incomplete", failure);
    }
    if (closed) {
      return;
    }
    try {
      records.batch.drainTo(this::insert);
      if (!sorter.isEmpty()) {
        checkSpillLimit();
      }
      files.writeOutput(sorter);
      task.countWork(Work.JVM_SORTED_RECORDS, sorter.sortedByComparator());
      task.countWork(Work.NATIVE_SORTED_RECORDS, insertedCount - sorter.sortedByComparator());
    } catch (Throwable cause) {
      failure = cause;
      throw cause;
    } finally {
      close();
    }
  }

  @Override
  public synchronized void close() throws IOException {
    closed = true;
    sorter.close();
    files.close();
  }
}
