package sample.protocol;

import io.netty.buffer.ByteBuf;
import javax.annotation.Nullable;
import sample.protocol.io.In;
import sample.protocol.io.Out;

/** A struct that holds itself. */
public class Node {
  public static final int NULLABLE_BIT_FIELD_SIZE = 1;
  public static final int FIXED_BLOCK_SIZE = 2;
  public static final int VARIABLE_FIELD_COUNT = 1;
  public static final int VARIABLE_BLOCK_START = 2;
  public static final int MAX_SIZE = 1677721600;

  public byte weight;
  @Nullable public Node next;

  public void serialize(ByteBuf buf) {
    write(new Out(buf));
  }

  public static Node deserialize(ByteBuf buf, int offset) {
    return read(new In(buf, offset));
  }

  /** For the types that hold one. */
  public Out write(Out out) {
    out.bits(next != null).number(weight, 1);
    return next == null ? out : next.write(out);
  }

  /** For the types that hold one. */
  public static Node read(In in) {
    Node it = new Node();
    boolean[] has = in.bits(1);
    it.weight = (byte) in.number(1);
    it.next = has[0] ? read(in) : null;
    return it;
  }
}
