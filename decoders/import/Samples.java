import java.lang.reflect.Array;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;

/**
 * Generated values of each struct, with the bytes that the game writes for them. Between them a
 * struct's samples have every field present and absent, and every member of the unions in them.
 */
final class Samples {
  private static final int FULL = 12;
  private static final int SPARSE = 6;
  private static final int MAX_DEPTH = 2;

  /** Each is a type's name, the hex and the value. */
  final List<Object> all = new ArrayList<>();

  private final Protocol protocol;
  private final Game game;
  private final Layouts layouts;
  private final List<String> notes;
  private final Random random = new Random(1);
  private final Map<Slot, Integer> turns = new HashMap<>();
  private final Map<Class<?>, List<Class<?>>> members = new HashMap<>();

  Samples(Protocol protocol, Game game, Layouts layouts, List<String> notes) {
    this.protocol = protocol;
    this.game = game;
    this.layouts = layouts;
    this.notes = notes;
  }

  void make(Class<?> type) {
    Layout layout = layouts.of(type);
    int full = FULL;
    for (Layout.Member member : layout.members) {
      for (Slot slot = member.slot; slot != null; slot = slot.element) {
        full = Math.max(full, slot.kind == Kind.UNION ? members(slot).size() : 0);
      }
    }
    turns.clear();
    try {
      add(layout.seed);
      for (int i = 0; i < full + SPARSE; i++) {
        add(struct(type, 0, i < full));
      }
    } catch (Refusal refusal) {
      throw new Fault(
          protocol.name(type) + ": the game refuses a generated value: " + refusal.getMessage());
    }
  }

  private void add(Object struct) throws Refusal {
    Class<?> type = struct.getClass();
    byte[] bytes = game.write(struct);
    String value = Json.text(Json.value(struct, protocol, true));
    if (!value.equals(Json.text(Json.value(game.read(type, bytes), protocol, true)))) {
      throw new Fault(protocol.name(type) + ": a value changes on its way through the game's code");
    }
    all.add(
        List.of(
            protocol.name(type),
            HexFormat.of().formatHex(bytes),
            Json.value(struct, protocol, false)));
    if (!othersAgree(struct, bytes, value)) {
      String note = "the game has two codecs for " + protocol.name(type) + ", and they disagree";
      if (!notes.contains(note)) {
        notes.add(note);
      }
    }
  }

  private boolean othersAgree(Object struct, byte[] bytes, String value) {
    List<Method> writers = game.writers(struct.getClass());
    List<Method> readers = game.readers(struct.getClass());
    try {
      for (Method writer : writers.subList(1, writers.size())) {
        if (!Arrays.equals(bytes, game.write(writer, struct))) {
          return false;
        }
      }
      for (Method reader : readers.subList(1, readers.size())) {
        if (!value.equals(Json.text(Json.value(game.read(reader, bytes), protocol, true)))) {
          return false;
        }
      }
      return true;
    } catch (Refusal refusal) {
      return false;
    }
  }

  private List<Class<?>> members(Slot union) {
    return members.computeIfAbsent(
        Kind.raw(union.type), type -> List.copyOf(protocol.members(type).values()));
  }

  /** Counts a slot's uses, so that it goes through all that it can hold. */
  private <T> T next(Slot slot, List<T> choices) {
    int turn = turns.merge(slot, random.nextInt(choices.size()), (old, first) -> old + 1);
    return choices.get(turn % choices.size());
  }

  private Object struct(Class<?> type, int depth, boolean full) {
    Layout layout = layouts.of(type);
    if (depth > MAX_DEPTH) {
      return layout.seed;
    }
    Object struct = Protocol.create(type);
    for (Layout.Member member : layout.members) {
      Protocol.set(struct, member.field, value(member.slot, depth, full));
    }
    return struct;
  }

  private Object value(Slot slot, int depth, boolean full) {
    if (slot.nullable && !full && random.nextInt(depth + 2) > 0) {
      return null;
    }
    return switch (slot.kind) {
      case STRUCT -> struct(Kind.raw(slot.type), depth + 1, false);
      case UNION -> struct(next(slot, members(slot)), depth + 1, false);
      case ARRAY -> array(slot, depth, full);
      case MAP -> map(slot, depth, full);
      case BOOL -> slot.pool.get(random.nextInt(slot.pool.size()));
      default -> next(slot, slot.pool);
    };
  }

  private int length(Slot slot, boolean full) {
    // An element bitmap gets its second byte at nine.
    int wanted = full && slot.element.nullable ? 9 : (full ? 1 : 0) + random.nextInt(3);
    return Math.max(slot.minLength, Math.min(slot.maxLength, wanted));
  }

  private Object array(Slot slot, int depth, boolean full) {
    Object array = Array.newInstance(Kind.raw(slot.element.type), length(slot, full));
    for (int i = 0; i < Array.getLength(array); i++) {
      Array.set(array, i, value(slot.element, depth, full && i == 0));
    }
    return array;
  }

  private Object map(Slot slot, int depth, boolean full) {
    Map<Object, Object> map = new LinkedHashMap<>();
    Set<Object> seen = new HashSet<>();
    for (int i = length(slot, full); i > 0; i--) {
      Object key = value(slot.key, depth, full);
      // A struct may have no equals().
      if (slot.key.kind != Kind.STRUCT || seen.add(Json.value(key, protocol, true))) {
        map.put(key, value(slot.element, depth, full));
      }
    }
    return map.size() < slot.minLength ? slot.seed : map;
  }
}
