package io.ferberite.bench;

import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Whole-job gains as an SVG: a bar for each family's geometric mean, and a dot for each job. */
final class Chart {
  private static final int WIDTH = 760;
  private static final int LEFT = 210;
  private static final int RIGHT = 700;
  private static final int TOP = 56;
  private static final int ROW = 28;

  private final StringBuilder svg = new StringBuilder();
  private final int largest;

  private Chart(int largest) {
    this.largest = largest;
  }

  static String render(Map<Job.Family, List<Comparison>> families) {
    double largest =
        families.values().stream()
            .flatMap(List::stream)
            .mapToDouble(Comparison::speedUp)
            .reduce(1, Math::max);
    Chart chart = new Chart((int) Math.ceil(largest));
    int bottom = TOP + ROW * families.size();
    chart.add(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %d %d' width='%1$d'"
            + " font-family='sans-serif' font-size='13'>",
        WIDTH, bottom + 32);
    chart.add("<rect width='100%%' height='100%%' fill='white'/>");
    chart.add("<text x='12' y='22' font-weight='bold'>Whole job, times as fast as stock</text>");
    chart.add("<text x='12' y='40' fill='#555'>Bars are geometric means. Dots are jobs.</text>");
    chart.drawAxis(bottom);
    int y = TOP + ROW / 2;
    for (var family : families.entrySet()) {
      chart.drawFamily(family.getKey().title, family.getValue(), y);
      y += ROW;
    }
    chart.add("<path d='M%.0f %dV%d' stroke='#b03030'/>", chart.x(1), TOP, bottom);
    chart.add("</svg>");
    return chart.svg.toString();
  }

  private void drawAxis(int bottom) {
    for (int gain = 1; gain <= largest; gain++) {
      String label = gain == 1 ? "stock" : gain + "x";
      add("<path d='M%.0f %dV%d' stroke='#ddd'/>", x(gain), TOP, bottom);
      add("<text x='%.0f' y='%d' text-anchor='middle'>%s</text>", x(gain), bottom + 18, label);
    }
  }

  private void drawFamily(String title, List<Comparison> rows, int y) {
    double mean = Comparison.geometricMean(rows, Comparison::speedUp);
    add("<text x='%d' y='%d' text-anchor='end'>%s</text>", LEFT - 10, y + 4, title);
    add("<path d='M%d %dH%.0f' stroke='#8fb8de' stroke-width='18'/>", LEFT, y, x(mean));
    for (Comparison row : rows) {
      add("<circle cx='%.0f' cy='%d' r='3' fill='#1d3f5e'/>", x(row.speedUp()), y);
    }
    add("<text x='%d' y='%d' font-weight='bold'>%.1fx</text>", RIGHT + 14, y + 4, mean);
  }

  private double x(double gain) {
    return LEFT + gain * (RIGHT - LEFT) / largest;
  }

  @SuppressWarnings("AnnotateFormatMethod") // The annotation would be a dependency.
  private void add(String element, Object... values) {
    svg.append(String.format(Locale.ROOT, element, values)).append('\n');
  }
}
