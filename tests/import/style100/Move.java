package sample.protocol.packets.player;

import io.netty.buffer.ByteBuf;
import java.lang.foreign.MemorySegment;
import javax.annotation.Nonnull;
import javax.annotation.Nullable;
import org.joml.Vector3f;
import org.joml.Vector3fc;
import sample.protocol.NetworkChannel;
import sample.protocol.Packet;
import sample.protocol.ToClientPacket;
import sample.protocol.ToServerPacket;
import sample.protocol.io.In;
import sample.protocol.io.Out;

/** Library vectors, wide numbers and bytes. */
public class Move implements Packet, ToServerPacket, ToClientPacket {
  public static final int PACKET_ID = 7;
  public static final boolean IS_COMPRESSED = false;
  public static final int NULLABLE_BIT_FIELD_SIZE = 1;
  public static final int FIXED_BLOCK_SIZE = 41;
  public static final int VARIABLE_FIELD_COUNT = 1;
  public static final int VARIABLE_BLOCK_START = 41;
  public static final int MAX_SIZE = 110;

  @Nonnull public Vector3fc place = new Vector3f();
  @Nullable public Vector3fc speed;
  public long tick;
  public double fuel;
  @Nullable public byte[] extra;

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

  public static Move deserialize(ByteBuf buf, int offset) {
    return read(new In(buf, offset));
  }

  public static Move toObject(MemorySegment mem, int offset) {
    return read(new In(mem, offset));
  }

  private Out write(Out out) {
    out.bits(speed != null, extra != null);
    for (Vector3fc each : new Vector3fc[] {place, speed == null ? new Vector3f() : speed}) {
      out.f32(each.x()).f32(each.y()).f32(each.z());
    }
    out.number(tick, 8).number(Double.doubleToRawLongBits(fuel), 8);
    return extra == null ? out : out.bytes(extra, 64);
  }

  private static Move read(In in) {
    Move it = new Move();
    boolean[] has = in.bits(2);
    it.place = new Vector3f(in.f32(), in.f32(), in.f32());
    Vector3f speed = new Vector3f(in.f32(), in.f32(), in.f32());
    it.speed = has[0] ? speed : null;
    it.tick = in.number(8);
    it.fuel = Double.longBitsToDouble(in.number(8));
    it.extra = has[1] ? in.raw(in.count(64)) : null;
    return it;
  }
}
