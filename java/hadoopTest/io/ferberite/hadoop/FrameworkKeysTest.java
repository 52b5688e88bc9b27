package io.ferberite.hadoop;

import static io.ferberite.Soak.pick;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ferberite.Leaks;
import io.ferberite.hadoop.LocalJob.Sides;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Random;
import java.util.function.Function;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericData;
import org.apache.avro.hadoop.io.AvroKeyComparator;
import org.apache.avro.hadoop.io.AvroSerialization;
import org.apache.avro.mapred.AvroKey;
import org.apache.hadoop.hive.ql.io.HiveKey;
import org.apache.hadoop.hive.serde2.ByteStream;
import org.apache.hadoop.hive.serde2.binarysortable.fast.BinarySortableSerializeWrite;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapred.lib.KeyFieldBasedComparator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The keys of Avro, Hive and streaming jobs. {@link PigTest} has Pig's. */
@ExtendWith(Leaks.class)
class FrameworkKeysTest {
  @TempDir Path folder;

  private LocalJob job(Class<?> keyClass, Function<Random, Object> keys) {
    LocalJob.Records records =
        (map, random, out) -> {
          for (int number = 0; number < 12_000; number++) {
            out.collect(keys.apply(random), new IntWritable(number));
          }
        };
    LocalJob job = new LocalJob(folder, keyClass, IntWritable.class, records).cramped();
    job.conf.setNumReduceTasks(1);
    return job;
  }

  private static long number(Random random) {
    return random.nextLong() >> pick(random, 0, 7, 30, 50, 58, 62);
  }

  private static String word(Random random) {
    return pick(random, "", "a", "é", "a shared start ")
            .repeat(random.nextInt(3) * random.nextInt(7))
        + pick(random, "", "x", "y");
  }

  private static Object datum(Schema schema, Random random) {
    return switch (schema.getType()) {
      case NULL -> null;
      case BOOLEAN -> random.nextBoolean();
      case INT -> (int) number(random);
      case LONG -> number(random);
      case FLOAT -> pick(random, -0f, Float.NaN, number(random) / 8f, number(random) / 8f);
      case DOUBLE -> pick(random, -0d, Double.NaN, number(random) / 8d, number(random) / 8d);
      case STRING -> word(random);
      case BYTES -> ByteBuffer.wrap(new Text(word(random)).copyBytes());
      case FIXED -> new GenericData.Fixed(schema, new byte[] {0, (byte) number(random)});
      case ENUM -> new GenericData.EnumSymbol(schema, pick(random, "Z", "A"));
      case UNION -> datum(schema.getTypes().get(random.nextInt(2)), random);
      case RECORD -> {
        GenericData.Record record = new GenericData.Record(schema);
        schema.getFields().forEach(field -> record.put(field.pos(), datum(field.schema(), random)));
        yield record;
      }
      default -> random.longs(random.nextInt(4), -9, 9).boxed().toList();
    };
  }

  private LocalJob avroJob(String json) {
    Schema schema = new Schema.Parser().parse(json.replace('\'', '"'));
    LocalJob job = job(AvroKey.class, random -> new AvroKey<>(datum(schema, random)));
    AvroSerialization.addToConfiguration(job.conf);
    AvroSerialization.setKeyWriterSchema(job.conf, schema);
    AvroSerialization.setDataModelClass(job.conf, GenericData.class);
    job.conf.setOutputKeyComparatorClass(AvroKeyComparator.class);
    return job;
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "'long'",
        "'double'",
        "'string'",
        """
        {'type': 'record', 'name': 'Flat', 'fields': [
          {'name': 'a', 'type': ['null', 'boolean']},
          {'name': 'b', 'type': {'type': 'enum', 'name': 'E', 'symbols': ['Z', 'A']}},
          {'name': 'c', 'type': ['null', 'string'], 'order': 'descending'},
          {'name': 'd', 'type': ['float', 'null']},
          {'name': 'e', 'type': {'type': 'fixed', 'name': 'F', 'size': 2}}]}\
        """,
        """
        {'type': 'record', 'name': 'Outer', 'fields': [
          {'name': 'a', 'order': 'descending', 'type': {'type': 'record', 'name': 'Inner', 'fields': [
            {'name': 'b', 'type': 'bytes'}, {'name': 'c', 'type': 'int', 'order': 'descending'}]}},
          {'name': 'd', 'type': ['null', 'long']}]}\
        """
      })
  void avroKeysAreSortedNatively(String schema) throws Exception {
    assertEquals(0, avroJob(schema).assertSameAsStock(Sides.BOTH).countInJvm());
  }

  @Test
  void anAvroFieldCanBeIgnored() throws Exception {
    LocalJob job =
        avroJob(
            """
            {'type': 'record', 'name': 'R', 'fields': [
              {'name': 'a', 'type': 'string', 'order': 'ignore'}, {'name': 'b', 'type': 'long'}]}\
            """);
    job.nameOfGroup = key -> ((GenericData.Record) ((AvroKey<?>) key).datum()).get("b");
    assertEquals(0, job.assertSameAsStock(Sides.BOTH).countInJvm());
  }

  @Test
  void anAvroArrayIsLeftToTheComparator() throws Exception {
    LocalJob job =
        avroJob(
            """
            {'type': 'record', 'name': 'R', 'fields': [
              {'name': 'a', 'type': ['null', {'type': 'array', 'items': 'long'}]}]}\
            """);
    assertTrue(job.assertSameAsStock(Sides.BOTH).countInJvm() > 0);
  }

  @Test
  void hivesKeysAreSortedNatively() throws Exception {
    var writer =
        new BinarySortableSerializeWrite(
            new boolean[] {false, true}, new byte[] {0, 0}, new byte[] {1, 1});
    ByteStream.Output bytes = new ByteStream.Output();
    LocalJob job =
        job(
            HiveKey.class,
            random -> {
              writer.set(bytes);
              assertDoesNotThrow(() -> {
                writer.writeString(new Text(word(random)).copyBytes());
                writer.writeDouble(number(random) / 8d);
              });
              return new HiveKey(bytes.toByteArray(), 0);
            });
    job.nameOfGroup = Object::toString;
    assertEquals(0, job.assertSameAsStock(Sides.BOTH).countInJvm());
  }

  /** Each of the options looks at the whole key, so that a group has only one. */
  @ParameterizedTest
  @ValueSource(
      strings = {
        "-k2,2nr -k1,1 -k3",
        "-r -k 3,3n -k1,2",
        "-k3n -k1.2,1.3r -k1",
        "-r",
        "-nr -k2,2 -k3,3 -k1,1r"
      })
  void columnsOfTextAreSortedNatively(String options) throws Exception {
    LocalJob job =
        job(
            Text.class,
            random -> {
              BigDecimal amount = BigDecimal.valueOf(number(random), random.nextInt(4));
              return new Text(
                  String.join(
                      ";",
                      word(random) + "tail",
                      amount.stripTrailingZeros().toPlainString(),
                      "" + number(random)));
            });
    job.conf.setOutputKeyComparatorClass(KeyFieldBasedComparator.class);
    job.conf.setKeyFieldComparatorOptions(options);
    job.conf.set("mapreduce.map.output.key.field.separator", ";");
    assertEquals(0, job.assertSameAsStock(Sides.BOTH).countInJvm());
  }
}
