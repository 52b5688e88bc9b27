package io.ferberite.bench;

import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.WritableComparable;
import org.apache.hadoop.io.WritableComparator;
import org.apache.hadoop.mapreduce.Partitioner;

/** A composite key like {@link Visit}, whose user is a name of varying length. */
public final class Click implements WritableComparable<Click> {
  final Text user = new Text();
  long time;

  @Override
  public void write(DataOutput out) throws IOException {
    user.write(out);
    out.writeLong(time);
  }

  @Override
  public void readFields(DataInput in) throws IOException {
    user.readFields(in);
    time = in.readLong();
  }

  @Override
  public int compareTo(Click other) {
    int byUser = user.compareTo(other.user);
    return byUser != 0 ? byUser : Long.compare(other.time, time);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Click click && compareTo(click) == 0;
  }

  @Override
  public int hashCode() {
    return user.hashCode() * 31 + Long.hashCode(time);
  }

  /** Groups clicks. */
  public static class ByUser extends Text.Comparator {
    @Override
    public int compare(byte[] a, int aStart, int aLength, byte[] b, int bStart, int bLength) {
      return super.compare(a, aStart, aLength - Long.BYTES, b, bStart, bLength - Long.BYTES);
    }
  }

  /** Sorts clicks without deserializing them, which is stock's best case. */
  public static final class ByUserThenLatest extends ByUser {
    @Override
    public int compare(byte[] a, int aStart, int aLength, byte[] b, int bStart, int bLength) {
      int byUser = super.compare(a, aStart, aLength, b, bStart, bLength);
      return byUser != 0
          ? byUser
          : Long.compare(time(b, bStart + bLength), time(a, aStart + aLength));
    }

    private static long time(byte[] key, int end) {
      return WritableComparator.readLong(key, end - Long.BYTES);
    }
  }

  /** Keeps each user's clicks together. */
  public static final class UserPartitioner extends Partitioner<Click, Object> {
    @Override
    public int getPartition(Click key, Object value, int count) {
      return Math.floorMod(key.user.hashCode(), count);
    }
  }
}
