package sample.protocol.packets.odd;

import io.netty.buffer.ByteBuf;
import java.lang.foreign.MemorySegment;
import sample.protocol.NetworkChannel;
import sample.protocol.Packet;
import sample.protocol.ToServerPacket;
import sample.protocol.io.In;
import sample.protocol.io.Out;

/** Opaque: its sizes are those of an i32, but it is big-endian. */
public class Swapped implements Packet, ToServerPacket {
  public static final int PACKET_ID = 21;
  public static final boolean IS_COMPRESSED = false;
  public static final int NULLABLE_BIT_FIELD_SIZE = 0;
  public static final int FIXED_BLOCK_SIZE = 4;
  public static final int VARIABLE_FIELD_COUNT = 0;
  public static final int VARIABLE_BLOCK_START = 4;
  public static final int MAX_SIZE = 4;

  public int port;

  @Override
  public int getId() {
    return PACKET_ID;
  }

  @Override
  public NetworkChannel getChannel() {
    return NetworkChannel.Voice;
  }

  public void serialize(ByteBuf buf) {
    write(new Out(buf));
  }

  public int serialize(MemorySegment mem, int offset) {
    return write(new Out(mem, offset)).size();
  }

  public static Swapped deserialize(ByteBuf buf, int offset) {
    return read(new In(buf, offset));
  }

  public static Swapped toObject(MemorySegment mem, int offset) {
    return read(new In(mem, offset));
  }

  private Out write(Out out) {
    return out.number(Integer.reverseBytes(port), 4);
  }

  private static Swapped read(In in) {
    Swapped it = new Swapped();
    it.port = Integer.reverseBytes(in.i32());
    return it;
  }
}
