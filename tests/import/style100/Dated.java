package sample.protocol.packets.odd;

import io.netty.buffer.ByteBuf;
import java.lang.foreign.MemorySegment;
import java.time.Instant;
import javax.annotation.Nonnull;
import sample.protocol.NetworkChannel;
import sample.protocol.Packet;
import sample.protocol.ToClientPacket;
import sample.protocol.io.In;
import sample.protocol.io.Out;

/** Opaque: a layout file has no type for its field. */
public class Dated implements Packet, ToClientPacket {
  public static final int PACKET_ID = 20;
  public static final boolean IS_COMPRESSED = false;
  public static final int NULLABLE_BIT_FIELD_SIZE = 0;
  public static final int FIXED_BLOCK_SIZE = 12;
  public static final int VARIABLE_FIELD_COUNT = 0;
  public static final int VARIABLE_BLOCK_START = 12;
  public static final int MAX_SIZE = 12;

  @Nonnull public Instant when = Instant.EPOCH;

  @Override
  public int getId() {
    return PACKET_ID;
  }

  @Override
  public NetworkChannel getChannel() {
    return NetworkChannel.Default;
  }

  public void serialize(ByteBuf buf) {
    write(new Out(buf));
  }

  public int serialize(MemorySegment mem, int offset) {
    return write(new Out(mem, offset)).size();
  }

  public static Dated deserialize(ByteBuf buf, int offset) {
    return read(new In(buf, offset));
  }

  public static Dated toObject(MemorySegment mem, int offset) {
    return read(new In(mem, offset));
  }

  private Out write(Out out) {
    return out.number(when.getEpochSecond(), 8).number(when.getNano(), 4);
  }

  private static Dated read(In in) {
    Dated it = new Dated();
    it.when = Instant.ofEpochSecond(in.number(8), in.i32());
    return it;
  }
}
