package io.ferberite;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.ferberite.bridge.NativeLibrary;
import io.ferberite.bridge.NativeObject;
import java.io.File;
import java.util.ArrayList;
import java.util.List;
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
    for (int waits = 0; waits < 200 && NativeLibrary.openHandles() > 0; waits++) {
      Thread.sleep(50);
    }
    assertEquals(0, NativeLibrary.openHandles(), "open native objects");
    assertEquals(0, NativeLibrary.reservedBytes(), "reserved native bytes");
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
