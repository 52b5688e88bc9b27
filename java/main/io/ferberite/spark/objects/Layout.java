package io.ferberite.spark.objects;

import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The instances of one class, each as a fixed number of members. */
public abstract class Layout {
  /** What a copy can stand in for, from the least to the most. */
  public enum Fidelity {
    /** The object as it was at that moment. It may change, or have only its identity. */
    SNAPSHOT,
    /** What the serializer would make of the object at any time. */
    SERIALIZED,
    /** The object itself. */
    ORIGINAL
  }

  /** A member that nothing encodes, for an instance that must be left to the serializer. */
  static final Object DECLINED = new Object();

  public final int memberCount;
  public final Fidelity fidelity;

  /** Whether two references to one instance must stay so. */
  public final boolean hasIdentity;

  /** Tells this layout from another of the same class, as in another build of a job. */
  public final short fingerprint;

  Layout(Class<?> type, int memberCount, Fidelity fidelity, boolean hasIdentity, String members) {
    this.memberCount = memberCount;
    this.fidelity = fidelity;
    this.hasIdentity = hasIdentity;
    int hash = (type.getName() + members).hashCode();
    fingerprint = (short) (hash ^ hash >>> Short.SIZE);
  }

  public abstract @Nullable Object member(Object instance, int index);

  /** Takes every member, in order. */
  public abstract Object make(Supplier<@Nullable Object> members);
}
