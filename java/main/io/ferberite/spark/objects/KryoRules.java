package io.ferberite.spark.objects;

import com.esotericsoftware.kryo.Kryo;
import com.esotericsoftware.kryo.Registration;
import com.esotericsoftware.kryo.Serializer;
import com.esotericsoftware.kryo.serializers.FieldSerializer;
import com.twitter.chill.KryoBase;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.objenesis.instantiator.ObjectInstantiator;
import scala.collection.immutable.Nil$;

/** What a Kryo, with the user's registrations, makes of a class. */
final class KryoRules {
  /** Kryo's and Chill's own serializers for single classes. */
  private static final Pattern BUILT_IN =
      Pattern.compile(
          "com\\.esotericsoftware\\.kryo\\.serializers\\.\\w+Serializers\\$.*|com\\.twitter\\.chill\\..*");

  /** Any other would write the state of a Scala object. */
  private static final Pattern OF_SINGLETONS =
      Pattern.compile("com\\.twitter\\.chill\\.(Object|Singleton)Serializer");

  /** Chill's serializers for these write each member, as Java serialization does. */
  private static final Pattern PRODUCTS =
      Pattern.compile("scala\\.(Tuple\\d.*|Some|util\\.Left|util\\.Right)");

  private KryoRules() {}

  /** Throws if the class should have been registered. */
  static @Nullable Layout of(Class<?> type, Kryo kryo) throws ReflectiveOperationException {
    Registration registration = kryo.getRegistration(type);
    Serializer<?> serializer = registration.getSerializer();
    if (serializer.getClass() == FieldSerializer.class) {
      return registration.getType() == type ? ofFields(registration, (KryoBase) kryo) : null;
    }
    Pattern exact =
        LibraryLayouts.isScalaObject(type) && type != Nil$.class ? OF_SINGLETONS : BUILT_IN;
    if (!exact.matcher(serializer.getClass().getName()).matches()) {
      return null;
    }
    return PRODUCTS.matcher(type.getName()).matches()
        ? JavaRules.of(type)
        : LibraryLayouts.of(type);
  }

  private static @Nullable Layout ofFields(Registration registration, KryoBase kryo)
      throws NoSuchMethodException {
    Class<?> type = registration.getType();
    FieldSerializer<?> serializer = (FieldSerializer<?>) registration.getSerializer();
    List<Field> written = new ArrayList<>();
    for (FieldSerializer.CachedField<?> field : serializer.getFields()) {
      if (!isPlain(field, kryo)) {
        return null;
      }
      written.add(field.getField());
    }
    List<Field> fields = FieldLayout.instanceFields(type);
    fields.retainAll(written);
    ObjectInstantiator<?> own = registration.getInstantiator();
    ObjectInstantiator<?> blanks = own == null ? kryo.newInstantiator(type) : own;
    return serializer.getSerializeTransient()
        ? null
        : FieldLayout.ofBlanks(type, fields, blanks::newInstance);
  }

  /** Whether the user has left the field to the serializer of its class. */
  @SuppressWarnings("ReferenceEquality") // Kryo keeps one for each class.
  private static boolean isPlain(FieldSerializer.CachedField<?> cached, Kryo kryo) {
    Field field = cached.getField();
    return (cached.getSerializer() == null
            || cached.getSerializer() == kryo.getSerializer(field.getType()))
        && Arrays.stream(field.getAnnotations())
            .noneMatch(mark -> mark.annotationType().getName().startsWith("com.esotericsoftware."));
  }
}
