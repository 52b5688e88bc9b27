package io.ferberite.spark;

import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ferberite.bench.Tpch;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

@Tag("newest-only")
class TpchTest {
  /** Without broadcasts, every join shuffles. */
  @RegisterExtension
  static final LocalSpark spark = new LocalSpark("spark.sql.autoBroadcastJoinThreshold=-1");

  static IntStream queries() {
    return IntStream.rangeClosed(1, Tpch.QUERY_COUNT);
  }

  @ParameterizedTest
  @MethodSource("queries")
  void givesStocksResult(int number) throws Exception {
    for (String name : Tpch.tableNames()) {
      if (!spark.session().catalog().tableExists(name)) {
        Tpch.table(spark.session(), name, 0.02, 2).localCheckpoint().createTempView(name);
      }
    }
    assertTrue(spark.assertSameAsStock(() -> Tpch.query(spark.session(), number)) > 0);
  }
}
