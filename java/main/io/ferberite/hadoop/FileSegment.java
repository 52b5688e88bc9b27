package io.ferberite.hadoop;

import io.ferberite.bridge.SortedRun;
import java.io.IOException;
import java.io.InputStream;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapred.IndexRecord;
import org.apache.hadoop.mapreduce.security.IntermediateEncryptedStream;

/** An IFile segment in a local file. */
final class FileSegment implements SortedRun {
  final Path path;
  private final MergeTask task;
  private final IndexRecord extent;

  FileSegment(MergeTask task, Path path, IndexRecord extent) {
    this.task = task;
    this.path = path;
    this.extent = extent;
  }

  @Override
  public long rawBytes() {
    return extent.rawLength - task.cryptoPadding;
  }

  @Override
  public InputStream open() throws IOException {
    FSDataInputStream file = task.files.open(path);
    try {
      file.seek(extent.startOffset);
      InputStream plain = IntermediateEncryptedStream.wrapIfNecessary(task.job, file, path);
      long storedBytes = extent.partLength - task.cryptoPadding;
      return new SegmentInput(task, plain, storedBytes, rawBytes(), plain);
    } catch (IOException | RuntimeException failure) {
      file.close();
      throw failure;
    }
  }
}
