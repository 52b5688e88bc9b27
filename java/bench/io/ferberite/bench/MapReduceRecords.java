package io.ferberite.bench;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.SplittableRandom;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.mapreduce.Mapper;

/** The mapper of every MapReduce job, which generates its records from its task's number. */
public final class MapReduceRecords extends Mapper<NullWritable, NullWritable, Writable, Writable> {
  static final String SHAPE = "bench.shape";
  static final String COUNT = "bench.records";

  private static final byte[] SITE =
      "https://www.example.org/catalogue/products/category/".getBytes(StandardCharsets.US_ASCII);

  /** What the records look like. */
  enum Shape {
    TERASORT(Text.class, Text.class),
    LONGS(LongWritable.class, LongWritable.class),
    URLS(Text.class, LongWritable.class),
    WORDS(Text.class, IntWritable.class),
    SECONDARY(Visit.class, LongWritable.class),
    CLICKS(Click.class, LongWritable.class),
    FEW(LongWritable.class, LongWritable.class),
    PRESORTED(LongWritable.class, LongWritable.class),
    LARGE(LongWritable.class, Text.class),
    CASELESS(Text.class, LongWritable.class);

    final Class<?> keyClass;
    final Class<?> valueClass;

    Shape(Class<?> keyClass, Class<?> valueClass) {
      this.keyClass = keyClass;
      this.valueClass = valueClass;
    }
  }

  @Override
  public void run(Context context) throws IOException, InterruptedException {
    var conf = context.getConfiguration();
    Shape shape = Shape.valueOf(conf.get(SHAPE));
    int count = conf.getInt(COUNT, 0) / conf.getInt(GeneratedInput.MAPS, 1);
    SplittableRandom random = new SplittableRandom(context.getTaskAttemptID().getTaskID().getId());
    Text text = new Text();
    Text row = new Text();
    LongWritable first = new LongWritable();
    LongWritable second = new LongWritable();
    IntWritable one = new IntWritable(1);
    Visit visit = new Visit();
    Click click = new Click();
    byte[] bytes = Arrays.copyOf(SITE, 100);
    byte[] noise = new byte[20_000];
    for (int number = 0; number < count; number++) {
      second.set(number);
      switch (shape) {
        case TERASORT -> {
          Words.fill(random, bytes);
          text.set(bytes, 0, 10);
          row.set(bytes, 10, 90);
          context.write(text, row);
        }
        case LONGS -> {
          first.set(random.nextLong());
          context.write(first, second);
        }
        case FEW -> {
          first.set(random.nextInt(10));
          context.write(first, second);
        }
        case PRESORTED -> context.write(second, second);
        case LARGE -> {
          first.set(random.nextLong());
          random.nextBytes(noise);
          row.set(noise);
          context.write(first, row);
        }
        case CASELESS -> {
          int end = Words.put(random.nextInt(1 << 24), bytes, 0);
          bytes[random.nextInt(end)] ^= 'a' ^ 'A';
          text.set(bytes, 0, end);
          context.write(text, second);
        }
        case URLS -> {
          int end = Words.put(Words.skewed(random, 10), bytes, SITE.length);
          bytes[end] = '/';
          text.set(bytes, 0, Words.put(random.nextInt(1 << 30), bytes, end + 1));
          context.write(text, second);
        }
        case WORDS -> {
          text.set(bytes, 0, Words.put(Words.skewed(random, 20), bytes, 0));
          context.write(text, one);
        }
        case SECONDARY -> {
          visit.set(random.nextInt(-500_000, 500_000), random.nextLong(1L << 40));
          context.write(visit, second);
        }
        case CLICKS -> {
          int user = random.nextInt(1_000_000);
          int end = Words.put(user, bytes, 0);
          for (int more = user % 3; more > 0; more--) {
            end = Words.put(user >> (4 * more), bytes, end);
          }
          click.user.set(bytes, 0, end);
          click.time = random.nextLong(1L << 40);
          context.write(click, second);
        }
      }
    }
  }
}
