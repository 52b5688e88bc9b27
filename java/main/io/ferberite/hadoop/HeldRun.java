package io.ferberite.hadoop;

import io.ferberite.bridge.MemoryRun;
import io.ferberite.bridge.SortedRun;

/** A run that a reduce task holds in memory or on disk, and how to be rid of it. */
final class HeldRun {
  /** Memory is mapped in whole pages of the operating system. */
  private static final long GRANULE_BYTES = 4 << 10;

  /** What the merger keeps for each of its inputs. */
  private static final long CURSOR_BYTES = 2 << 10;

  final SortedRun run;

  /** The part of the memory limit that it takes. */
  final long memoryBytes;

  private final Runnable disposal;

  HeldRun(MemoryRun page) {
    run = page.whole();
    memoryBytes = memoryBytesFor(run.rawBytes());
    disposal = page::close;
  }

  HeldRun(MergeTask task, FileSegment file) {
    run = file;
    memoryBytes = 0;
    disposal = () -> task.delete(file.path);
  }

  static long memoryBytesFor(long rawBytes) {
    return (rawBytes + GRANULE_BYTES - 1) / GRANULE_BYTES * GRANULE_BYTES + CURSOR_BYTES;
  }

  boolean isOnDisk() {
    return run instanceof FileSegment;
  }

  long rawBytes() {
    return run.rawBytes();
  }

  long storedBytes() {
    return isOnDisk() ? ((FileSegment) run).storedBytes() : rawBytes();
  }

  /** It may be called again. */
  void dispose() {
    disposal.run();
  }
}
