package io.ferberite;

import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ferberite.bridge.NativeLibrary;
import io.ferberite.bridge.NativeObject;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Fails any test that leaves a native object or a native byte behind. */
public final class Leaks implements AfterEachCallback {
  @Override
  public void afterEach(ExtensionContext context) throws InterruptedException {
    assertNone();
  }

  public static void assertNone() throws InterruptedException {
    // The other tasks of a failed job end a little after the job.
    for (int waits = 0;
        waits < 4000 && NativeLibrary.openHandles() + NativeLibrary.reservedBytes() > 0;
        waits++) {
      Thread.sleep(5);
    }
    assertEquals(0, NativeLibrary.openHandles(), "open native objects");
    assertEquals(0, NativeLibrary.reservedBytes(), "reserved native bytes");
  }

  /** Also fails for a thread of ours that stays busy, or a file in the folder that stays open. */
  public static void assertQuiet(File folder, String when) throws Exception {
    // A background merge of a failed task ends a little after the task.
    assertDoesNotThrow(Leaks::assertNone, when);
    awaitIdleThreads();
    for (File descriptor : ThisProcess.descriptors()) {
      try {
        Path file = Files.readSymbolicLink(descriptor.toPath());
        assertFalse(file.startsWith(folder.toPath()), file + " is open after " + when);
      } catch (NoSuchFileException closedSince) {
        // Such as the one that listed them.
      }
    }
  }

  /** Pooled threads wait for work with a time limit, and nothing else of ours does. */
  private static void awaitIdleThreads() throws Exception {
    Thread[] threads = new Thread[2 * Thread.activeCount()];
    List<Thread> ours =
        Stream.of(threads)
            .limit(Thread.enumerate(threads))
            .filter(thread -> thread.getName().equals("Ferberite"))
            .toList();
    assertTrue(ours.size() < 32, ours.size() + " threads");
    for (Thread thread : ours) {
      for (int waits = 0;
          thread.isAlive() && thread.getState() != Thread.State.TIMED_WAITING;
          waits++) {
        assertTrue(waits < 20_000, () -> Arrays.toString(thread.getStackTrace()));
        Thread.sleep(1);
      }
    }
  }

  /** Frees what a failed reducer has left, as the next task in the JVM would. */
  public static void collectAbandoned() throws InterruptedException {
    for (int tries = 0; tries < 100 && NativeLibrary.openHandles() > 0; tries++) {
      System.gc();
      Thread.sleep(20);
      NativeObject.closeAbandoned();
    }
  }

  /** The files below a folder, which may be changing. */
  public static List<File> filesIn(File folder) {
    List<File> files = new ArrayList<>();
    File[] entries = folder.listFiles();
    for (File entry : entries == null ? new File[0] : entries) {
      files.addAll(entry.isDirectory() ? filesIn(entry) : List.of(entry));
    }
    return files;
  }
}
