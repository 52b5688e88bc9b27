package io.ferberite.hadoop;

import io.ferberite.bridge.MemoryRun;
import io.ferberite.bridge.Merger;
import io.ferberite.bridge.SortedRun;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapred.MapOutputFile;
import org.apache.hadoop.mapreduce.TaskCounter;
import org.apache.hadoop.mapreduce.TaskID;
import org.jspecify.annotations.Nullable;

/** The merges of a reduce task. Disposing of their inputs is left to the caller. */
final class ReduceMerges {
  private final MergeTask task;
  private final MapOutputFile names;
  private final TaskID reduce;
  private final AtomicInteger fileCount = new AtomicInteger();

  ReduceMerges(MergeTask task, MapOutputFile names, TaskID reduce) {
    this.task = task;
    this.names = names;
    this.reduce = reduce;
    names.setConf(task.job);
  }

  /** A path that no other fetch or merge has. */
  Path newPath(long rawBytes) throws IOException {
    return names.getInputFileForWrite(reduce, rawBytes).suffix("." + fileCount.incrementAndGet());
  }

  /** The size of the inputs as one run. */
  static long mergedBytes(List<HeldRun> inputs) {
    long withMarks = inputs.stream().mapToLong(HeldRun::rawBytes).sum();
    return withMarks - (inputs.size() - 1L) * SortedRun.END_MARK_BYTES;
  }

  HeldRun toMemory(List<HeldRun> inputs) throws IOException {
    MemoryRun page = new MemoryRun((int) mergedBytes(inputs));
    RunSink sink =
        new RunSink() {
          @Override
          void write(byte[] bytes, int offset, int length) {
            page.append(bytes, offset, length);
          }
        };
    try (MergedRecords records = open(inputs, () -> {})) {
      records.drainTo(sink);
      sink.flush();
      page.append(SortedRun.endMark(), 0, SortedRun.END_MARK_BYTES);
      return new HeldRun(page);
    } catch (Throwable failure) {
      page.close();
      throw failure;
    }
  }

  HeldRun toDisk(List<HeldRun> inputs, @Nullable Combiner combiner) throws IOException {
    Path path = newPath(mergedBytes(inputs));
    try (FSDataOutputStream file = task.createTemporary(path);
        MergedRecords records = open(inputs, () -> {})) {
      SegmentWriter segment = new SegmentWriter(task, file, path);
      if (combiner == null) {
        records.drainTo(segment);
      } else {
        combiner.combine(records, segment);
      }
      return new HeldRun(task, new FileSegment(task, path, segment.finish()));
    } catch (Throwable failure) {
      task.delete(path);
      throw failure;
    }
  }

  /** A merge that runs {@code atEnd} after its last record, or when it is closed. */
  MergedRecords open(List<HeldRun> inputs, Runnable atEnd) throws IOException {
    List<SortedRun> runs = inputs.stream().map(input -> input.run).collect(Collectors.toList());
    Merger merger = new Merger(task.settings.mergeBytes());
    try {
      return new MergedRecords(task, merger, runs) {
        @Override
        void release() throws IOException {
          // On the reduce side, a record counts as spilled when it is read back.
          long[] read = recordsRead();
          for (int i = 0; i < read.length; i++) {
            task.count(TaskCounter.SPILLED_RECORDS, inputs.get(i).isOnDisk() ? read[i] : 0);
          }
          merger.close();
          atEnd.run();
        }
      };
    } catch (Throwable failure) {
      merger.close();
      throw failure;
    }
  }
}
