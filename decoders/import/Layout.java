import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Where the fields of one struct are. */
final class Layout {
  /** A field. Numbers that do not apply to it are -1. */
  static final class Member {
    final Field field;
    final Slot slot;
    int nullBit = -1;
    int offset = -1;
    int bit = -1;
    int var = -1;

    Member(Field field, Slot slot) {
      this.field = field;
      this.slot = slot;
    }
  }

  final Object seed;
  final int nullBytes;
  final int fixedSize;
  final int varStart;
  final List<Member> members = new ArrayList<>();

  Layout(Object seed) {
    this.seed = seed;
    nullBytes = (Integer) Protocol.constant(seed.getClass(), "NULLABLE_BIT_FIELD_SIZE");
    fixedSize = (Integer) Protocol.constant(seed.getClass(), "FIXED_BLOCK_SIZE");
    varStart = (Integer) Protocol.constant(seed.getClass(), "VARIABLE_BLOCK_START");
  }

  List<Member> fixed() {
    return members.stream().filter(it -> it.slot.size >= 0).toList();
  }

  List<Member> variable() {
    return members.stream().filter(it -> it.slot.size < 0).toList();
  }

  /** Adds a struct's keys of the layout file. */
  void describe(Map<String, Object> entry) {
    entry.put("null_bytes", nullBytes);
    entry.put("fixed_size", fixedSize);
    entry.put("var_start", varStart);
    entry.put("fields", members.stream().map(Layout::describeField).toList());
  }

  private static Map<String, Object> describeField(Member member) {
    Map<String, Object> entry = new LinkedHashMap<>();
    entry.put("name", member.field.getName());
    entry.put("type", member.bit >= 0 ? "bit(" + member.bit + ")" : member.slot.spelling);
    entry.put("null_bit", member.nullBit);
    entry.put("offset", member.offset);
    entry.put("bit", member.bit);
    entry.put("var", member.var);
    entry.values().removeIf(Integer.valueOf(-1)::equals);
    if (member.slot.min != null) {
      entry.put("min", member.slot.min);
    }
    return entry;
  }
}
