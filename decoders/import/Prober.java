import java.lang.reflect.Array;
import java.lang.reflect.Type;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.charset.StandardCharsets;
import java.util.AbstractMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Learns a slot's type and limits by putting values into it and seeing what the game does. */
final class Prober {
  private static final int DEFAULT_LIMIT = 4096000;
  private static final int[] OVERSIZES = {DEFAULT_LIMIT + 1, (1 << 24) + 1, 1 << 26};
  private static final String ACCENT = Character.toString(0xe9);
  private static final String WIDE_TEXT = new String(new int[] {0xe9, 0x4e16, 0x1f600}, 0, 3);
  private static final List<String> NUMBERS =
      List.of("0", "1", "-1", "2", "100", "-100", "0.1", "-12345.678", "72623859790382856", "-129");

  private final Protocol protocol;
  private final Game game;
  private final Values values;
  private final Layouts layouts;

  Prober(Protocol protocol, Game game, Values values, Layouts layouts) {
    this.protocol = protocol;
    this.game = game;
    this.values = values;
    this.layouts = layouts;
  }

  /** The function take finds the value in a struct again; it is null inside an array or a map. */
  Slot probe(Type type, UnaryOperator<Object> place, UnaryOperator<Object> take) {
    Slot slot = new Slot(type, Kind.of(type, protocol), place, take != null);
    Class<?> raw = Kind.raw(type);
    slot.seed = values.accepted(type, value -> game.objection(place.apply(value)));
    slot.spelling = protocol.name(raw);
    switch (slot.kind) {
      case BOOL -> leaf(slot, "bool", 1, 2);
      case ID -> leaf(slot, "uuid", 16, 4);
      case ENUM -> leaf(slot, slot.spelling, 1, raw.getEnumConstants().length);
      case VECTOR -> {
        String name = Kind.vectorName(raw);
        leaf(slot, name, Kind.VECTORS.get(name).size() * Float.BYTES, 4);
      }
      case INTEGER, FLOAT -> number(slot);
      case TEXT -> text(slot);
      case ARRAY -> array(slot, take);
      case MAP -> map(slot);
      case STRUCT -> {
        if (slot.isField) {
          layouts.embed(slot);
        }
      }
      default -> protocol.members(raw);
    }
    return slot;
  }

  private boolean accepts(Slot slot, Object value) {
    return game.objection(slot.place.apply(value)) == null;
  }

  /** For a value that the game is known to accept. */
  byte[] write(Slot slot, Object value) {
    try {
      return game.write(slot.place.apply(value));
    } catch (Refusal refusal) {
      throw new Fault("the game refuses a value that it should take: " + refusal.getMessage());
    }
  }

  /** Keeps the value if the game accepts it. The first that is not the seed becomes the other. */
  private void offer(Slot slot, Object value) {
    if (accepts(slot, value)) {
      slot.pool.add(value);
      if (slot.other == null && !value.equals(slot.seed)) {
        slot.other = value;
      }
    }
  }

  private void leaf(Slot slot, String spelling, int size, int count) {
    slot.spelling = spelling;
    slot.size = size;
    slot.pool.add(slot.seed);
    for (int i = 1; i < count; i++) {
      offer(slot, values.nth(slot.type, i));
    }
  }

  private void number(Slot slot) {
    Class<?> raw = Kind.raw(slot.type);
    int bits = Kind.width(raw) * Byte.SIZE;
    leaf(slot, (slot.kind == Kind.FLOAT ? "f" : "i") + bits, Kind.width(raw), 0);
    // The seed's neighbours come first, because they differ from it in the lowest byte.
    if (slot.seed instanceof Float seed) {
      List.of(Math.nextUp(seed), Math.nextDown(seed), -0f).forEach(it -> offer(slot, it));
    } else if (slot.seed instanceof Double seed) {
      List.of(Math.nextUp(seed), Math.nextDown(seed), -0d).forEach(it -> offer(slot, it));
    } else {
      long seed = ((Number) slot.seed).longValue();
      long least = -1L << (bits - 1);
      for (long value : new long[] {seed + 1, seed - 1, least, ~least}) {
        offer(slot, integer(slot, value));
      }
    }
    NUMBERS.forEach(it -> offer(slot, Values.number(raw, new BigDecimal(it))));
    if (slot.isField) {
      slot.min = minimum(slot);
    }
  }

  /** Null if there is none. A layout file's is whole, so a float's is rounded down. */
  private Long minimum(Slot slot) {
    Number seed = (Number) slot.seed;
    boolean whole = slot.kind == Kind.INTEGER;
    long least = whole ? -1L << (slot.size * Byte.SIZE - 1) : Long.MIN_VALUE;
    if (accepts(slot, integer(slot, least))) {
      return null;
    }
    if (whole) {
      return leastAccepted(slot, least, seed.longValue());
    }
    long min = leastAccepted(slot, least, (long) Math.ceil(seed.doubleValue()));
    Object below =
        seed instanceof Float ? (Object) Math.nextDown((float) min) : Math.nextDown((double) min);
    if (min <= seed.doubleValue() && !accepts(slot, below)) {
      return min;
    }
    return min - 1;
  }

  private static Object integer(Slot slot, long value) {
    return Values.number(Kind.raw(slot.type), BigDecimal.valueOf(value));
  }

  private long leastAccepted(Slot slot, long refused, long accepted) {
    while (refused + 1 < accepted) {
      long middle =
          BigInteger.valueOf(refused).add(BigInteger.valueOf(accepted)).shiftRight(1).longValue();
      if (accepts(slot, integer(slot, middle))) {
        accepted = middle;
      } else {
        refused = middle;
      }
    }
    return accepted;
  }

  private void text(Slot slot) {
    String seed = (String) slot.seed;
    slot.maxLength = limit(slot, seed.length(), "a"::repeat);
    leaf(slot, null, -1, 0);
    offer(slot, "b" + seed.substring(1));
    for (int length : new int[] {0, 2, 7, Math.min(slot.maxLength, 200)}) {
      offer(slot, "Az~ 9".repeat(length).substring(0, length));
    }

    String accented = ACCENT + seed.substring(Math.min(2, seed.length()));
    boolean ascii = !accepts(slot, accented) || !contains(write(slot, accented), ACCENT);
    if (!ascii) {
      offer(slot, accented);
      offer(slot, seed + WIDE_TEXT);
    }
    String longer = seed + "a";
    String name = ascii ? "ascii" : "str";
    if (accepts(slot, longer) && write(slot, longer).length == write(slot, seed).length) {
      slot.size = slot.maxLength;
      slot.spelling = "fix" + name + "(" + slot.size + ")";
    } else {
      slot.spelling = name + bound(slot, "(", ")");
    }
  }

  private static boolean contains(byte[] bytes, String text) {
    return new String(bytes, StandardCharsets.UTF_8).contains(text);
  }

  private static String bound(Slot slot, String before, String after) {
    return slot.maxLength == DEFAULT_LIMIT ? "" : before + slot.maxLength + after;
  }

  private void array(Slot slot, UnaryOperator<Object> take) {
    int seedLength = Array.getLength(slot.seed);
    int echoed = take == null ? seedLength : echoedLength(slot, take, seedLength);
    boolean fixed =
        take != null
            && echoed > 0
            && echoedLength(slot, take, echoed - 1) != echoed - 1
            && echoedLength(slot, take, echoed + 1) != echoed + 1;
    slot.minLength = fixed ? echoed : seedLength;
    int count = Math.max(1, slot.minLength);
    Slot element =
        probe(
            Kind.element(slot.type),
            value -> slot.place.apply(Values.array(slot.type, count, value)),
            fixed ? struct -> Array.get(take.apply(struct), 0) : null);
    IntFunction<Object> filled = length -> Values.array(slot.type, length, element.seed);
    slot.element = element;
    if (fixed) {
      slot.maxLength = count;
      slot.spelling = element.spelling + "[" + count + "]";
      slot.size = count * element.size;
      slot.seed = filled.apply(count);
      slot.other = element.other == null ? null : Values.array(slot.type, count, element.other);
      slot.skew = element.skew;
      return;
    }
    slot.maxLength = limit(slot, count, filled);
    element.nullable = !Kind.raw(element.type).isPrimitive() && accepts(element, null);
    slot.spelling =
        element.spelling + (element.nullable ? "?[" : "[") + bound(slot, "<=", "") + "]";
    if (element.kind == Kind.ENUM && count < Math.min(slot.maxLength, Byte.SIZE)) {
      layouts.sizeEnum(
          element,
          write(slot, filled.apply(count + 1)).length - write(slot, filled.apply(count)).length);
    }
  }

  /** How long an array of this length is after a trip over the wire; -1 if it is refused. */
  private int echoedLength(Slot slot, UnaryOperator<Object> take, int length) {
    try {
      Object echo = take.apply(game.echo(slot.place.apply(values.sized(slot.type, length))));
      return echo == null ? -1 : Array.getLength(echo);
    } catch (Refusal refusal) {
      return -1;
    }
  }

  private void map(Slot slot) {
    slot.minLength = ((Map<?, ?>) slot.seed).size();
    int count = Math.max(1, slot.minLength);
    Map<?, ?> filled = (Map<?, ?>) values.sized(slot.type, count);
    Object firstKey = filled.keySet().iterator().next();
    slot.element =
        probe(
            Kind.element(slot.type),
            value -> slot.place.apply(replace(filled, firstKey, firstKey, value)),
            null);
    slot.key =
        probe(
            Kind.key(slot.type),
            key -> slot.place.apply(replace(filled, firstKey, key, slot.element.seed)),
            null);
    Map<Object, Object> pair = Map.of(slot.key.seed, slot.element.seed);
    slot.maxLength = limit(slot, count, length -> claiming(pair, length));
    slot.spelling =
        "map<" + slot.key.spelling + "," + slot.element.spelling + ">" + bound(slot, "<=", "");
  }

  private static Map<Object, Object> replace(Map<?, ?> map, Object old, Object key, Object value) {
    Map<Object, Object> copy = new LinkedHashMap<>(map);
    copy.remove(old);
    copy.put(key, value);
    return copy;
  }

  /** A serializer checks the size before it looks at the entries, so millions need not be made. */
  private static Map<Object, Object> claiming(Map<Object, Object> entries, int size) {
    return new AbstractMap<>() {
      @Override
      public int size() {
        return size;
      }

      @Override
      public Set<Map.Entry<Object, Object>> entrySet() {
        return entries.entrySet();
      }
    };
  }

  /** The greatest length that the serializer does not refuse, given one that it takes. */
  private int limit(Slot slot, int accepted, IntFunction<Object> sized) {
    for (int oversize : OVERSIZES) {
      Refusal tooLong = lengthCheck(slot, sized.apply(oversize));
      if (tooLong != null) {
        return limitBelow(slot, accepted, oversize, tooLong, sized);
      }
      // The game's serializers check no length of an array or a map inside another.
      if (!slot.isField && slot.kind != Kind.TEXT) {
        return DEFAULT_LIMIT;
      }
      accepted = oversize;
    }
    throw new Fault("its serializer states no limit on the length");
  }

  /** A refusal usually names the limit, so its numbers are tried before the range is halved. */
  private int limitBelow(
      Slot slot, int accepted, int refused, Refusal tooLong, IntFunction<Object> sized) {
    if (tooLong.numbers().contains(BigDecimal.valueOf(DEFAULT_LIMIT))) {
      return DEFAULT_LIMIT;
    }
    Iterator<Integer> hints =
        tooLong.numbers().stream()
            .flatMap(it -> Stream.of(it.intValue(), it.intValue() + 1))
            .iterator();
    while (accepted + 1 < refused) {
      int length =
          hints.hasNext()
              ? hints.next()
              : (int) Math.min(accepted * 4L + 1, (accepted + refused) / 2);
      if (length <= accepted || length >= refused) {
        continue;
      }
      Refusal refusal = lengthCheck(slot, sized.apply(length));
      if (refusal != null && refusal.check.equals(tooLong.check)) {
        refused = length;
      } else {
        accepted = length;
      }
    }
    return accepted;
  }

  private Refusal lengthCheck(Slot slot, Object value) {
    try {
      game.write(slot.place.apply(value));
      return null;
    } catch (Refusal refusal) {
      return refusal.deliberate ? refusal : null;
    }
  }
}
