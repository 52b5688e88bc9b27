package io.ferberite.spark;

import static io.ferberite.spark.RowShuffle.ids;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.FutureTask;
import java.util.stream.IntStream;
import java.util.zip.Checksum;
import org.apache.spark.network.shuffle.checksum.ShuffleChecksumHelper;
import org.apache.spark.scheduler.MapStatus;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The files, lengths and statuses that a map leaves. */
class MapOutputTest {

  @RegisterExtension static final LocalSpark spark = new LocalSpark();

  private static long[] longsIn(File file) throws IOException {
    var buffer = ByteBuffer.wrap(Files.readAllBytes(file.toPath())).asLongBuffer();
    long[] values = new long[buffer.remaining()];
    buffer.get(values);
    return values;
  }

  @ParameterizedTest
  @ValueSource(ints = {10_000, 3000, 70})
  void spillsKeepInputOrderAndIndexLengthsAndFileAgree(int recordsPerSpill) throws IOException {
    spark.use(LocalSpark.FORCE_SPILL + recordsPerSpill);
    RowShuffle shuffle = new RowShuffle(spark, 1, 9);
    shuffle.partitionOf = id -> id < 100 ? 7 : id % 3 * 2 + 1;
    try (TestTask task = new TestTask()) {
      var writer = shuffle.writer(0, task);
      writer.write(shuffle.records(ids(0, 5000)));
      MapStatus status = shuffle.register(0, writer.stop(true).get());
      assertTrue(writer.stop(false).isEmpty());

      long[] lengths = writer.getPartitionLengths();
      long[] index = longsIn(shuffle.sibling(0, ".index"));
      for (int partition = 0; partition < 9; partition++) {
        assertEquals(index[partition + 1] - index[partition], lengths[partition]);
        assertEquals(partition % 2 == 0, lengths[partition] == 0);
        assertEquals(partition % 2 == 0, status.getSizeForBlock(partition) == 0);
        assertTrue(status.getSizeForBlock(partition) >= lengths[partition]);
      }
      var metrics = task.context.taskMetrics();
      assertEquals(index[9], shuffle.dataFile(0).length());
      assertEquals(index[9], metrics.shuffleWriteMetrics().bytesWritten());
      assertEquals(5000, metrics.shuffleWriteMetrics().recordsWritten());
      assertEquals(recordsPerSpill < 5000, metrics.diskBytesSpilled() > 0);
      assertEquals(recordsPerSpill < 5000, metrics.memoryBytesSpilled() > 0);
      assertTrue(metrics.peakExecutionMemory() > 0);
    }
    shuffle.assertHolds(0, ids(0, 5000));
  }

  @Test
  void aMapWithNoRecordsCommitsAnIndex() throws IOException {
    RowShuffle shuffle = new RowShuffle(spark, 1, 3);
    shuffle.write(0);
    assertArrayEquals(new long[4], longsIn(shuffle.sibling(0, ".index")));
    shuffle.assertHolds(0);
  }

  @ParameterizedTest
  @ValueSource(strings = {"spark.ferberite.memory=1m", "spark.ferberite.memory=200m"})
  void rowsOfEverySizeAroundTheBuffersSurvive(String memory) throws IOException {
    spark.use(memory);
    int[] sizes =
        IntStream.of(48, 32 << 10, 64 << 10, 65 << 10, 128 << 10, 2 << 20)
            .flatMap(edge -> IntStream.of(-48, -40, -32, -24, 0, 8).map(step -> edge + step))
            .toArray();
    RowShuffle shuffle = new RowShuffle(spark, 1, 2);
    shuffle.payloadBytes = id -> id == 50 ? 20 << 20 : id % 3 == 0 ? sizes[id / 3] : id;
    shuffle.write(0, ids(0, 3 * sizes.length));
    shuffle.assertHolds(0, ids(0, 3 * sizes.length));
  }

  @Test
  void coalescedAndSplitReadsGiveEachRowOnce() throws IOException {
    RowShuffle shuffle = new RowShuffle(spark, 4, 8);
    shuffle.partitionOf = id -> new int[] {0, 3, 4, 7}[id % 4];
    for (int map = 0; map < 4; map++) {
      shuffle.write(map, map == 2 ? ids(0, 0) : ids(map * 100, map * 100 + 100));
    }
    List<Integer> all = new ArrayList<>(shuffle.read(0, 4, 0, 4));
    all.addAll(shuffle.read(0, 1, 4, 5));
    all.addAll(shuffle.read(1, 3, 4, 5));
    all.addAll(shuffle.read(3, 4, 4, 5));
    all.addAll(shuffle.read(0, 4, 5, 8));
    var expected = IntStream.range(0, 400).filter(id -> id / 100 != 2).boxed().toList();
    assertEquals(expected, all.stream().sorted().toList());
  }

  @Test
  void twoAttemptsAtOnceLeaveOneConsistentOutput() throws Exception {
    RowShuffle shuffle = new RowShuffle(spark, 1, 3);
    CyclicBarrier together = new CyclicBarrier(2);
    List<FutureTask<long[]>> attempts = new ArrayList<>();
    for (int count : List.of(500, 900)) {
      Callable<long[]> attempt =
          () -> {
            try (TestTask task = new TestTask()) {
              var writer = shuffle.writer(0, task);
              together.await();
              writer.write(shuffle.records(ids(0, count)));
              shuffle.register(0, writer.stop(true).get());
              return writer.getPartitionLengths();
            }
          };
      attempts.add(new FutureTask<>(attempt));
    }
    attempts.forEach(attempt -> new Thread(attempt).start());
    assertArrayEquals(attempts.get(0).get(), attempts.get(1).get());
    assertEquals(Arrays.stream(attempts.get(0).get()).sum(), shuffle.dataFile(0).length());
    shuffle.assertHolds(0, ids(0, shuffle.read(0, 1, 0, 3).size() == 500 ? 500 : 900));
  }

  @ParameterizedTest
  @ValueSource(strings = {"ADLER32", "CRC32"})
  void theChecksumFileMatchesTheData(String algorithm) throws IOException {
    spark.use("spark.shuffle.checksum.algorithm=" + algorithm, LocalSpark.FORCE_SPILL + 400);
    RowShuffle shuffle = new RowShuffle(spark, 1, 4);
    shuffle.partitionOf = id -> id % 2 * 2;
    shuffle.write(0, ids(0, 3000));
    byte[] data = Files.readAllBytes(shuffle.dataFile(0).toPath());
    long[] index = longsIn(shuffle.sibling(0, ".index"));
    long[] expected = new long[4];
    for (int i = 0; i < 4; i++) {
      Checksum checksum = ShuffleChecksumHelper.getChecksumByAlgorithm(algorithm);
      checksum.update(data, (int) index[i], (int) (index[i + 1] - index[i]));
      expected[i] = checksum.getValue();
    }
    assertArrayEquals(expected, longsIn(shuffle.sibling(0, ".checksum." + algorithm)));
  }

  @Test
  void theChecksumFileMatchesTheDataWithCrc32c() throws IOException {
    assumeTrue(spark.isAtLeast("4.0"));
    theChecksumFileMatchesTheData("CRC32C");
  }

  private static Object rowChecksum(int... ids) throws Exception {
    RowShuffle shuffle = new RowShuffle(spark, 1, 5);
    shuffle.payloadBytes = id -> id == 7 ? 900_000 : id % 90;
    shuffle.partitionOf = id -> id % 4;
    return MapStatus.class.getMethod("checksumValue").invoke(shuffle.write(0, ids));
  }

  @Test
  void theRowChecksumIsStocksAndIgnoresOnlyOrder() throws Exception {
    assumeTrue(spark.isAtLeast("4.1"));
    spark.use(
        LocalSpark.FORCE_SPILL + 300, "spark.sql.shuffle.orderIndependentChecksum.enabled=true");
    Object stock = spark.onStock(() -> rowChecksum(ids(0, 1000)));
    assertNotEquals(0L, stock);
    assertEquals(stock, rowChecksum(ids(0, 1000)));
    assertEquals(stock, rowChecksum(IntStream.range(0, 1000).map(id -> 999 - id).toArray()));
    assertNotEquals(stock, rowChecksum(ids(1, 1000)));
  }

  @Test
  void unregisteringDeletesEveryFile() throws IOException {
    spark.use(LocalSpark.FORCE_SPILL + 20);
    for (int round = 0; round < 100; round++) {
      RowShuffle shuffle = new RowShuffle(spark, 1, 2);
      shuffle.write(0, ids(0, 50));
      assertTrue(shuffle.dataFile(0).exists());
      shuffle.manager.unregisterShuffle(shuffle.dependency.shuffleId());
      shuffle.manager.unregisterShuffle(-1);
    }
    assertEquals(List.of(), spark.localFiles(".*"));
  }

  @Test
  void withEncryptionNoFileHoldsPlainText() throws IOException {
    spark.use(
        "spark.io.encryption.enabled=true",
        "spark.shuffle.compress=false",
        LocalSpark.FORCE_SPILL + 9);
    RowShuffle shuffle = new RowShuffle(spark, 1, 3);
    shuffle.payloadBytes = id -> 24;
    byte[] marker = new byte[24];
    new Random(3).nextBytes(marker);
    Runnable search =
        () -> {
          assertFalse(spark.localFiles(".*").isEmpty());
          for (File file : spark.localFiles(".*")) {
            try {
              String text = Files.readString(file.toPath(), StandardCharsets.ISO_8859_1);
              assertFalse(text.contains(new String(marker, StandardCharsets.ISO_8859_1)));
            } catch (IOException cause) {
              throw new AssertionError(cause);
            }
          }
        };
    shuffle.beforeRecord =
        id -> {
          if (id == 99) {
            search.run();
          }
        };
    shuffle.write(0, ids(0, 100));
    search.run();
    shuffle.assertHolds(0, ids(0, 100));
  }
}
