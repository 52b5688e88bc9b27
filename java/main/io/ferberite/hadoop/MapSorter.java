package io.ferberite.hadoop;

import io.ferberite.bridge.KeySorter;
import io.ferberite.bridge.RecordBatch;
import io.ferberite.bridge.Resources;
import io.ferberite.hadoop.MergeTask.Work;
import java.io.Closeable;
import java.io.IOException;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.MapOutputCollector;
import org.apache.hadoop.mapreduce.MRJobConfig;

/** Sorts a map's records within its memory, and has {@link MapFiles} write them. */
final class MapSorter implements Closeable {
  private static final String SPILL_LIMIT = "mapreduce.task.spill.files.count.limit";
  private static final int MAX_SORT_MB = 2047;

  /** Enough for one batch, its sort arrays and its sealed copy. */
  private static final long MIN_MEMORY_BYTES = 768 << 10;

  /** What stock's sort buffer holds for each record, besides its key and value. */
  private static final long STOCK_RECORD_BYTES = 16;

  final long memoryBytes;

  private final MergeTask task;
  private final long stockSpillBytes;
  private final int spillLimit;
  private final MapFiles files;
  private final KeySorter sorter;

  private long recordCount;
  private long stockBytes;

  MapSorter(MergeTask task, MapOutputCollector.Context context)
      throws IOException, ClassNotFoundException {
    this.task = task;
    JobConf job = task.job;
    float spillShare = job.getFloat(MRJobConfig.MAP_SORT_SPILL_PERCENT, 0.8f);
    require(spillShare > 0 && spillShare <= 1, job, MRJobConfig.MAP_SORT_SPILL_PERCENT);
    long sortMb = job.getInt(MRJobConfig.IO_SORT_MB, 100);
    require(sortMb >= 0 && sortMb <= MAX_SORT_MB, job, MRJobConfig.IO_SORT_MB);
    spillLimit = job.getInt(SPILL_LIMIT, -1);
    require(spillLimit >= -1, job, SPILL_LIMIT);

    memoryBytes =
        Math.max(MIN_MEMORY_BYTES, Math.min(sortMb << 20, task.settings.recordMemoryBytes()));
    stockSpillBytes = Math.max(1, (long) ((double) (sortMb << 20) * spillShare));
    files = new MapFiles(task, context);
    sorter =
        Resources.handOver(
            files,
            kept ->
                new KeySorter(
                    task.collation, job.getNumReduceTasks(), memoryBytes, task.reporter::progress));
  }

  private static void require(boolean valid, JobConf job, String key) throws IOException {
    if (!valid) {
      throw new IOException("Invalid \"" + key + "\": " + job.get(key));
    }
  }

  void insert(RecordBatch batch) throws IOException {
    recordCount += batch.count();
    stockBytes += batch.payloadBytes() + STOCK_RECORD_BYTES * batch.count();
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
    long spills = Math.min(files.spillCount() + 1L, stockSpillCount());
    if (spillLimit >= 0 && spills > spillLimit) {
      throw new IOException("Too many spill files: " + SPILL_LIMIT + " is " + spillLimit);
    }
  }

  /** About how many spills stock would have made if the map ended now. */
  private long stockSpillCount() {
    return stockBytes / stockSpillBytes + 1;
  }

  /** Writes the map's output. */
  void finish() throws IOException {
    if (!sorter.isEmpty()) {
      checkSpillLimit();
    }
    files.writeOutput(sorter, stockSpillCount());
    task.countWork(Work.JVM_SORTED_RECORDS, sorter.sortedByComparator());
    task.countWork(Work.NATIVE_SORTED_RECORDS, recordCount - sorter.sortedByComparator());
  }

  @Override
  public void close() throws IOException {
    sorter.close();
    files.close();
  }
}
