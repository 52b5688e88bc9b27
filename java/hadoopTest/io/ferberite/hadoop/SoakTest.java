package io.ferberite.hadoop;

import io.ferberite.Faults;
import io.ferberite.Soak;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Generated jobs, with stock Hadoop as the oracle. */
@Tag("scalable")
class SoakTest {
  @TempDir Path folder;

  @Test
  void givesStocksResults() throws Exception {
    Soak.run(
        Faults.THOROUGH ? 300 : 6,
        seed ->
            GeneratedJob.draw(folder, Soak.random(seed)).assertSameAsStock(LocalJob.Sides.BOTH));
  }
}
