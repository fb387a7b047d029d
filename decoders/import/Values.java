import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Type;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.function.Function;

/** Makes the game's objects, and finds a small one of each type that the game accepts. */
final class Values {
  private static final int MAX_TRIES = 20000;
  private static final int MAX_NESTING = 64;

  private final Protocol protocol;
  private final Game game;
  private final Map<Class<?>, Object> structs = new HashMap<>();
  private final Set<Class<?>> making = new HashSet<>();

  Values(Protocol protocol, Game game) {
    this.protocol = protocol;
    this.game = game;
  }

  /** A struct comes as the game accepts it; a field may have bounds that refuse the rest. */
  Object plain(Type type) {
    return switch (Kind.of(type, protocol)) {
      case STRUCT -> struct(Kind.raw(type));
      case UNION -> member(Kind.raw(type));
      case ARRAY, MAP -> sized(type, 0);
      default -> nth(type, 0);
    };
  }

  /** Different for each n, as far as the type has values; the first byte on the wire differs. */
  Object nth(Type type, int n) {
    Class<?> raw = Kind.raw(type);
    return switch (Kind.of(type, protocol)) {
      case BOOL -> n % 2 == 1;
      case INTEGER, FLOAT -> number(raw, BigDecimal.valueOf(n));
      case ID -> new UUID(Long.reverseBytes(n), n * 0x0123456789abcdefL);
      case TEXT -> Integer.toString(n + 10, Character.MAX_RADIX);
      case VECTOR -> vector(raw, n * 1.1f);
      case ENUM -> raw.getEnumConstants()[n % raw.getEnumConstants().length];
      default -> plain(type);
    };
  }

  /** A text, an array or a map of this length. */
  Object sized(Type type, int length) {
    Kind kind = Kind.of(type, protocol);
    if (kind == Kind.TEXT) {
      return "a".repeat(length);
    }
    Object element = length > 0 ? plain(Kind.element(type)) : null;
    if (kind == Kind.ARRAY) {
      return array(type, length, element);
    }
    Map<Object, Object> map = new LinkedHashMap<>();
    for (int i = 0; i < length; i++) {
      map.put(nth(Kind.key(type), i), element);
    }
    return map;
  }

  /** Elements past what the game's buffer could hold are left out, for speed. */
  static Object array(Type type, int length, Object element) {
    Object array = Array.newInstance(Kind.raw(Kind.element(type)), length);
    int filled = Math.min(length, Game.MAX_BYTES);
    if (filled > 0) {
      Array.set(array, 0, element);
    }
    for (int done = 1; done < filled; done *= 2) {
      System.arraycopy(array, 0, array, done, Math.min(done, filled - done));
    }
    return array;
  }

  static Object number(Class<?> type, BigDecimal value) {
    return switch (type.getName()) {
      case "byte", "java.lang.Byte" -> (Object) value.byteValue();
      case "short", "java.lang.Short" -> (Object) value.shortValue();
      case "int", "java.lang.Integer" -> (Object) value.intValue();
      case "long", "java.lang.Long" -> (Object) value.longValue();
      case "float", "java.lang.Float" -> (Object) value.floatValue();
      default -> (Object) value.doubleValue();
    };
  }

  private static Object vector(Class<?> type, float step) {
    Object[] parts = new Object[Kind.VECTORS.get(Kind.vectorName(type)).size()];
    Class<?>[] floats = new Class<?>[parts.length];
    Arrays.setAll(parts, i -> step * (i + 1));
    Arrays.fill(floats, float.class);
    try {
      return Class.forName(type.getName().replaceAll("c$", ""), true, type.getClassLoader())
          .getConstructor(floats)
          .newInstance(parts);
    } catch (ReflectiveOperationException error) {
      throw new Fault("cannot make a " + type.getName());
    }
  }

  /** A value of the type to which there is no objection. */
  Object accepted(Type type, Function<Object, Refusal> objection) {
    Object plain = plain(type);
    Refusal refusal = objection.apply(plain);
    if (refusal == null) {
      return plain;
    }
    return remedies(type, refusal).stream()
        .filter(value -> objection.apply(value) == null)
        .findFirst()
        .orElseThrow(() -> new Fault("the game takes no value tried: " + refusal.getMessage()));
  }

  /** A refusal usually states the bound, so its numbers are tried as values and as lengths. */
  private List<Object> remedies(Type type, Refusal refusal) {
    Kind kind = Kind.of(type, protocol);
    List<Object> remedies = new ArrayList<>(List.of(plain(type)));
    List<BigDecimal> numbers = new ArrayList<>(refusal.numbers());
    numbers.add(BigDecimal.ONE);
    for (BigDecimal number : numbers) {
      if (kind == Kind.INTEGER || kind == Kind.FLOAT) {
        Object bound = number(Kind.raw(type), number);
        remedies.add(bound);
        // The float nearest to a bound such as 0.7 may be on the wrong side of it.
        if (bound instanceof Float near) {
          remedies.add(Math.nextUp(near));
        }
      } else if ((kind == Kind.TEXT || kind == Kind.ARRAY || kind == Kind.MAP)
          && number.signum() > 0
          && number.doubleValue() < Game.MAX_BYTES) {
        remedies.add(sized(type, number.intValue()));
      }
    }
    return remedies;
  }

  private Object member(Class<?> union) {
    Fault last = null;
    for (Class<?> member : protocol.members(union).values()) {
      try {
        return struct(member);
      } catch (Fault fault) {
        last = fault;
      }
    }
    throw last;
  }

  private Object struct(Class<?> type) {
    if (!structs.containsKey(type)) {
      if (making.size() > MAX_NESTING || !making.add(type)) {
        throw new Fault(protocol.name(type) + ": it nests without end");
      }
      try {
        structs.put(type, repair(Protocol.create(type)));
      } finally {
        making.remove(type);
      }
    }
    return structs.get(type);
  }

  /** The game may refuse its own defaults: a null, or a zero where the least is 1. */
  private Object repair(Object struct) {
    Object repaired = repair(struct, new HashSet<>(), new int[] {MAX_TRIES});
    if (repaired == null) {
      throw new Fault("the game takes no value tried: " + game.objection(struct).getMessage());
    }
    return repaired;
  }

  /** A depth-first search that changes one field for each check passed. Null if it finds none. */
  private Object repair(Object struct, Set<String> passed, int[] tries) {
    Refusal refusal;
    try {
      return game.echo(struct); // Which also gives a fixed array its length.
    } catch (Refusal thrown) {
      refusal = thrown;
    }
    if (tries[0]-- <= 0 || passed.size() > MAX_NESTING || !passed.add(refusal.check)) {
      return null;
    }
    // A field that the message names is the likeliest.
    String words = refusal.getMessage();
    List<Field> fields = new ArrayList<>(Protocol.fields(struct.getClass()));
    fields.removeIf(field -> making.contains(field.getType()));
    fields.sort(Comparator.comparing(it -> !words.matches("(?is).*\\b" + it.getName() + "\\b.*")));
    for (Field field : fields) {
      for (Object value : remedies(field.getGenericType(), refusal)) {
        Object repaired = repair(Protocol.with(struct, field, value), passed, tries);
        if (repaired != null) {
          return repaired;
        }
      }
    }
    passed.remove(refusal.check);
    return null;
  }
}
