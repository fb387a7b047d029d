import java.lang.reflect.Array;
import java.lang.reflect.GenericArrayType;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/** The kinds of Java type that a layout file can express. */
enum Kind {
  BOOL,
  INTEGER,
  FLOAT,
  ID,
  TEXT,
  VECTOR,
  ENUM,
  STRUCT,
  UNION,
  ARRAY,
  MAP;

  /** The parts of each library vector, in wire order. */
  static final Map<String, List<String>> VECTORS =
      Map.of(
          "Vector2fc",
          List.of("x", "y"),
          "Vector3fc",
          List.of("x", "y", "z"),
          "Vector4fc",
          List.of("x", "y", "z", "w"),
          "Quaternionfc",
          List.of("x", "y", "z", "w"),
          "Matrix4fc",
          List.of("m00 m01 m02 m03 m10 m11 m12 m13 m20 m21 m22 m23 m30 m31 m32 m33".split(" ")));

  static Kind of(Type type, Protocol protocol) {
    Class<?> raw = raw(type);
    if (protocol.name(raw) != null) {
      return raw.isEnum() ? ENUM : protocol.unions.contains(raw) ? UNION : STRUCT;
    } else if (raw == boolean.class || raw == Boolean.class) {
      return BOOL;
    } else if (width(raw) > 0) {
      return raw.getSimpleName().matches("(?i)float|double") ? FLOAT : INTEGER;
    } else if (raw == UUID.class) {
      return ID;
    } else if (raw == String.class) {
      return TEXT;
    } else if (raw.isArray()) {
      return ARRAY;
    } else if (raw == Map.class && type instanceof ParameterizedType) {
      return MAP;
    } else if (VECTORS.containsKey(vectorName(raw))) {
      return VECTOR;
    }
    throw new Fault("layout files have no type for " + type.getTypeName());
  }

  /** The same for the interface Vector3fc and the class Vector3f. Quatf is the game's own. */
  static String vectorName(Class<?> type) {
    return type.getSimpleName().replaceAll("^Quatf$", "Quaternionf").replaceAll("f$", "fc");
  }

  /** The bytes of a number, or 0 for any other type. */
  static int width(Class<?> type) {
    return switch (type.getName()) {
      case "byte", "java.lang.Byte" -> 1;
      case "short", "java.lang.Short" -> 2;
      case "int", "java.lang.Integer", "float", "java.lang.Float" -> 4;
      case "long", "java.lang.Long", "double", "java.lang.Double" -> 8;
      default -> 0;
    };
  }

  static Class<?> raw(Type type) {
    if (type instanceof ParameterizedType generic) {
      return raw(generic.getRawType());
    }
    if (type instanceof GenericArrayType array) {
      return Array.newInstance(raw(array.getGenericComponentType()), 0).getClass();
    }
    return type instanceof Class<?> plain ? plain : Object.class;
  }

  static Type key(Type map) {
    return ((ParameterizedType) map).getActualTypeArguments()[0];
  }

  /** Of an array, or a map's values. */
  static Type element(Type type) {
    if (type instanceof ParameterizedType map) {
      return map.getActualTypeArguments()[1];
    }
    return type instanceof GenericArrayType array
        ? array.getGenericComponentType()
        : raw(type).getComponentType();
  }
}
