package sample.protocol;

import io.netty.buffer.ByteBuf;
import sample.protocol.io.In;
import sample.protocol.io.Out;
import sample.protocol.io.ProtocolException;

/** A union whose members inherit a field. */
public abstract class Shape {
  public static final int MAX_SIZE = 49;

  public int colour;

  public int getTypeId() {
    return this instanceof Circle ? 0 : 3;
  }

  public abstract int serialize(ByteBuf buf);

  public int serializeWithTypeId(ByteBuf buf) {
    return writeWithTypeId(new Out(buf)).size();
  }

  public static Shape deserialize(ByteBuf buf, int offset) {
    return readWithTypeId(new In(buf, offset));
  }

  abstract Out write(Out out);

  public Out writeWithTypeId(Out out) {
    return write(out.count(getTypeId(), Integer.MAX_VALUE));
  }

  /** Refuses an id that no member has. */
  public static Shape readWithTypeId(In in) {
    int id = in.count(Integer.MAX_VALUE);
    if (id != 0 && id != 3) {
      throw new ProtocolException("no such member: " + id);
    }
    return id == 0 ? Circle.read(in) : Label.read(in);
  }
}
