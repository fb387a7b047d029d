package sample.protocol.packets.odd;

import io.netty.buffer.ByteBuf;
import java.lang.foreign.MemorySegment;
import javax.annotation.Nullable;
import sample.protocol.Half;
import sample.protocol.NetworkChannel;
import sample.protocol.Packet;
import sample.protocol.ToClientPacket;
import sample.protocol.io.In;
import sample.protocol.io.Out;

/** Opaque only because of the struct that it may hold. */
public class Holder implements Packet, ToClientPacket {
  public static final int PACKET_ID = 22;
  public static final boolean IS_COMPRESSED = true;
  public static final int NULLABLE_BIT_FIELD_SIZE = 1;
  public static final int FIXED_BLOCK_SIZE = 3;
  public static final int VARIABLE_FIELD_COUNT = 0;
  public static final int VARIABLE_BLOCK_START = 3;
  public static final int MAX_SIZE = 3;

  @Nullable public Half half;

  @Override
  public int getId() {
    return PACKET_ID;
  }

  @Override
  public NetworkChannel getChannel() {
    return NetworkChannel.WorldMap;
  }

  public void serialize(ByteBuf buf) {
    write(new Out(buf));
  }

  public int serialize(MemorySegment mem, int offset) {
    return write(new Out(mem, offset)).size();
  }

  public static Holder deserialize(ByteBuf buf, int offset) {
    return read(new In(buf, offset));
  }

  public static Holder toObject(MemorySegment mem, int offset) {
    return read(new In(mem, offset));
  }

  private Out write(Out out) {
    return (half == null ? new Half() : half).write(out.bits(half != null));
  }

  private static Holder read(In in) {
    Holder it = new Holder();
    boolean[] has = in.bits(1);
    Half half = Half.read(in);
    it.half = has[0] ? half : null;
    return it;
  }
}
