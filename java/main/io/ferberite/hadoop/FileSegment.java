package io.ferberite.hadoop;

import io.ferberite.bridge.Resources;
import io.ferberite.bridge.SortedRun;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.compress.CompressionCodec;
import org.apache.hadoop.mapred.IndexRecord;
import org.apache.hadoop.mapreduce.security.IntermediateEncryptedStream;
import org.jspecify.annotations.Nullable;

/** An IFile segment in a local file. */
final class FileSegment implements SortedRun {
  final Path path;
  private final MergeTask task;
  private final @Nullable CompressionCodec codec;
  private final IndexRecord extent;

  FileSegment(MergeTask task, @Nullable CompressionCodec codec, Path path, IndexRecord extent) {
    this.codec = codec;
    this.task = task;
    this.path = path;
    this.extent = extent;
  }

  @Override
  public long rawBytes() {
    return extent.rawLength - task.cryptoPadding;
  }

  long storedBytes() {
    return extent.partLength - task.cryptoPadding;
  }

  @Override
  public InputStream open() throws IOException {
    return Resources.handOver(
        task.fileSystem.open(path),
        file -> {
          file.seek(extent.startOffset);
          InputStream plain = IntermediateEncryptedStream.wrapIfNecessary(task.job, file, path);
          return named(new SegmentInput(task, codec, plain, storedBytes(), rawBytes(), plain));
        });
  }

  /** Hadoop's streams do not say which file is damaged. */
  private InputStream named(InputStream segment) {
    return new FilterInputStream(segment) {
      @Override
      public int read(byte[] out, int offset, int length) throws IOException {
        try {
          return segment.read(out, offset, length);
        } catch (IOException cause) {
          throw new IOException("Cannot read " + path + ": " + cause, cause);
        }
      }
    };
  }
}
