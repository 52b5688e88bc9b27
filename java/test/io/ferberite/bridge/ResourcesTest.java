package io.ferberite.bridge;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class ResourcesTest {
  private final List<String> closed = new ArrayList<>();

  private Closeable failingToClose(String name) {
    return () -> {
      closed.add(name);
      throw new IOException(name);
    };
  }

  @Test
  void aResourceIsClosedOnlyIfItsOwnerCannotBeMade() throws IOException {
    assertEquals("owner", Resources.handOver(failingToClose("kept"), resource -> "owner"));
    Error failure = new NativeMemoryError("refused");
    Resources.Owner<Closeable, String> failing =
        resource -> {
          throw failure;
        };
    assertSame(
        failure,
        assertThrows(Error.class, () -> Resources.handOver(failingToClose("lost"), failing)));
    assertEquals(List.of("lost"), closed);
    assertEquals("lost", failure.getSuppressed()[0].getMessage());
  }

  @Test
  void oneFailureToCloseLeavesNoOtherOpen() {
    var all = List.of(failingToClose("first"), failingToClose("second"));
    assertEquals(
        "first", assertThrows(IOException.class, () -> Resources.closeAll(all)).getMessage());
    assertEquals(List.of("first", "second"), closed);
  }
}
