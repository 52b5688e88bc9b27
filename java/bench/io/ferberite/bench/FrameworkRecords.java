package io.ferberite.bench;

import java.io.IOException;
import java.util.SplittableRandom;
import org.apache.avro.Schema;
import org.apache.avro.SchemaBuilder;
import org.apache.avro.generic.GenericData;
import org.apache.avro.hadoop.io.AvroSerialization;
import org.apache.avro.mapred.AvroKey;
import org.apache.avro.mapreduce.AvroJob;
import org.apache.avro.util.Utf8;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedComparator;
import org.apache.pig.backend.hadoop.executionengine.mapReduceLayer.PigDoubleRawComparator;
import org.apache.pig.backend.hadoop.executionengine.mapReduceLayer.PigTupleSortComparator;
import org.apache.pig.data.Tuple;
import org.apache.pig.data.TupleFactory;
import org.apache.pig.impl.io.NullableDoubleWritable;
import org.apache.pig.impl.io.NullableTuple;
import org.apache.pig.impl.util.ObjectSerializer;

/** Generates the keys of Avro, Pig and streaming jobs, with their real classes and comparators. */
public final class FrameworkRecords
    extends Mapper<NullWritable, NullWritable, Object, LongWritable> {
  static final String KEYS = "bench.keys";

  private static final Schema VISIT =
      SchemaBuilder.record("Visit")
          .fields()
          .requiredString("user")
          .name("time")
          .orderDescending()
          .type()
          .longType()
          .noDefault()
          .endRecord();

  private enum Keys {
    AVRO_LONGS,
    AVRO_RECORDS,
    PIG_DOUBLES,
    PIG_TUPLES,
    COLUMNS
  }

  static void configure(org.apache.hadoop.mapreduce.Job run) throws IOException {
    var conf = run.getConfiguration();
    run.setMapperClass(FrameworkRecords.class);
    run.setMapOutputValueClass(LongWritable.class);
    switch (Keys.valueOf(conf.get(KEYS))) {
      case AVRO_LONGS -> AvroJob.setMapOutputKeySchema(run, Schema.create(Schema.Type.LONG));
      case AVRO_RECORDS -> {
        AvroJob.setMapOutputKeySchema(run, VISIT);
        AvroSerialization.setDataModelClass(conf, GenericData.class);
      }
      case PIG_DOUBLES -> {
        run.setMapOutputKeyClass(NullableDoubleWritable.class);
        run.setSortComparatorClass(PigDoubleRawComparator.class);
        conf.set("pig.sortOrder", ObjectSerializer.serialize(new boolean[] {true}));
      }
      case PIG_TUPLES -> {
        run.setMapOutputKeyClass(NullableTuple.class);
        run.setSortComparatorClass(PigTupleSortComparator.class);
        conf.set("pig.sortOrder", ObjectSerializer.serialize(new boolean[] {true, false}));
      }
      case COLUMNS -> {
        run.setMapOutputKeyClass(Text.class);
        run.setSortComparatorClass(KeyFieldBasedComparator.class);
        KeyFieldBasedComparator.setKeyFieldComparatorOptions(run, "-k2,2nr -k1,1");
      }
    }
  }

  @Override
  public void run(Context context) throws IOException, InterruptedException {
    var conf = context.getConfiguration();
    Keys keys = Keys.valueOf(conf.get(KEYS));
    int count = conf.getInt(MapReduceRecords.COUNT, 0) / conf.getInt(GeneratedInput.MAPS, 1);
    SplittableRandom random = new SplittableRandom(context.getTaskAttemptID().getTaskID().getId());
    GenericData.Record visit = new GenericData.Record(VISIT);
    Tuple pair = TupleFactory.getInstance().newTuple(2);
    LongWritable value = new LongWritable();
    for (int number = 0; number < count; number++) {
      Object key =
          switch (keys) {
            case AVRO_LONGS -> new AvroKey<>(random.nextLong(-1L << 40, 1L << 40));
            case AVRO_RECORDS -> {
              visit.put(0, new Utf8(user(random)));
              visit.put(1, random.nextLong(1L << 40));
              yield new AvroKey<>(visit);
            }
            case PIG_DOUBLES -> new NullableDoubleWritable(random.nextDouble(-1e6, 1e6));
            case PIG_TUPLES -> {
              pair.set(0, user(random));
              pair.set(1, random.nextInt(-100_000, 100_000));
              yield new NullableTuple(pair);
            }
            case COLUMNS -> new Text(user(random) + "\t" + random.nextInt(-100_000, 1_000_000));
          };
      value.set(number);
      context.write(key, value);
    }
  }

  private static String user(SplittableRandom random) {
    return "user-" + random.nextInt(1_000_000);
  }
}
