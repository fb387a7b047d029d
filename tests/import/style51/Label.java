package sample.protocol;

import io.netty.buffer.ByteBuf;
import javax.annotation.Nonnull;
import sample.protocol.io.In;
import sample.protocol.io.Out;

/** A variable member of a union. */
public class Label extends Shape {
  public static final int NULLABLE_BIT_FIELD_SIZE = 0;
  public static final int FIXED_BLOCK_SIZE = 4;
  public static final int VARIABLE_FIELD_COUNT = 1;
  public static final int VARIABLE_BLOCK_START = 4;
  public static final int MAX_SIZE = 44;

  @Nonnull public String text = "";

  @Override
  public int serialize(ByteBuf buf) {
    return write(new Out(buf)).size();
  }

  public static Label deserialize(ByteBuf buf, int offset) {
    return read(new In(buf, offset));
  }

  @Override
  Out write(Out out) {
    return out.number(colour, 4).text(text, 0, 10);
  }

  static Label read(In in) {
    Label it = new Label();
    it.colour = in.i32();
    it.text = in.text(0, 10);
    return it;
  }
}
