package io.ferberite.bench;

import io.trino.tpch.TpchColumn;
import io.trino.tpch.TpchEntity;
import io.trino.tpch.TpchTable;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDate;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;

/** TPC-H tables and queries, from Trino's generator. */
public final class Tpch {
  public static final int QUERY_COUNT = 22;

  private Tpch() {}

  static Path directory(double scale) {
    return Launcher.DIRECTORY.resolve("tpch-" + scale);
  }

  /** Writes the tables at the given scale as Parquet. */
  public static void main(String[] arguments) throws IOException {
    double scale = Double.parseDouble(arguments[0]);
    Path partial = Launcher.DIRECTORY.resolve("tpch-partial");
    SparkSession spark = SparkWorkload.builder(Engine.STOCK).getOrCreate();
    for (String name : tableNames()) {
      table(spark, name, scale, 4).write().mode("overwrite").parquet(partial + "/" + name);
    }
    spark.stop();
    Files.move(partial, directory(scale));
  }

  public static List<String> tableNames() {
    return TpchTable.getTables().stream().map(TpchTable::getTableName).toList();
  }

  public static Dataset<Row> table(SparkSession spark, String name, double scale, int parts) {
    StructType schema = new StructType();
    for (TpchColumn<?> column : TpchTable.getTable(name).getColumns()) {
      String type =
          switch (column.getType().getBase()) {
            case IDENTIFIER -> "bigint";
            case INTEGER -> "int";
            case DATE -> "date";
            case DOUBLE -> "decimal(15, 2)";
            case VARCHAR -> "string";
          };
      schema = schema.add(column.getColumnName(), type, false);
    }
    // The generator gives nation and region whole for every part.
    int count = name.equals("nation") || name.equals("region") ? 1 : parts;
    var rows =
        JavaSparkContext.fromSparkContext(spark.sparkContext())
            .parallelize(IntStream.rangeClosed(1, count).boxed().toList(), count)
            .flatMap(part -> rows(TpchTable.getTable(name), scale, part, count));
    return spark.createDataFrame(rows, schema);
  }

  /** A query, numbered from 1, on views that have the names of the tables. */
  public static Dataset<Row> query(SparkSession spark, int number) {
    List<String> statements = statements(number);
    statements.subList(0, statements.size() - 1).forEach(spark::sql);
    return spark.sql(statements.get(statements.size() - 1));
  }

  private static List<String> statements(int number) {
    try (InputStream text = TpchTable.class.getResourceAsStream("queries/q" + number + ".sql")) {
      String sql = new String(Objects.requireNonNull(text).readAllBytes(), StandardCharsets.UTF_8);
      String forSpark =
          sql.replaceAll("--.*", "")
              .replaceAll("(?i)decimal '([0-9.]+)'", "$1")
              .replace(" VIEW ", " TEMP VIEW ");
      return Arrays.stream(forSpark.split(";", -1))
          .filter(statement -> !statement.isBlank())
          .toList();
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  private static <E extends TpchEntity> Iterator<Row> rows(
      TpchTable<E> table, double scale, int part, int parts) {
    Iterator<E> entities = table.createGenerator(scale, part, parts).iterator();
    List<TpchColumn<E>> columns = table.getColumns();
    return new Iterator<>() {
      @Override
      public boolean hasNext() {
        return entities.hasNext();
      }

      @Override
      public Row next() {
        E entity = entities.next();
        Object[] values = new Object[columns.size()];
        Arrays.setAll(values, i -> value(columns.get(i), entity));
        return RowFactory.create(values);
      }
    };
  }

  private static <E extends TpchEntity> Object value(TpchColumn<E> column, E entity) {
    return switch (column.getType().getBase()) {
      case IDENTIFIER -> (Object) column.getIdentifier(entity);
      case INTEGER -> (Object) column.getInteger(entity);
      case DATE -> LocalDate.ofEpochDay(column.getDate(entity));
      case DOUBLE -> BigDecimal.valueOf(Math.round(column.getDouble(entity) * 100), 2);
      case VARCHAR -> column.getString(entity);
    };
  }
}
