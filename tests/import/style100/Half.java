package sample.protocol;

import io.netty.buffer.ByteBuf;
import java.lang.foreign.MemorySegment;
import sample.protocol.io.In;
import sample.protocol.io.Out;

/** A float in two bytes, which a layout file cannot say. */
public class Half {
  public static final int NULLABLE_BIT_FIELD_SIZE = 0;
  public static final int FIXED_BLOCK_SIZE = 2;
  public static final int VARIABLE_FIELD_COUNT = 0;
  public static final int VARIABLE_BLOCK_START = 2;
  public static final int MAX_SIZE = 2;

  public float angle;

  public void serialize(ByteBuf buf) {
    write(new Out(buf));
  }

  public int serialize(MemorySegment mem, int offset) {
    return write(new Out(mem, offset)).size();
  }

  public static Half deserialize(ByteBuf buf, int offset) {
    return read(new In(buf, offset));
  }

  public static Half toObject(MemorySegment mem, int offset) {
    return read(new In(mem, offset));
  }

  /** For the types that hold one. */
  public Out write(Out out) {
    return out.number(Float.floatToFloat16(angle), 2);
  }

  /** For the types that hold one. */
  public static Half read(In in) {
    Half it = new Half();
    it.angle = Float.float16ToFloat((short) in.number(2));
    return it;
  }
}
