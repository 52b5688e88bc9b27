package io.ferberite.spark.objects;

import io.ferberite.spark.compat.Internals;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** An object whose members are the fields that a serializer would write. */
abstract class FieldLayout extends Layout {
  private static final MethodType GETTER = MethodType.genericMethodType(1);
  private static final MethodType SETTER =
      MethodType.methodType(void.class, Object.class, Object.class);

  /** A handle is compiled once it has been used for a while, so tasks share them. */
  private static final ClassValue<Map<String, MethodHandle>> HANDLES =
      new ClassValue<Map<String, MethodHandle>>() {
        @Override
        protected Map<String, MethodHandle> computeValue(Class<?> type) {
          return new ConcurrentHashMap<>();
        }
      };

  private final MethodHandle[] getters;

  private FieldLayout(Class<?> type, List<Field> fields, Fidelity fidelity) {
    super(type, fields.size(), fidelity, fidelity != Fidelity.ORIGINAL, fields.toString());
    getters = fields.stream().map(field -> handle(field, GETTER)).toArray(MethodHandle[]::new);
  }

  /** Makes blank instances, and then sets their fields. */
  static Layout ofBlanks(Class<?> type, List<Field> fields, Supplier<?> blanks)
      throws NoSuchMethodException {
    MethodHandle[] setters =
        fields.stream().map(field -> handle(field, SETTER)).toArray(MethodHandle[]::new);
    Fidelity best =
        fields.size() == instanceFields(type).size() ? Fidelity.ORIGINAL : Fidelity.SERIALIZED;
    return new FieldLayout(type, fields, isValue(type, fields) ? best : Fidelity.SNAPSHOT) {
      @Override
      public Object make(Supplier<@Nullable Object> members) {
        Object instance = blanks.get();
        try {
          for (MethodHandle setter : setters) {
            setter.invokeExact(instance, members.get());
          }
        } catch (Throwable failure) {
          throw Internals.rethrow(failure);
        }
        return instance;
      }
    };
  }

  /** Calls the canonical constructor, which may change its arguments. */
  static Layout ofRecord(Class<?> type) throws ReflectiveOperationException {
    List<Field> fields = instanceFields(type);
    Class<?>[] types = fields.stream().map(Field::getType).toArray(Class<?>[]::new);
    MethodHandle constructor =
        MethodHandles.lookup()
            .unreflectConstructor(Internals.accessible(type.getDeclaredConstructor(types)))
            .asType(MethodType.genericMethodType(types.length))
            .asSpreader(Object[].class, types.length);
    return new FieldLayout(type, fields, Fidelity.SERIALIZED) {
      @Override
      public Object make(Supplier<@Nullable Object> members) {
        @Nullable Object[] arguments = new Object[memberCount];
        for (int index = 0; index < memberCount; index++) {
          arguments[index] = members.get();
        }
        try {
          return (Object) constructor.invokeExact(arguments);
        } catch (Throwable failure) {
          throw Internals.rethrow(failure);
        }
      }
    };
  }

  /** As they were declared, a superclass's first. An order of keys most likely follows that. */
  static List<Field> instanceFields(Class<?> type) {
    Class<?> parent = type.getSuperclass();
    List<Field> fields = parent == null ? new ArrayList<>() : instanceFields(parent);
    fields.addAll(
        Arrays.stream(type.getDeclaredFields())
            .filter(field -> !Modifier.isStatic(field.getModifiers()))
            .collect(Collectors.toList()));
    return fields;
  }

  private static boolean isValue(Class<?> type, List<Field> fields) throws NoSuchMethodException {
    return fields.stream().allMatch(field -> Modifier.isFinal(field.getModifiers()))
        && type.getMethod("equals", Object.class).getDeclaringClass() != Object.class;
  }

  @SuppressWarnings("ReferenceEquality") // There are only the two constants.
  private static MethodHandle handle(Field field, MethodType kind) {
    return HANDLES
        .get(field.getDeclaringClass())
        .computeIfAbsent(
            field.getName() + kind,
            absent -> {
              MethodHandles.Lookup lookup = MethodHandles.lookup();
              field.setAccessible(true);
              try {
                return (kind == GETTER
                        ? lookup.unreflectGetter(field)
                        : lookup.unreflectSetter(field))
                    .asType(kind);
              } catch (IllegalAccessException cause) {
                throw new IllegalArgumentException(cause);
              }
            });
  }

  @Override
  public @Nullable Object member(Object instance, int index) {
    try {
      return (Object) getters[index].invokeExact(instance);
    } catch (Throwable failure) {
      throw Internals.rethrow(failure);
    }
  }
}
