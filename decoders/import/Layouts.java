import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Finds where each field is, by changing it alone and seeing which bytes change. */
final class Layouts {
  private static final int MAX_NESTING = 256;

  private final Protocol protocol;
  private final Game game;
  private final Values values;
  private final Prober prober;
  private final Map<Class<?>, Layout> known = new HashMap<>();
  private final Map<Class<?>, Fault> failed = new HashMap<>();
  private final Set<Class<?>> learning = new HashSet<>();
  private final Map<String, Integer> enumSizes = new TreeMap<>();

  Layouts(Protocol protocol, Game game) {
    this.protocol = protocol;
    this.game = game;
    this.values = new Values(protocol, game);
    this.prober = new Prober(protocol, game, values, this);
  }

  Layout of(Class<?> type) {
    if (!known.containsKey(type) && !failed.containsKey(type)) {
      learning.add(type);
      try {
        known.put(type, learn(type));
      } catch (Fault fault) {
        failed.put(type, fault);
      } finally {
        learning.remove(type);
      }
    }
    if (failed.containsKey(type)) {
      throw failed.get(type);
    }
    return known.get(type);
  }

  Map<String, Integer> wideEnums() {
    Map<String, Integer> wide = new TreeMap<>(enumSizes);
    wide.values().removeIf(size -> size == 1);
    return wide;
  }

  void sizeEnum(Slot slot, int size) {
    if (size != 1 && size != 2 && size != 4
        || enumSizes.computeIfAbsent(slot.spelling, name -> size) != size) {
      throw new Fault("the enum " + slot.spelling + " takes " + size + " bytes here");
    }
    slot.size = size;
  }

  /** Fills in a slot that holds a struct. One that holds itself cannot be fixed. */
  void embed(Slot slot) {
    Class<?> type = Kind.raw(slot.type);
    if (learning.size() > MAX_NESTING) {
      throw new Fault("it nests too deep");
    }
    if (learning.contains(type) || !of(type).variable().isEmpty()) {
      return;
    }
    Layout layout = of(type);
    slot.size = layout.fixedSize;
    for (Layout.Member member : layout.members) {
      Slot part = member.slot;
      if (part.other != null || part.nullable) {
        Object other = part.nullable ? null : part.other;
        slot.seed = part.place.apply(part.seed);
        slot.other = part.place.apply(other);
        slot.skew = Arrays.mismatch(prober.write(part, part.seed), prober.write(part, other));
        return;
      }
    }
  }

  private Layout learn(Class<?> type) {
    String where = protocol.name(type);
    try {
      Layout layout = new Layout(values.plain(type));
      for (Field field : Protocol.fields(type)) {
        where = protocol.name(type) + "." + field.getName();
        layout.members.add(probe(layout, field));
      }
      where = protocol.name(type);
      tile(layout);
      order(layout);
      return layout;
    } catch (Fault fault) {
      // The fault of a struct inside already says where it is.
      boolean placed = failed.containsValue(fault) || fault.getMessage().startsWith(where + ":");
      throw placed ? fault : new Fault(where + ": " + fault.getMessage());
    } catch (RuntimeException | OutOfMemoryError surprise) {
      throw new Fault(where + ": cannot be probed: " + surprise);
    }
  }

  private Layout.Member probe(Layout layout, Field field) {
    Slot slot =
        prober.probe(
            field.getGenericType(),
            value -> Protocol.with(layout.seed, field, value),
            struct -> Protocol.get(struct, field));
    Layout.Member member = new Layout.Member(field, slot);
    byte[] seed = prober.write(slot, slot.seed);
    slot.nullable = isNullable(member);
    if (slot.nullable) {
      member.nullBit = flippedBit(seed, prober.write(slot, null));
      if (member.nullBit >= layout.nullBytes * Byte.SIZE
          || layout.members.stream().anyMatch(it -> it.nullBit == member.nullBit)) {
        throw new Fault("it can be absent, but has no null bit of its own");
      }
    }
    if (slot.kind == Kind.BOOL) {
      placeBool(member, seed);
    } else if (slot.size >= 0 && slot.other != null) {
      member.offset = Arrays.mismatch(seed, prober.write(slot, slot.other)) - slot.skew;
      if (member.offset < 0) {
        throw new Fault("it is not written as " + slot.spelling);
      }
    }
    return member;
  }

  private boolean isNullable(Layout.Member member) {
    try {
      return !member.field.getType().isPrimitive()
          && Protocol.get(game.echo(member.slot.place.apply(null)), member.field) == null;
    } catch (Refusal refusal) {
      return false;
    }
  }

  /** The first byte that differs must do so in one bit. */
  private static int flippedBit(byte[] one, byte[] other) {
    int at = Arrays.mismatch(one, other);
    boolean inBoth = at >= 0 && at < Math.min(one.length, other.length);
    int mask = inBoth ? (one[at] ^ other[at]) & 0xff : 0;
    if (Integer.bitCount(mask) != 1) {
      throw new Fault("no single bit tells its two states apart");
    }
    return at * Byte.SIZE + Integer.numberOfTrailingZeros(mask);
  }

  /** A whole byte and its lowest bit are written alike, but only the byte reads 2 as true. */
  private void placeBool(Layout.Member member, byte[] unset) {
    int position = flippedBit(unset, prober.write(member.slot, true));
    member.offset = position / Byte.SIZE;
    byte[] two = unset.clone();
    two[member.offset] = 2;
    try {
      Object read = game.read(member.slot.place.apply(false).getClass(), two);
      if (position % Byte.SIZE > 0 || !Boolean.TRUE.equals(Protocol.get(read, member.field))) {
        member.bit = position % Byte.SIZE;
      }
    } catch (Refusal refusal) {
      member.bit = position % Byte.SIZE > 0 ? position % Byte.SIZE : -1;
    }
  }

  /** The fixed fields must fill their block exactly. That also shows how wide each enum is. */
  private void tile(Layout layout) {
    List<Layout.Member> fixed = new ArrayList<>(layout.fixed());
    // A field with one possible value changes no byte. It gets the room after the one before it.
    int end = layout.nullBytes;
    for (Layout.Member member : fixed) {
      if (member.offset < 0) {
        member.offset = end;
      }
      end = Math.max(end, member.offset + member.slot.size);
    }
    fixed.sort(Comparator.comparing(it -> it.offset));
    end = layout.nullBytes;
    for (int i = 0; i < fixed.size(); i++) {
      Layout.Member member = fixed.get(i);
      boolean shares = member.bit >= 0 && i > 0 && fixed.get(i - 1).bit >= 0;
      if (member.offset != end && !(shares && member.offset == end - 1)) {
        throw new Fault(misfit(fixed, i));
      }
      if (member.slot.kind == Kind.ENUM) {
        int next = i + 1 < fixed.size() ? fixed.get(i + 1).offset : layout.fixedSize;
        sizeEnum(member.slot, next - member.offset);
      }
      end = member.offset + member.slot.size;
    }
    if (end != layout.fixedSize) {
      throw new Fault("its fixed fields end at byte " + end + ", not " + layout.fixedSize);
    }
  }

  private static String misfit(List<Layout.Member> fixed, int at) {
    return fixed.get(at).field.getName()
        + " does not start where "
        + (at > 0 ? fixed.get(at - 1).field.getName() + " ends" : "the null bits end");
  }

  /** An absent field shows its entry in the offset table. The rest go in declaration order. */
  private void order(Layout layout) {
    List<Layout.Member> variable = layout.variable();
    int entries = variable.size() > 1 ? variable.size() : 0;
    if (layout.varStart != layout.fixedSize + entries * Integer.BYTES) {
      throw new Fault("its offset table does not fit " + variable.size() + " variable fields");
    }
    List<Integer> free = new ArrayList<>();
    variable.forEach(member -> free.add(free.size()));
    for (Layout.Member member : variable) {
      if (entries > 0 && member.slot.nullable) {
        byte[] present = prober.write(member.slot, member.slot.seed);
        byte[] absent = prober.write(member.slot, null);
        int from = layout.fixedSize;
        int to = Math.min(layout.varStart, absent.length);
        int at = to < layout.varStart ? -1 : Arrays.mismatch(present, from, to, absent, from, to);
        member.var = Math.floorDiv(at, Integer.BYTES);
        if (!free.remove(Integer.valueOf(member.var))) {
          throw new Fault(member.field.getName() + " has no entry in the offset table");
        }
      }
    }
    variable.stream().filter(it -> it.var < 0).forEach(it -> it.var = free.remove(0));
  }
}
