package sample.protocol.packets.connection;

import io.netty.buffer.ByteBuf;
import java.util.UUID;
import javax.annotation.Nonnull;
import javax.annotation.Nullable;
import sample.protocol.Mood;
import sample.protocol.NetworkChannel;
import sample.protocol.Packet;
import sample.protocol.Point;
import sample.protocol.ToServerPacket;
import sample.protocol.io.In;
import sample.protocol.io.Out;

/** Every kind of text, and optional fields both fixed and variable. */
public class Hello implements Packet, ToServerPacket {
  public static final int PACKET_ID = 0;
  public static final boolean IS_COMPRESSED = false;
  public static final int NULLABLE_BIT_FIELD_SIZE = 1;
  public static final int FIXED_BLOCK_SIZE = 33;
  public static final int VARIABLE_FIELD_COUNT = 2;
  public static final int VARIABLE_BLOCK_START = 41;
  public static final int MAX_SIZE = 223;

  @Nonnull public UUID id = new UUID(0, 0);
  @Nonnull public String name = "";
  @Nonnull public String version = "";
  @Nullable public Point home;
  public boolean fresh;
  @Nonnull public Mood mood = Mood.Calm;
  @Nullable public String motto;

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

  public static Hello deserialize(ByteBuf buf, int offset) {
    return read(new In(buf, offset));
  }

  private Out write(Out out) {
    out.bits(home != null, motto != null).uuid(id).fixedAscii(version, 8);
    (home == null ? new Point() : home).write(out).bits(fresh).number(mood.getValue(), 1);
    return out.variables(
        () -> out.ascii(name, 16), motto == null ? null : () -> out.text(motto, 0, 40));
  }

  private static Hello read(In in) {
    Hello it = new Hello();
    final boolean[] has = in.bits(2);
    it.id = in.uuid();
    it.version = in.fixedAscii(8);
    Point home = Point.read(in);
    it.home = has[0] ? home : null;
    it.fresh = in.number(1) != 0;
    it.mood = Mood.fromValue((int) in.number(1));
    in.variables(() -> it.name = in.ascii(16), has[1] ? () -> it.motto = in.text(0, 40) : null);
    return it;
  }
}
