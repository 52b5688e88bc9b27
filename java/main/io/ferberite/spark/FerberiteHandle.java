package io.ferberite.spark;

import java.util.Objects;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.shuffle.BaseShuffleHandle;
import org.apache.spark.shuffle.ShuffleHandle;
import org.apache.spark.util.Utils$;
import org.jspecify.annotations.Nullable;

/** Carries the driver's choice of format to the tasks, with the notes that show it in the UI. */
final class FerberiteHandle<K, V, C> extends BaseShuffleHandle<K, V, C> {
  private static final long serialVersionUID = 2;

  private static final int WRITE = 0;
  private static final int READ = 1;

  /** Spark's own handle if the shuffle is left to it, or null if the partitions are ours. */
  final @Nullable ShuffleHandle stock;

  /** An accumulator survives only one trip, and users' code may send a handle on many. */
  private final byte[][] serializedNotes;

  /** On the driver, these keep the notes registered. In a task, they are opened when needed. */
  private transient StageNote @Nullable [] notes;

  private FerberiteHandle(
      int shuffleId,
      ShuffleDependency<K, V, C> dependency,
      @Nullable ShuffleHandle stock,
      byte[][] serializedNotes) {
    super(shuffleId, dependency);
    this.stock = stock;
    this.serializedNotes = serializedNotes;
  }

  static <K, V, C> ShuffleHandle taken(int shuffleId, ShuffleDependency<K, V, C> dependency) {
    return new FerberiteHandle<>(shuffleId, dependency, null, new byte[2][])
        .withNotes("native, peak bytes");
  }

  static <K, V, C> ShuffleHandle declined(
      ShuffleHandle stock, ShuffleDependency<K, V, C> dependency, String reason) {
    return new FerberiteHandle<>(stock.shuffleId(), dependency, stock, new byte[2][])
        .withNotes("stock, since " + reason);
  }

  private ShuffleHandle withNotes(String outcome) {
    notes = new StageNote[] {new StageNote(), new StageNote()};
    for (int side : new int[] {WRITE, READ}) {
      String name = "Ferberite shuffle " + shuffleId() + (side == WRITE ? " write: " : " read: ");
      dependency().rdd().context().register(notes[side], name + outcome);
      serializedNotes[side] = Utils$.MODULE$.serialize(notes[side]);
    }
    return this;
  }

  /**
   * Returns null for a handle of Spark's. Under {@code userClassPathFirst} a task may have a second
   * copy of this class, and taking that for Spark's would give a writer that corrupts SQL rows.
   */
  @SuppressWarnings("unchecked") // Spark's handles are untyped.
  static <K, V, C> @Nullable FerberiteHandle<K, V, C> from(ShuffleHandle handle) {
    if (handle instanceof FerberiteHandle) {
      return (FerberiteHandle<K, V, C>) handle;
    }
    if (!handle.getClass().getName().equals(FerberiteHandle.class.getName())) {
      return null;
    }
    return new FerberiteHandle<>(
        handle.shuffleId(),
        ((BaseShuffleHandle<K, V, C>) handle).dependency(),
        (ShuffleHandle) Internals.fieldIfPresent(handle, "stock"),
        (byte[][]) Objects.requireNonNull(Internals.fieldIfPresent(handle, "serializedNotes")));
  }

  StageNote showWriteNote() {
    return show(WRITE);
  }

  StageNote showReadNote() {
    return show(READ);
  }

  private StageNote show(int side) {
    notes = notes == null ? new StageNote[2] : notes;
    if (notes[side] == null) {
      // Deserializing registers it with the task.
      notes[side] = Utils$.MODULE$.deserialize(serializedNotes[side], getClass().getClassLoader());
    }
    notes[side].add(0L);
    return notes[side];
  }
}
