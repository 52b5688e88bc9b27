package io.ferberite.hadoop;

import static io.ferberite.Soak.pick;
import static io.ferberite.Soak.size;

import io.ferberite.Soak;
import io.ferberite.bench.GeneratedInput;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.function.IntFunction;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.DoubleWritable;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.VIntWritable;
import org.apache.hadoop.io.WritableComparator;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.mapreduce.lib.reduce.IntSumReducer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Generated jobs, with stock Hadoop as the oracle. */
@Tag("scalable")
class SoakTest {
  @TempDir Path folder;

  /** No order of bytes expresses it. */
  static final class ByHashThenBytes extends WritableComparator {
    @Override
    public int compare(byte[] a, int aStart, int aLength, byte[] b, int bStart, int bLength) {
      int sign = Integer.compare(hashBytes(a, aStart, aLength), hashBytes(b, bStart, bLength));
      return sign != 0 ? sign : compareBytes(a, aStart, aLength, b, bStart, bLength);
    }
  }

  static final class Backwards extends WritableComparator {
    @Override
    public int compare(byte[] a, int aStart, int aLength, byte[] b, int bStart, int bLength) {
      return compareBytes(b, bStart, bLength, a, aStart, aLength);
    }
  }

  private LocalJob generate(Random random) {
    List<IntFunction<Object>> keyKinds =
        List.of(
            id -> new Text("https://example.org/" + id),
            id -> new LongWritable(id * 0x9e3779b97f4a7c15L),
            id -> new VIntWritable(id - 999),
            id -> new DoubleWritable(1.0 / (id - 9)),
            id -> new BytesWritable(Integer.toString(id, 3).getBytes(StandardCharsets.UTF_8)));
    IntFunction<Object> keys = keyKinds.get(random.nextInt(keyKinds.size()));
    boolean combines = random.nextInt(3) == 0;
    int valueBytes = size(random, 30_000);
    int count =
        Math.min(size(random, 200) * 100 - 100, combines ? 1 << 30 : 3_000_000 / valueBytes);
    int variety = size(random, 200_000);
    int hotPercent = pick(random, 0, 0, 90);
    LocalJob.Records records =
        (map, source, out) -> {
          for (int i = 0; i < count; i++) {
            Object key = keys.apply(source.nextInt(100) < hotPercent ? 0 : source.nextInt(variety));
            out.collect(
                key,
                combines
                    ? new IntWritable(i % 9)
                    : new Text(i + "v".repeat(source.nextInt(valueBytes))));
          }
        };
    LocalJob job =
        new LocalJob(
            folder, keys.apply(0).getClass(), combines ? IntWritable.class : Text.class, records);
    JobConf conf = job.conf;
    job.sumValues = combines;
    int order = random.nextInt(4);
    if (combines) {
      conf.set(MRJobConfig.COMBINE_CLASS_ATTR, IntSumReducer.class.getName());
    }
    if (order < 2) {
      conf.setOutputKeyComparatorClass(order == 0 ? ByHashThenBytes.class : Backwards.class);
    } else if (!combines) {
      job.api = pick(random, LocalJob.Api.values());
    }
    conf.setInt(GeneratedInput.MAPS, size(random, 6));
    conf.setNumReduceTasks(size(random, 4));
    conf.setInt("mapreduce.local.map.tasks.maximum", pick(random, 1, 4));
    conf.set(JobSettings.MEMORY, pick(random, "1m", "1m", "3m", "76m"));
    conf.setInt(MRJobConfig.IO_SORT_MB, pick(random, 1, 8));
    conf.setInt(MRJobConfig.IO_SORT_FACTOR, pick(random, 2, 3, 10));
    conf.setBoolean(MRJobConfig.REDUCE_MEMTOMEM_ENABLED, random.nextInt(4) == 0);
    conf.setBoolean(MRJobConfig.MR_ENCRYPTED_INTERMEDIATE_DATA, random.nextInt(6) == 0);
    conf.setCompressMapOutput(random.nextBoolean());
    String codec = pick(random, "SnappyCodec", "Lz4Codec", "DefaultCodec");
    conf.set(MRJobConfig.MAP_OUTPUT_COMPRESS_CODEC, "org.apache.hadoop.io.compress." + codec);
    return job;
  }

  @Test
  void givesStocksResults() throws Exception {
    Soak.run(6, 300, seed -> generate(Soak.random(seed)).assertSameAsStock(LocalJob.Sides.BOTH));
  }
}
