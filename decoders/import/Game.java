import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/**
 * Calls the game's serializers and decoders. A struct has one of each for Netty's ByteBuf, for
 * MemorySegment, or for both; both are reached by reflection, so this needs neither to compile.
 */
final class Game {
  static final int MAX_BYTES = 1 << 18;

  private final byte[] scratch = new byte[MAX_BYTES];
  private final Map<Class<?>, List<Method>> writers = new HashMap<>();
  private final Map<Class<?>, List<Method>> readers = new HashMap<>();
  private final Map<Class<?>, Method> wrappers = new HashMap<>();

  /** Never empty. The first is the one to learn from. */
  List<Method> writers(Class<?> type) {
    return writers.computeIfAbsent(
        type, key -> find(key, "serializer", it -> it.getName().equals("serialize")));
  }

  /** The same for decoders. A getter of a struct that holds itself has a decoder's signature. */
  List<Method> readers(Class<?> type) {
    Predicate<Method> decodes =
        it ->
            Modifier.isStatic(it.getModifiers())
                && it.getReturnType() == type
                && it.getParameterCount() == 2
                && !it.getName().startsWith("get");
    return readers.computeIfAbsent(type, key -> find(key, "decoder", decodes));
  }

  private static List<Method> find(Class<?> type, String what, Predicate<Method> wanted) {
    List<Method> found =
        Arrays.stream(type.getDeclaredMethods())
            .filter(it -> Modifier.isPublic(it.getModifiers()) && !it.isBridge())
            .filter(it -> wanted.test(it) && takesBuffer(it.getParameterTypes()))
            .sorted(Comparator.comparing(it -> it.getParameterTypes()[0].getSimpleName()))
            .toList();
    if (found.isEmpty()) {
      throw new Fault(type.getSimpleName() + ": no " + what + " for a ByteBuf or a MemorySegment");
    }
    found.forEach(it -> it.setAccessible(true));
    return found;
  }

  private static boolean takesBuffer(Class<?>[] types) {
    return (types.length == 1 || types.length == 2 && types[1] == int.class)
        && types[0].getSimpleName().matches("ByteBuf|MemorySegment");
  }

  private Object wrap(Class<?> buffer, byte[] bytes) throws ReflectiveOperationException {
    if (!wrappers.containsKey(buffer)) {
      wrappers.put(
          buffer,
          buffer.getSimpleName().equals("ByteBuf")
              ? Class.forName(buffer.getPackageName() + ".Unpooled", true, buffer.getClassLoader())
                  .getMethod("wrappedBuffer", byte[].class)
              : buffer.getMethod("ofArray", byte[].class));
    }
    return wrappers.get(buffer).invoke(null, (Object) bytes);
  }

  byte[] write(Object struct) throws Refusal {
    return write(writers(struct.getClass()).get(0), struct);
  }

  byte[] write(Method writer, Object struct) throws Refusal {
    Class<?> kind = writer.getParameterTypes()[0];
    int length = MAX_BYTES;
    try {
      Object buffer = wrap(kind, scratch);
      if (writer.getParameterCount() == 1) {
        kind.getMethod("clear").invoke(buffer);
        writer.invoke(struct, buffer);
        length = (Integer) kind.getMethod("writerIndex").invoke(buffer);
      } else if (writer.invoke(struct, buffer, 0) instanceof Integer written
          && written >= 0
          && written <= MAX_BYTES) {
        length = written;
      } else {
        throw new Fault(struct.getClass().getSimpleName() + ": its serializer gives no length");
      }
      return Arrays.copyOf(scratch, length);
    } catch (ReflectiveOperationException error) {
      throw refusal(error);
    } finally {
      Arrays.fill(scratch, 0, length, (byte) 0);
    }
  }

  Object read(Class<?> type, byte[] bytes) throws Refusal {
    return read(readers(type).get(0), bytes);
  }

  Object read(Method reader, byte[] bytes) throws Refusal {
    try {
      return reader.invoke(null, wrap(reader.getParameterTypes()[0], bytes), 0);
    } catch (ReflectiveOperationException error) {
      throw refusal(error);
    }
  }

  /** The struct as it comes back from the wire. */
  Object echo(Object struct) throws Refusal {
    return read(struct.getClass(), write(struct));
  }

  /** Null if the game both writes it and reads it. */
  Refusal objection(Object struct) {
    try {
      echo(struct);
      return null;
    } catch (Refusal refusal) {
      return refusal;
    }
  }

  private static Refusal refusal(ReflectiveOperationException error) {
    if (!(error instanceof InvocationTargetException)) {
      throw new NoClassDefFoundError(error.getMessage());
    }
    if (error.getCause() instanceof LinkageError broken) {
      throw broken;
    }
    // It says nothing of the value, and would pass for a length that the game allows.
    if (error.getCause() instanceof OutOfMemoryError full) {
      throw full;
    }
    return new Refusal(error.getCause());
  }
}
