package io.ferberite.spark;

import static org.apache.spark.sql.functions.col;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.function.IntConsumer;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.expressions.codegen.UnsafeRowWriter;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec;
import org.apache.spark.util.MutablePair;
import scala.Product2;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/** A real SQL shuffle of (id, payload) rows, whose tasks a test runs by hand. */
final class RowShuffle extends HandRun<InternalRow> {
  /** The payload's size for each id. Its bytes follow from the id. */
  IntUnaryOperator payloadBytes = id -> id % 200;

  IntUnaryOperator partitionOf;
  IntConsumer beforeRecord = id -> {};

  RowShuffle(LocalSpark spark, int mapCount, int partitionCount) {
    super(plan(spark, partitionCount), mapCount);
    partitionOf = id -> id % partitionCount;
  }

  private static ShuffleDependency<?, ?, ?> plan(LocalSpark spark, int partitionCount) {
    spark.session().conf().set("spark.sql.adaptive.enabled", false);
    var exchange =
        spark
            .sql("select id, binary(string(id)) payload from range(9)")
            .repartition(partitionCount, col("id"))
            .queryExecution()
            .executedPlan();
    spark.session().conf().unset("spark.sql.adaptive.enabled");
    return ((ShuffleExchangeExec) exchange).shuffleDependency();
  }

  static int[] ids(int from, int to) {
    return IntStream.range(from, to).toArray();
  }

  private byte[] payload(int id) {
    byte[] bytes = new byte[payloadBytes.applyAsInt(id)];
    new Random(id).nextBytes(bytes);
    return bytes;
  }

  /** As in Spark SQL, one row and one pair are reused. */
  Iterator<Product2<Object, InternalRow>> records(int... ids) {
    UnsafeRowWriter row = new UnsafeRowWriter(2);
    MutablePair<Object, InternalRow> pair = new MutablePair<>();
    return new AbstractIterator<>() {
      private int next;

      @Override
      public boolean hasNext() {
        return next < ids.length;
      }

      @Override
      public Product2<Object, InternalRow> next() {
        int id = ids[next++];
        beforeRecord.accept(id);
        row.reset();
        row.write(0, (long) id);
        row.write(1, payload(id));
        return pair.update(partitionOf.applyAsInt(id), row.getRow());
      }
    };
  }

  MapStatus write(int map, TestTask task, int... ids) throws IOException {
    return write(map, task, records(ids));
  }

  MapStatus write(int map, int... ids) throws IOException {
    try (TestTask task = new TestTask()) {
      return write(map, task, ids);
    }
  }

  /** The ids in the order read. Each payload is checked after looking ahead to the next row. */
  List<Integer> read(int startMap, int endMap, int start, int end) {
    try (TestTask task = new TestTask()) {
      List<Integer> ids = new ArrayList<>();
      var records = open(task, startMap, endMap, start, end);
      for (boolean more = records.hasNext(); more; ) {
        UnsafeRow row = (UnsafeRow) records.next()._2();
        more = records.hasNext();
        int id = (int) row.getLong(0);
        assertArrayEquals(payload(id), row.getBinary(1));
        ids.add(id);
      }
      return ids;
    }
  }

  /** Asserts that one map's partitions hold these ids, each in the order given. */
  void assertHolds(int map, int... ids) {
    var byPartition = Comparator.<Integer>comparingInt(partitionOf::applyAsInt);
    assertEquals(
        IntStream.of(ids).boxed().sorted(byPartition).toList(),
        read(map, map + 1, 0, partitionCount()));
  }
}
