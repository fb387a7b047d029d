package sample.protocol;

import io.netty.buffer.ByteBuf;
import sample.protocol.io.In;
import sample.protocol.io.Out;

/** A fixed struct. */
public class Point {
  public static final int NULLABLE_BIT_FIELD_SIZE = 0;
  public static final int FIXED_BLOCK_SIZE = 6;
  public static final int VARIABLE_FIELD_COUNT = 0;
  public static final int VARIABLE_BLOCK_START = 6;
  public static final int MAX_SIZE = 6;

  public short east;
  public float height;

  public void serialize(ByteBuf buf) {
    write(new Out(buf));
  }

  public static Point deserialize(ByteBuf buf, int offset) {
    return read(new In(buf, offset));
  }

  /** For the types that hold one. */
  public Out write(Out out) {
    return out.number(east, 2).f32(height);
  }

  /** For the types that hold one. */
  public static Point read(In in) {
    Point it = new Point();
    it.east = (short) in.number(2);
    it.height = in.f32();
    return it;
  }
}
