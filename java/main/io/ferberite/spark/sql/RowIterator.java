package io.ferberite.spark.sql;

import io.ferberite.spark.shuffle.FetchedRecords;
import java.lang.ref.WeakReference;
import java.util.NoSuchElementException;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;
import scala.Product2;
import scala.Tuple2;
import scala.collection.AbstractIterator;

/** Fetched SQL rows. As with stock, one row object is reused and the key means nothing. */
public final class RowIterator<K, C> extends AbstractIterator<Product2<K, C>> {
  private static final ThreadLocal<WeakReference<RowIterator<?, ?>>> LAST_TO_BEGIN =
      new ThreadLocal<>();

  private final FetchedRecords records;
  private final UnsafeRow row;
  private final Product2<K, C> pair;
  private boolean found;
  private boolean hasBegun;

  @SuppressWarnings("unchecked") // A SQL shuffle is of (Int, InternalRow).
  public RowIterator(FetchedRecords records, int fieldCount) {
    this.records = records;
    row = new UnsafeRow(fieldCount);
    pair = (Product2<K, C>) new Tuple2<>(0, row);
  }

  /**
   * The records after a row that has just been read as the first of a shuffle, or null for any
   * other row. Spark wraps the iterator, so an operator has only its rows to go by.
   */
  @SuppressWarnings("ReferenceEquality") // Each iterator has a row object of its own.
  public static @Nullable FetchedRecords after(UnsafeRow first) {
    WeakReference<RowIterator<?, ?>> last = LAST_TO_BEGIN.get();
    RowIterator<?, ?> rows = last == null ? null : last.get();
    return rows != null && rows.row == first ? rows.records : null;
  }

  @Override
  public boolean hasNext() {
    found = found || records.hasNext();
    return found;
  }

  @Override
  public Product2<K, C> next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    if (!hasBegun) {
      hasBegun = true;
      LAST_TO_BEGIN.set(new WeakReference<>(this));
    }
    found = false;
    records.advance();
    int start = records.valueStart();
    row.pointTo(records.array(), Platform.BYTE_ARRAY_OFFSET + (long) start, records.end() - start);
    return pair;
  }
}
