package io.ferberite.deployment;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.ferberite.Program;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.Map;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ReleaseJarTest {
  @TempDir Path folder;

  private Path extract(String library) throws IOException {
    try (var jar = FileSystems.newFileSystem(Deployed.JAR)) {
      return Files.copy(jar.getPath("io/ferberite/native", library), folder.resolve("library"));
    }
  }

  @ParameterizedTest
  @CsvSource({"linux-x86_64, X86-64", "linux-aarch64, AArch64"})
  void aLinuxLibraryNeedsOnlyGlibc217AndKeepsItsSymbols(String platform, String machine)
      throws Exception {
    Path library = extract(platform + "/libferberite.so");
    String elf = new Program(Map.of(), "readelf", "-hsVW", library).succeed();
    var minors = Pattern.compile("GLIBC_2\\.(\\d+)").matcher(elf).results();
    assertTrue(
        minors.mapToInt(match -> Integer.parseInt(match.group(1))).max().orElseThrow() <= 17);
    assertTrue(
        elf.contains(machine) && elf.contains("Java_io_ferberite") && elf.contains("loser_tree"));
  }

  @Test
  void theMacLibraryIsForArm64AndKeepsItsSymbols() throws IOException {
    byte[] bytes = Files.readAllBytes(extract("macos-aarch64/libferberite.dylib"));
    assertEquals("cffaedfe0c000001", HexFormat.of().formatHex(bytes, 0, 8));
    String text = new String(bytes, StandardCharsets.ISO_8859_1);
    assertTrue(text.contains("_Java_io_ferberite") && text.contains("10loser_tree"));
  }
}
