package io.ferberite.bench;

import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import org.apache.hadoop.io.WritableComparable;
import org.apache.hadoop.io.WritableComparator;
import org.apache.hadoop.mapreduce.Partitioner;

/** The composite key of the secondary sort: by user, and then the latest visit first. */
public final class Visit implements WritableComparable<Visit> {
  private int user;
  private long time;

  void set(int user, long time) {
    this.user = user;
    this.time = time;
  }

  @Override
  public void write(DataOutput out) throws IOException {
    out.writeInt(user);
    out.writeLong(time);
  }

  @Override
  public void readFields(DataInput in) throws IOException {
    set(in.readInt(), in.readLong());
  }

  @Override
  public int compareTo(Visit other) {
    return user == other.user ? Long.compare(other.time, time) : Integer.compare(user, other.user);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Visit visit && compareTo(visit) == 0;
  }

  @Override
  public int hashCode() {
    return user * 31 + Long.hashCode(time);
  }

  /** Groups visits. */
  public static class ByUser extends WritableComparator {
    @Override
    public int compare(byte[] a, int aStart, int aLength, byte[] b, int bStart, int bLength) {
      return Integer.compare(readInt(a, aStart), readInt(b, bStart));
    }
  }

  /** Sorts visits without deserializing them, which is stock's best case. */
  public static final class ByUserThenLatest extends ByUser {
    @Override
    public int compare(byte[] a, int aStart, int aLength, byte[] b, int bStart, int bLength) {
      int byUser = super.compare(a, aStart, aLength, b, bStart, bLength);
      return byUser != 0 ? byUser : Long.compare(readLong(b, bStart + 4), readLong(a, aStart + 4));
    }
  }

  /** Keeps each user's visits together. */
  public static final class UserPartitioner extends Partitioner<Visit, Object> {
    @Override
    public int getPartition(Visit key, Object value, int count) {
      return Math.floorMod(key.user, count);
    }
  }
}
