package sample.protocol;

import io.netty.buffer.ByteBuf;
import sample.protocol.io.In;
import sample.protocol.io.Out;

/** A fixed member of a union. */
public class Circle extends Shape {
  public static final int NULLABLE_BIT_FIELD_SIZE = 0;
  public static final int FIXED_BLOCK_SIZE = 8;
  public static final int VARIABLE_FIELD_COUNT = 0;
  public static final int VARIABLE_BLOCK_START = 8;
  public static final int MAX_SIZE = 8;

  public float radius;

  @Override
  public int serialize(ByteBuf buf) {
    return write(new Out(buf)).size();
  }

  public static Circle deserialize(ByteBuf buf, int offset) {
    return read(new In(buf, offset));
  }

  @Override
  Out write(Out out) {
    return out.number(colour, 4).f32(radius);
  }

  static Circle read(In in) {
    Circle it = new Circle();
    it.colour = in.i32();
    it.radius = in.f32();
    return it;
  }
}
