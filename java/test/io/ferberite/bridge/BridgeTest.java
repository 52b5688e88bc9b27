package io.ferberite.bridge;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ferberite.Leaks;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.reflect.Array;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(Leaks.class)
class BridgeTest {
  private interface Action {
    void run() throws IOException;
  }

  private int liveSpills;
  private Action onWrite = () -> {};
  private final ByteArrayOutputStream output = new ByteArrayOutputStream();

  private final PartitionSink sink =
      new PartitionSink() {
        @Override
        public void beginPartition(int partition) {}

        @Override
        public void endPartition(long stockBytes, long rowChecksum) {}

        @Override
        public void write(byte[] bytes, int offset, int length) throws IOException {
          onWrite.run();
          output.write(bytes, offset, length);
        }
      };

  private SpillStore.NewSpill createSpill() {
    liveSpills++;
    ByteArrayOutputStream file = new ByteArrayOutputStream();
    return new SpillStore.NewSpill() {
      @Override
      public OutputStream write() throws IOException {
        onWrite.run();
        return file;
      }

      @Override
      public InputStream read(int part, long offset) {
        return new ByteArrayInputStream(file.toByteArray());
      }

      @Override
      public void delete() {
        liveSpills--;
      }
    };
  }

  private PartitionWriter writerWithOneRecord() throws IOException {
    PartitionWriter.Options options = new PartitionWriter.Options();
    options.partitionCount = 1;
    PartitionWriter writer = new PartitionWriter(options, new SpillStore(this::createSpill));
    RecordBatch batch = new RecordBatch();
    batch.begin();
    batch.write(new byte[100]);
    batch.end(0);
    assertEquals(Sorter.NO_ROOM, writer.insert(batch));
    writer.setLimit(1 << 30);
    assertEquals(1, writer.insert(batch));
    return writer;
  }

  private int decodedLength(byte[] partition) throws IOException {
    try (BlockDecoder decoder = new BlockDecoder()) {
      decoder.start(0);
      return decoder.read(new ByteArrayInputStream(partition), new byte[500], 0, 500);
    }
  }

  @Test
  void everyNativeMethodLinksAndSurvivesZerosAndNulls() throws Exception {
    assertNull(NativeLibrary.failure());
    for (Method method : Native.class.getDeclaredMethods()) {
      if (!Modifier.isNative(method.getModifiers())) {
        continue;
      }
      Object[] zeros =
          Arrays.stream(method.getParameterTypes())
              .map(type -> Array.get(Array.newInstance(type, 1), 0))
              .toArray();
      try {
        Object result = method.invoke(null, zeros);
        if (method.getName().endsWith("Open")) {
          Native.close((Long) result);
        }
      } catch (InvocationTargetException thrown) {
        assertEquals(IllegalStateException.class, thrown.getCause().getClass(), method.getName());
      }
    }
  }

  @Test
  void anExceptionFromAStreamArrivesAsItselfAndTheSpillIsDeleted() throws IOException {
    IOException full = new IOException("No space left on device");
    try (PartitionWriter writer = writerWithOneRecord()) {
      onWrite =
          () -> {
            throw full;
          };
      assertSame(full, assertThrows(IOException.class, writer::spill));
      assertEquals(0, liveSpills);
      assertThrows(IllegalStateException.class, () -> writer.finish(sink));
    }
  }

  @Test
  void closingTwiceIsHarmlessAndUseAfterThatThrows() throws IOException {
    PartitionWriter writer = writerWithOneRecord();
    writer.spill();
    writer.close();
    writer.close();
    assertEquals(0, liveSpills);
    assertThrows(IllegalStateException.class, writer::spill);
  }

  @Test
  void aCallInProgressOutlivesACloseFromAnotherThread() throws IOException {
    PartitionWriter writer = writerWithOneRecord();
    onWrite = () -> CompletableFuture.runAsync(writer::close).join();
    writer.finish(sink);
    assertEquals(108, decodedLength(output.toByteArray()));
  }

  @Test
  void reenteringFromAStreamIsRefused() throws IOException {
    try (PartitionWriter writer = writerWithOneRecord()) {
      onWrite = writer::spill;
      var refusal = assertThrows(IllegalStateException.class, () -> writer.finish(sink));
      assertTrue(refusal.getMessage().endsWith("in use"));
    }
  }

  @Test
  void aHandleOfAnotherTypeIsRefused() {
    try (BlockDecoder decoder = new BlockDecoder()) {
      assertThrows(IllegalStateException.class, () -> Native.sorterSpill(decoder.handle));
    }
  }

  @Test
  void aStreamThatNeverGivesAByteIsAnError() {
    InputStream stuck =
        new BulkInputStream() {
          @Override
          public int read(byte[] out, int offset, int length) {
            return 0;
          }
        };
    try (BlockDecoder decoder = new BlockDecoder()) {
      var failure = assertThrows(IOException.class, () -> decoder.read(stuck, new byte[9], 0, 9));
      assertTrue(failure.getMessage().contains("no bytes"), failure.getMessage());
    }
  }

  @Test
  void damageIsAnIoException() {
    byte[] huge = {(byte) 0xe2, 1, -1, -1, -1, -1, 0x0f};
    String message = assertThrows(IOException.class, () -> decodedLength(huge)).getMessage();
    assertTrue(message.contains("over the limit"), message);
    assertFalse(message.contains("bug"));
  }
}
