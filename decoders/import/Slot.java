import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;

/** A place for a value in a struct (a field, or the keys or elements in one), and what it takes. */
final class Slot {
  final Type type;
  final Kind kind;
  final boolean isField;

  /** Gives the whole struct, with this value in the place. */
  final UnaryOperator<Object> place;

  /** A value that the game accepts here. */
  Object seed;

  /** A fixed value whose bytes first differ from the seed's at skew. Null if there is none. */
  Object other;

  int skew;

  /** As a layout file has it. */
  String spelling;

  /** Its bytes, or -1 if it is variable. */
  int size = -1;

  boolean nullable;
  Long min;

  /** Accepted values of a type without parts. */
  final List<Object> pool = new ArrayList<>();

  int minLength;
  int maxLength;
  Slot key;
  Slot element;

  Slot(Type type, Kind kind, UnaryOperator<Object> place, boolean isField) {
    this.type = type;
    this.kind = kind;
    this.place = place;
    this.isField = isField;
  }
}
