package io.ferberite.bench;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.ToDoubleFunction;

/** Comparisons as a Markdown table, with the geometric mean of each ratio. */
final class Table {
  private static final String MEAN = "geometric mean";

  private record Column(
      String title, String format, boolean isRatio, ToDoubleFunction<Comparison> value) {}

  private final List<Column> columns = new ArrayList<>();

  /** Renders the jobs of one family, with the columns that suit them. */
  static String render(List<Comparison> rows) {
    Job.Family family = rows.get(0).job().family();
    Table table = new Table();
    table.figure("Stock s", "%.2f", row -> row.stock().seconds());
    table.figure("Ferberite s", "%.2f", row -> row.ours().seconds());
    table.ratio("Whole job", "%.2fx", Comparison::speedUp);
    if (rows.get(0).results().containsKey(Engine.COMET)) {
      table.figure("Comet s", "%.2f", row -> row.on(Engine.COMET).seconds());
      table.ratio(
          "Against Comet", "%.2fx", row -> row.on(Engine.COMET).seconds() / row.ours().seconds());
    }
    if (Set.of(Job.Family.MR, Job.Family.SNAPPY, Job.Family.SECONDARY).contains(family)) {
      table.side("map", Measurement::mapSeconds);
      table.side("reduce", Measurement::reduceSeconds);
    }
    if (rows.get(0).results().containsKey(Engine.TUNED)) {
      table.figure("Tuned reduce s", "%.2f", row -> row.on(Engine.TUNED).reduceSeconds());
      table.ratio("Faster in its memory", "%.2fx", Comparison::speedUpOverTuned);
    }
    if (rows.get(0).results().containsKey(Engine.FLOOR)) {
      table.figure("Floor s", "%.2f", Comparison::floorSeconds);
      table.ratio("Shuffle cost", "%.2fx", Comparison::costRatio);
    }
    table.figure("Stock MB", "%.1f", row -> (double) row.stock().shuffleBytes() / 1e6);
    table.figure("Ferberite MB", "%.1f", row -> (double) row.ours().shuffleBytes() / 1e6);
    table.ratio("Bytes", "%.0f%%", Comparison::bytesPercent);
    // RSS is a peak over the life of one JVM, which these families share or outgrow.
    if (!Set.of(Job.Family.DEMO, Job.Family.TPCH, Job.Family.API).contains(family)) {
      table.figure("Stock RSS MB", "%.0f", row -> (double) row.stock().peakResidentBytes() / 1e6);
      table.figure(
          "Ferberite RSS MB", "%.0f", row -> (double) row.ours().peakResidentBytes() / 1e6);
    }
    return table.lines(rows);
  }

  private void side(String name, ToDoubleFunction<Measurement> seconds) {
    figure("Stock " + name + " s", "%.2f", row -> seconds.applyAsDouble(row.stock()));
    ratio(
        "Faster",
        "%.2fx",
        row -> seconds.applyAsDouble(row.stock()) / seconds.applyAsDouble(row.ours()));
  }

  private void figure(String title, String format, ToDoubleFunction<Comparison> value) {
    columns.add(new Column(title, format, false, value));
  }

  private void ratio(String title, String format, ToDoubleFunction<Comparison> value) {
    columns.add(new Column(title, format, true, value));
  }

  private String lines(List<Comparison> rows) {
    int width =
        rows.stream().mapToInt(row -> row.title().length()).reduce(MEAN.length(), Math::max);
    StringBuilder text = new StringBuilder();
    line(text, width, "Job", Column::title);
    line(text, width, "-".repeat(width), column -> "-".repeat(width(column) - 1) + ":");
    for (Comparison row : rows) {
      line(text, width, row.title(), column -> cell(column, column.value.applyAsDouble(row)));
    }
    if (rows.size() > 1) {
      line(text, width, MEAN, column -> column.isRatio ? mean(column, rows) : "");
    }
    return text.toString();
  }

  private interface Cells {
    String in(Column column);
  }

  private void line(StringBuilder text, int width, String first, Cells cells) {
    text.append("| ").append(first).append(" ".repeat(Math.max(0, width - first.length())));
    for (Column column : columns) {
      String cell = cells.in(column);
      text.append(" | ").append(" ".repeat(Math.max(0, width(column) - cell.length())));
      text.append(cell);
    }
    text.append(" |\n");
  }

  private static int width(Column column) {
    return Math.max(6, column.title.length());
  }

  private static String mean(Column column, List<Comparison> rows) {
    return cell(column, Comparison.geometricMean(rows, column.value));
  }

  private static String cell(Column column, double value) {
    return Double.isNaN(value) ? "" : String.format(Locale.ROOT, column.format, value);
  }
}
