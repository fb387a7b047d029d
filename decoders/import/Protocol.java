import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** What reflection tells of the game's classes: which are structs, unions and enums. */
final class Protocol {
  private static final Map<Class<?>, List<Field>> FIELDS =
      new HashMap<>(Map.of(Object.class, List.of()));

  final Class<?> settings;
  final String gameVersion;
  final List<Class<?>> structs = new ArrayList<>(); // Packets too.
  final List<Class<?>> unions = new ArrayList<>();
  final List<Class<?>> enums = new ArrayList<>();
  private final Map<Class<?>, String> names = new HashMap<>();

  Protocol(Class<?> settings, List<Class<?>> classes, String gameVersion) {
    this.settings = settings;
    this.gameVersion = gameVersion;
    Set<Object> registered = registered(classes);
    classes.removeIf(type -> isPacket(type) && registered != null && !registered.contains(type));
    // A packet, and then a class nearer the top, keeps its name where two have the same.
    classes.sort(
        Comparator.<Class<?>, Boolean>comparing(type -> !isPacket(type))
            .thenComparing(type -> type.getPackageName().length())
            .thenComparing(Class::getName));
    Set<String> taken = new HashSet<>();
    for (Class<?> type : classes) {
      List<Class<?>> group = groupOf(type);
      if (group != null) {
        String name = type.getSimpleName();
        group.add(type);
        names.put(type, taken.add(name) ? name : type.getName().replace('.', '_'));
      }
    }
    if (structs.stream().noneMatch(Protocol::isPacket)) {
      throw new Fault("no game protocol found in it (no packets beside its ProtocolSettings)");
    }
  }

  private List<Class<?>> groupOf(Class<?> type) {
    if (type.isInterface()) {
      return null;
    }
    if (type.isEnum()) {
      Method number = method(type, "getValue");
      boolean numbered =
          number != null && number.getReturnType().getName().matches("byte|short|int");
      return numbered && type.getEnumConstants().length > 0 ? enums : null;
    }
    if (Modifier.isAbstract(type.getModifiers())) {
      return method(type, "getTypeId") != null ? unions : null;
    }
    return has(type, "MAX_SIZE") ? structs : null;
  }

  /** Null for a class that is no struct, union or enum. */
  String name(Class<?> type) {
    return names.get(type);
  }

  Map<Integer, Class<?>> members(Class<?> union) {
    Map<Integer, Class<?>> members = new TreeMap<>();
    for (Class<?> type : structs) {
      if (union.isAssignableFrom(type) && typeId(type) instanceof Integer id) {
        // A class that the union does not know answers with the id of the member that it extends.
        members.merge(id, type, (one, other) -> one.isAssignableFrom(other) ? one : other);
      }
    }
    if (members.isEmpty()) {
      throw new Fault(name(union) + ": the union has no members");
    }
    return members;
  }

  private static Object typeId(Class<?> member) {
    Object struct = create(member);
    try {
      return call(struct, "getTypeId");
    } catch (Fault unknownToTheUnion) {
      return null;
    }
  }

  /** The classes in the game's own list of packets, or null if it has none that we can read. */
  private static Set<Object> registered(List<Class<?>> classes) {
    for (Class<?> type : classes) {
      Method all = type.getSimpleName().equals("PacketRegistry") ? method(type, "all") : null;
      try {
        if (all != null && all.invoke(null) instanceof Map<?, ?> packets) {
          return packets.values().stream().map(it -> call(it, "type")).collect(Collectors.toSet());
        }
      } catch (ReflectiveOperationException | Fault unreadable) {
        return null;
      }
    }
    return null;
  }

  static boolean isPacket(Class<?> type) {
    return has(type, "PACKET_ID");
  }

  static boolean isMarked(Class<?> type, String marker) {
    return type != null
        && (type.getSimpleName().equals(marker)
            || isMarked(type.getSuperclass(), marker)
            || Arrays.stream(type.getInterfaces()).anyMatch(it -> isMarked(it, marker)));
  }

  /** In declaration order, the inherited ones first. */
  static List<Field> fields(Class<?> type) {
    if (FIELDS.containsKey(type)) {
      return FIELDS.get(type);
    }
    List<Field> fields = new ArrayList<>(fields(type.getSuperclass()));
    for (Field field : type.getDeclaredFields()) {
      if ((field.getModifiers() & (Modifier.STATIC | Modifier.TRANSIENT)) == 0) {
        field.setAccessible(true);
        fields.removeIf(hidden -> hidden.getName().equals(field.getName()));
        fields.add(field);
      }
    }
    FIELDS.put(type, fields);
    return fields;
  }

  static boolean has(Class<?> type, String constant) {
    return Arrays.stream(type.getDeclaredFields()).anyMatch(it -> it.getName().equals(constant));
  }

  static Object constant(Class<?> type, String name) {
    try {
      Field field = type.getDeclaredField(name);
      field.setAccessible(true);
      return field.get(null);
    } catch (ReflectiveOperationException error) {
      throw new Fault(type.getSimpleName() + ": no constant " + name);
    }
  }

  /** A public method without parameters, or null. */
  static Method method(Class<?> type, String name) {
    try {
      Method method = type.getMethod(name);
      method.setAccessible(true);
      return method;
    } catch (NoSuchMethodException error) {
      return null;
    }
  }

  static Object call(Object object, String name) {
    Method method = method(object.getClass(), name);
    String where = object.getClass().getSimpleName() + "." + name + "()";
    if (method == null) {
      throw new Fault(where + " is missing");
    }
    try {
      return method.invoke(object);
    } catch (ReflectiveOperationException error) {
      throw new Fault(where + " fails: " + error.getCause());
    }
  }

  /** A field of this name, or else what the method of this name returns. */
  static Object property(Object object, String name) {
    return fields(object.getClass()).stream()
        .filter(field -> field.getName().equals(name))
        .map(field -> get(object, field))
        .findFirst()
        .orElseGet(() -> call(object, name));
  }

  static Object create(Class<?> type) {
    try {
      var constructor = type.getDeclaredConstructor();
      constructor.setAccessible(true);
      return constructor.newInstance();
    } catch (ReflectiveOperationException error) {
      if (error instanceof InvocationTargetException
          && error.getCause() instanceof LinkageError broken) {
        throw broken;
      }
      throw new Fault(type.getSimpleName() + ": no constructor without parameters");
    }
  }

  static Object get(Object struct, Field field) {
    try {
      return field.get(struct);
    } catch (IllegalAccessException error) {
      throw new Fault(error.getMessage());
    }
  }

  static void set(Object struct, Field field, Object value) {
    try {
      field.set(struct, value);
    } catch (IllegalAccessException error) {
      throw new Fault(error.getMessage());
    }
  }

  /** A shallow copy in which one field has another value. */
  static Object with(Object struct, Field changed, Object value) {
    Object copy = create(struct.getClass());
    for (Field field : fields(struct.getClass())) {
      set(copy, field, field.equals(changed) ? value : get(struct, field));
    }
    return copy;
  }
}
