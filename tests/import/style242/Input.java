package sample.protocol.packets.player;

import java.lang.foreign.MemorySegment;
import javax.annotation.Nonnull;
import sample.protocol.Layer;
import sample.protocol.NetworkChannel;
import sample.protocol.Packet;
import sample.protocol.ToServerPacket;
import sample.protocol.io.In;
import sample.protocol.io.Out;
import sample.protocol.io.ProtocolException;

/** Packed booleans, a fixed array, and numbers that refuse some values. */
public class Input implements Packet, ToServerPacket {
  public static final int PACKET_ID = 108;
  public static final boolean IS_COMPRESSED = false;
  public static final int NULLABLE_BIT_FIELD_SIZE = 0;
  public static final int FIXED_BLOCK_SIZE = 26;
  public static final int VARIABLE_FIELD_COUNT = 0;
  public static final int VARIABLE_BLOCK_START = 26;
  public static final int MAX_SIZE = 26;

  public boolean up;
  public int radius;
  public boolean down;
  public boolean left;
  public boolean right;
  public boolean jump;
  public boolean duck;
  public boolean run;
  public boolean swim;
  public boolean fly;
  @Nonnull public Layer layer = Layer.Ground;
  @Nonnull public int[] slots = new int[0];
  public float pitch;

  @Override
  public int getId() {
    return PACKET_ID;
  }

  @Override
  public NetworkChannel getChannel() {
    return NetworkChannel.Default;
  }

  public int serialize(MemorySegment mem, int offset) {
    return write(new Out(mem, offset)).size();
  }

  public static Input toObject(MemorySegment mem, int offset) {
    return read(new In(mem, offset));
  }

  private Out write(Out out) {
    out.bits(up, down, left, right, jump, duck, run, swim, fly);
    out.number(ProtocolException.within(radius, 2, 32), 4).number(layer.getValue(), 4);
    ProtocolException.within(slots.length, 3, 3);
    for (int slot : slots) {
      out.number(slot, 4);
    }
    return out.f32(ProtocolException.finite(pitch));
  }

  private static Input read(In in) {
    Input it = new Input();
    boolean[] bits = in.bits(9);
    it.up = bits[0];
    it.down = bits[1];
    it.left = bits[2];
    it.right = bits[3];
    it.jump = bits[4];
    it.duck = bits[5];
    it.run = bits[6];
    it.swim = bits[7];
    it.fly = bits[8];
    it.radius = ProtocolException.within(in.i32(), 2, 32);
    it.layer = Layer.fromValue(in.i32());
    it.slots = new int[] {in.i32(), in.i32(), in.i32()};
    it.pitch = ProtocolException.finite(in.f32());
    return it;
  }
}
