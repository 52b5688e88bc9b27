package io.ferberite.hadoop.frameworks;

import io.ferberite.bridge.KeyHints;
import io.ferberite.bridge.KeyHints.Direction;
import io.ferberite.bridge.KeyHints.Kind;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The fields of an Avro key, from the schema that its comparator holds in either API. */
final class AvroKeys {
  /** A schema may contain itself. */
  private static final int MAX_DEPTH = 8;

  private AvroKeys() {}

  static void describe(Object comparator, KeyHints hints) throws ReflectiveOperationException {
    for (Field field : comparator.getClass().getDeclaredFields()) {
      if (field.getType().getName().equals("org.apache.avro.Schema")) {
        field.setAccessible(true);
        add(field.get(comparator), Direction.ASCENDING, 0, hints);
      }
    }
  }

  /** Returns false at an array, a map or a wider union, after which no field can be found. */
  private static boolean add(Object schema, Direction direction, int depth, KeyHints hints)
      throws ReflectiveOperationException {
    switch (typeOf(schema)) {
      case "NULL":
        return true;
      case "RECORD":
        for (Object field : (List<?>) get(schema, "getFields")) {
          Direction own = within(direction, Direction.valueOf(orderOf(field)));
          if (depth == MAX_DEPTH || !add(get(field, "schema"), own, depth + 1, hints)) {
            return false;
          }
        }
        return true;
      case "UNION":
        List<?> branches = (List<?>) get(schema, "getTypes");
        int nullBranch = typeOf(branches.get(0)).equals("NULL") ? 0 : 1;
        return branches.size() == 2
            && typeOf(branches.get(nullBranch)).equals("NULL")
            && addPrimitive(branches.get(1 - nullBranch), direction, nullBranch, hints);
      default:
        return addPrimitive(schema, direction, KeyHints.NEVER_NULL, hints);
    }
  }

  private static boolean addPrimitive(
      Object schema, Direction direction, int nullBranch, KeyHints hints)
      throws ReflectiveOperationException {
    Kind kind = kindOf(typeOf(schema));
    if (kind != null) {
      int length = typeOf(schema).equals("FIXED") ? (int) get(schema, "getFixedSize") : 0;
      hints.add(kind, direction, nullBranch, length);
    }
    return kind != null;
  }

  private static @Nullable Kind kindOf(String type) {
    switch (type) {
      case "BOOLEAN":
        return Kind.AVRO_BOOLEAN;
      case "FIXED":
        return Kind.FIXED;
      case "INT":
      case "LONG":
      case "ENUM":
        return Kind.AVRO_INTEGER;
      case "FLOAT":
        return Kind.AVRO_FLOAT;
      case "DOUBLE":
        return Kind.AVRO_DOUBLE;
      case "STRING":
      case "BYTES":
        return Kind.AVRO_STRING;
      default:
        return null;
    }
  }

  private static Direction within(Direction outer, Direction own) {
    if (outer == Direction.IGNORED || own == Direction.IGNORED) {
      return Direction.IGNORED;
    }
    return outer == own ? Direction.ASCENDING : Direction.DESCENDING;
  }

  private static String orderOf(Object field) throws ReflectiveOperationException {
    return ((Enum<?>) get(field, "order")).name().replace("IGNORE", "IGNORED");
  }

  private static String typeOf(Object schema) throws ReflectiveOperationException {
    return ((Enum<?>) get(schema, "getType")).name();
  }

  private static Object get(Object target, String getter) throws ReflectiveOperationException {
    // The classes of schemas are private.
    Method method = target.getClass().getMethod(getter);
    method.setAccessible(true);
    return method.invoke(target);
  }
}
