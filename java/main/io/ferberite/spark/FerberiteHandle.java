package io.ferberite.spark;

import org.apache.spark.ShuffleDependency;
import org.apache.spark.shuffle.BaseShuffleHandle;
import org.apache.spark.shuffle.ShuffleHandle;
import org.jspecify.annotations.Nullable;

/** Carries the driver's choice of format to the tasks, with the notes that show it in the UI. */
final class FerberiteHandle<K, V, C> extends BaseShuffleHandle<K, V, C> {
  private static final long serialVersionUID = 2;

  /** Spark's own handle if the shuffle is left to it, or null if the partitions are ours. */
  final @Nullable ShuffleHandle stock;

  final StageNote writeNote;
  final StageNote readNote;

  private FerberiteHandle(
      int shuffleId,
      ShuffleDependency<K, V, C> dependency,
      @Nullable ShuffleHandle stock,
      String outcome) {
    super(shuffleId, dependency);
    this.stock = stock;
    writeNote = note("write: " + outcome);
    readNote = note("read: " + outcome);
  }

  static <K, V, C> ShuffleHandle taken(int shuffleId, ShuffleDependency<K, V, C> dependency) {
    return new FerberiteHandle<>(shuffleId, dependency, null, "native, peak bytes");
  }

  static <K, V, C> ShuffleHandle declined(
      ShuffleHandle stock, ShuffleDependency<K, V, C> dependency, String reason) {
    return new FerberiteHandle<>(stock.shuffleId(), dependency, stock, "stock, since " + reason);
  }

  private StageNote note(String text) {
    StageNote note = new StageNote();
    dependency().rdd().context().register(note, "Ferberite shuffle " + shuffleId() + " " + text);
    return note;
  }
}
