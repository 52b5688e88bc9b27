package io.ferberite.hadoop;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ferberite.Leaks;
import io.ferberite.hadoop.LocalJob.Result;
import io.ferberite.hadoop.LocalJob.Sides;
import io.ferberite.hadoop.task.WorkCounters.Work;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.avro.io.BinaryData;
import org.apache.avro.io.DecoderFactory;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.WritableComparable;
import org.apache.hadoop.io.WritableUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Keys of several fields with strings or encoded numbers among them, which have only {@code
 * compareTo}.
 */
@ExtendWith(Leaks.class)
class CompositeKeyTest {
  private static final int RECORDS = 20_000;

  /** Each is a type, with a minus before it if it descends. */
  private static volatile String[] fields;

  @TempDir Path folder;

  private interface Words {
    String next(Random random, int number);
  }

  static final class Composite implements WritableComparable<Composite> {
    private final Object[] values = new Object[fields.length];

    @Override
    public void write(DataOutput out) throws IOException {
      for (int i = 0; i < values.length; i++) {
        switch (type(i)) {
          case "int" -> out.writeInt((int) values[i]);
          case "long" -> out.writeLong((long) values[i]);
          case "float" -> out.writeFloat((float) values[i]);
          case "double" -> out.writeDouble((double) values[i]);
          case "vlong" -> WritableUtils.writeVLong(out, (long) values[i]);
          case "zigzag" -> {
            byte[] bytes = new byte[10];
            out.write(bytes, 0, BinaryData.encodeLong((long) values[i], bytes, 0));
          }
          case "sized" -> {
            out.write(1 + ((String) values[i]).length());
            Text.writeString(out, (String) values[i]);
          }
          case "text" -> Text.writeString(out, (String) values[i]);
          case "utf" -> out.writeUTF((String) values[i]);
          default -> {
            out.writeInt(((String) values[i]).length());
            out.writeBytes((String) values[i]);
          }
        }
      }
    }

    @Override
    public void readFields(DataInput in) throws IOException {
      for (int i = 0; i < values.length; i++) {
        switch (type(i)) {
          case "int" -> values[i] = in.readInt();
          case "long" -> values[i] = in.readLong();
          case "float" -> values[i] = in.readFloat();
          case "double" -> values[i] = in.readDouble();
          case "vlong" -> values[i] = WritableUtils.readVLong(in);
          case "zigzag" ->
              values[i] =
                  DecoderFactory.get().directBinaryDecoder((InputStream) in, null).readLong();
          case "sized" -> {
            in.readByte();
            values[i] = Text.readString(in);
          }
          case "text" -> values[i] = Text.readString(in);
          case "utf" -> values[i] = in.readUTF();
          default -> {
            byte[] bytes = new byte[in.readInt()];
            in.readFully(bytes);
            values[i] = new String(bytes, StandardCharsets.ISO_8859_1);
          }
        }
      }
    }

    @Override
    @SuppressWarnings("unchecked")
    public int compareTo(Composite other) {
      for (int i = 0; i < values.length; i++) {
        int sign = ((Comparable<Object>) values[i]).compareTo(other.values[i]);
        if (sign != 0) {
          return fields[i].startsWith("-") ? -sign : sign;
        }
      }
      return 0;
    }

    @Override
    public boolean equals(Object other) {
      return other instanceof Composite key && compareTo(key) == 0;
    }

    @Override
    public int hashCode() {
      return Arrays.hashCode(values);
    }

    @Override
    public String toString() {
      return Arrays.toString(values);
    }
  }

  private static String type(int field) {
    return fields[field].replace("-", "");
  }

  private Result sort(String layout, Words words) throws Exception {
    fields = layout.split(" ", -1);
    LocalJob.Records records =
        (map, random, out) -> {
          Composite key = new Composite();
          for (int number = 0; number < RECORDS; number++) {
            for (int i = 0; i < fields.length; i++) {
              switch (type(i)) {
                case "int" -> key.values[i] = random.nextInt(-40, 40);
                case "long" -> key.values[i] = 1_700_000_000_000L + random.nextLong(1L << 35);
                case "float" -> key.values[i] = random.nextInt(-300, 300) / 7f;
                case "double" -> key.values[i] = random.nextInt(-300, 300) / 7d;
                case "vlong", "zigzag" ->
                    key.values[i] = random.nextLong() >> random.nextInt(40, 64);
                default -> key.values[i] = words.next(random, number);
              }
            }
            out.collect(key, new IntWritable(number));
          }
        };
    LocalJob job = new LocalJob(folder, Composite.class, IntWritable.class, records).cramped();
    return job.assertSameAsStock(Sides.BOTH);
  }

  private static String word(Random random, int number) {
    int id = random.nextInt(1 << random.nextInt(11));
    return Integer.toString(id, 7).substring(1).repeat(1 + id % 5);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "text text",
        "text -long",
        "-text int",
        "int -text",
        "utf -int utf",
        "bytes -long",
        "text -text text long",
        "double",
        "int -double",
        "-float int",
        "text double text",
        "vlong -text",
        "zigzag",
        "text -zigzag vlong",
        "sized sized"
      })
  void theFieldsAndTheirDirectionsAreGuessed(String layout) throws Exception {
    assertEquals(0, sort(layout, CompositeKeyTest::word).countInJvm());
  }

  @Test
  void aFieldThatVariesOnlyLateIsFoundThen() throws Exception {
    Words words =
        (random, number) ->
            number < RECORDS - 500
                ? "" + random.nextInt(100, 999)
                : word(random, number).repeat(1 + number % 2 * 12);
    assertEquals(0, sort("text -text", words).countInJvm());
  }

  @Test
  void fieldsAfterLongStringsOfOneLengthAreCompared() throws Exception {
    AtomicInteger calls = new AtomicInteger();
    Words words =
        (random, number) ->
            calls.getAndIncrement() % 2 == 0 ? word(random, number) : "x".repeat(90);
    assertEquals(0, sort("text text -long", words).countInJvm());
  }

  @Test
  void stringsThatFoolTheGuessAreSortedByTheComparator() throws Exception {
    Words withZeros = (random, number) -> word(random, number).replace('3', '\0');
    assertTrue(sort("text text", withZeros).count(Work.JVM_SORTED_RECORDS) > 0);
  }
}
