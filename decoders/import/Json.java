import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/** JSON text, and the game's objects in hygate's form. Only the JDK is there to write it with. */
final class Json {
  private Json() {}

  /** Lists, maps and scalars for a struct. With sorted, the order in a map makes no difference. */
  static Object value(Object struct, Protocol protocol, boolean sorted) {
    return convert(struct, struct.getClass(), protocol, sorted);
  }

  private static Object convert(Object value, Type type, Protocol protocol, boolean sorted) {
    if (value == null) {
      return null;
    }
    List<Object> list = new ArrayList<>();
    Map<String, Object> object = new LinkedHashMap<>();
    Kind kind = Kind.of(type, protocol);
    switch (kind) {
      case STRUCT, UNION -> {
        if (kind == Kind.UNION) {
          object.put("$type", protocol.name(value.getClass()));
        }
        for (Field field : Protocol.fields(value.getClass())) {
          Object part = Protocol.get(value, field);
          object.put(field.getName(), convert(part, field.getGenericType(), protocol, sorted));
        }
        return object;
      }
      case VECTOR -> {
        for (String part : Kind.VECTORS.get(Kind.vectorName(Kind.raw(type)))) {
          object.put(part, Protocol.property(value, part));
        }
        return object.containsKey("x") ? object : List.copyOf(object.values());
      }
      case ARRAY -> {
        if (value instanceof byte[] bytes) {
          return HexFormat.of().formatHex(bytes);
        }
        for (int i = 0; i < Array.getLength(value); i++) {
          list.add(convert(Array.get(value, i), Kind.element(type), protocol, sorted));
        }
        return list;
      }
      case MAP -> {
        for (Map.Entry<?, ?> pair : ((Map<?, ?>) value).entrySet()) {
          list.add(
              Arrays.asList(
                  convert(pair.getKey(), Kind.key(type), protocol, sorted),
                  convert(pair.getValue(), Kind.element(type), protocol, sorted)));
        }
        if (sorted) {
          list.sort(Comparator.comparing(Json::text));
        }
        return list;
      }
      default -> {
        return value instanceof Enum<?> choice
            ? choice.name()
            : value instanceof UUID ? value.toString() : value;
      }
    }
  }

  static String text(Object value) {
    StringBuilder out = new StringBuilder();
    write(out, value);
    return out.toString();
  }

  private static void write(StringBuilder out, Object value) {
    String comma = "";
    if (value instanceof Map<?, ?> object) {
      out.append('{');
      for (Map.Entry<?, ?> entry : object.entrySet()) {
        quote(out.append(comma), entry.getKey().toString());
        write(out.append(':'), entry.getValue());
        comma = ",";
      }
      out.append('}');
    } else if (value instanceof List<?> list) {
      out.append('[');
      for (Object element : list) {
        write(out.append(comma), element);
        comma = ",";
      }
      out.append(']');
    } else if (value instanceof String text) {
      quote(out, text);
    } else if (value instanceof Float number) {
      out.append(number.doubleValue());
    } else {
      out.append(value);
    }
  }

  private static void quote(StringBuilder out, String text) {
    out.append('"');
    for (char c : text.toCharArray()) {
      if (c < ' ' || c > '~' || c == '"' || c == '\\') {
        out.append("\\u").append(HexFormat.of().toHexDigits(c));
      } else {
        out.append(c);
      }
    }
    out.append('"');
  }
}
