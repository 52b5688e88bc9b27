package io.ferberite.spark.objects;

import java.io.Externalizable;
import java.io.Serializable;
import java.lang.reflect.Field;
import java.lang.reflect.Member;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.security.Security;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.objenesis.instantiator.sun.SunReflectionFactorySerializationInstantiator;

/** What Java serialization makes of a class. */
final class JavaRules {
  private static final List<String> HOOKS =
      Arrays.asList(
          "writeObject",
          "readObject",
          "readObjectNoData",
          "writeReplace",
          "readResolve",
          "serialPersistentFields");

  private static final ClassValue<Optional<Layout>> LAYOUTS =
      new ClassValue<Optional<Layout>>() {
        @Override
        protected Optional<Layout> computeValue(Class<?> type) {
          return Optional.ofNullable(Layouts.orNull(() -> find(type)));
        }
      };

  private JavaRules() {}

  static @Nullable Layout of(Class<?> type) {
    return LAYOUTS.get(type).orElse(null);
  }

  /** Whether the JVM has a serial filter, which must then see every class. */
  static boolean areFiltered() {
    String factory = "jdk.serialFilterFactory";
    return System.getProperty(factory) != null
        || Security.getProperty(factory) != null
        || Stream.of("java.io", "sun.misc").anyMatch(JavaRules::hasFilterIn);
  }

  private static boolean hasFilterIn(String packageName) {
    try {
      Class<?> config = Class.forName(packageName + ".ObjectInputFilter$Config");
      return config.getMethod("getSerialFilter").invoke(null) != null;
    } catch (ReflectiveOperationException inAnotherPackage) {
      return false;
    }
  }

  private static @Nullable Layout find(Class<?> type) throws ReflectiveOperationException {
    if (!isSerializable(type)
        || Externalizable.class.isAssignableFrom(type)
        || Proxy.isProxyClass(type)) {
      return null;
    }
    boolean hasHooks = hasHooks(type);
    // The compiler's hook is what makes a Scala object come back as itself.
    Layout known = hasHooks || !LibraryLayouts.isScalaObject(type) ? LibraryLayouts.of(type) : null;
    if (known != null || hasHooks || type.isArray() || type.getClassLoader() == null) {
      return known;
    } else if (type.getSuperclass().getName().equals("java.lang.Record")) {
      return FieldLayout.ofRecord(type);
    }
    // The constructor of the first class that is not serializable runs, and sets that one's fields.
    Class<?> base = type;
    while (isSerializable(base)) {
      base = base.getSuperclass();
    }
    if ((base.getDeclaredConstructor().getModifiers() & (Modifier.PUBLIC | Modifier.PROTECTED))
        == 0) {
      return null;
    }
    List<Field> fields = FieldLayout.instanceFields(type);
    fields.removeIf(field ->
        Modifier.isTransient(field.getModifiers()) || !isSerializable(field.getDeclaringClass()));
    return FieldLayout.ofBlanks(
        type, fields, new SunReflectionFactorySerializationInstantiator<>(type)::newInstance);
  }

  private static boolean isSerializable(Class<?> type) {
    return Serializable.class.isAssignableFrom(type);
  }

  private static boolean hasHooks(@Nullable Class<?> type) {
    return type != null
        && (Stream.<Member[]>of(type.getDeclaredMethods(), type.getDeclaredFields())
                .flatMap(Arrays::stream)
                .anyMatch(member -> HOOKS.contains(member.getName()))
            || hasHooks(type.getSuperclass()));
  }
}
