package io.ferberite.hadoop.frameworks;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ferberite.bridge.KeyHints;
import io.ferberite.bridge.KeyHints.Direction;
import io.ferberite.bridge.KeyHints.Kind;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedComparator;

/** The options of {@link KeyFieldBasedComparator}, such as {@code -k2,2nr -k1,1}. */
final class TextColumns {
  private static final Pattern KEY =
      Pattern.compile(
          "-k\\s*(?<first>\\d+)(\\.(?<from>\\d+))?[nr]*(,(?<last>\\d+)(\\.(?<to>\\d+))?[nr]*)?");

  /** These stand alone, and hold for each key that has no letter of its own. */
  private static final Pattern SHARED_LETTERS = Pattern.compile("(?<!\\S)-(nr|n|r)(?!\\S)");

  private TextColumns() {}

  static void describe(JobConf job, KeyHints hints) {
    String options = job.get(KeyFieldBasedComparator.COMPARATOR_OPTIONS, "");
    byte[] separator = job.get("mapreduce.map.output.key.field.separator", "\t").getBytes(UTF_8);
    if (options.isEmpty() || separator.length != 1) {
      return;
    }
    StringBuilder shared = new StringBuilder();
    for (Matcher letters = SHARED_LETTERS.matcher(options); letters.find(); ) {
      shared.append(letters.group());
    }
    for (Matcher key = KEY.matcher(options.contains("-k") ? options : "-k1"); key.find(); ) {
      String own = key.group().replaceAll("[^nr]", "");
      String letters = own.isEmpty() ? shared.toString() : own;
      hints.add(
          letters.contains("n") ? Kind.NUMERIC_COLUMN : Kind.TEXT_COLUMN,
          letters.contains("r") ? Direction.DESCENDING : Direction.ASCENDING,
          KeyHints.NEVER_NULL,
          number(key, "first", 1),
          number(key, "from", 1),
          number(key, "last", 0),
          number(key, "to", 0),
          Byte.toUnsignedInt(separator[0]));
    }
  }

  private static int number(Matcher key, String group, int absent) {
    String digits = key.group(group);
    return digits == null ? absent : Integer.parseInt(digits);
  }
}
