package sample.protocol.packets.camera;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import sample.protocol.NetworkChannel;
import sample.protocol.Packet;
import sample.protocol.ToClientPacket;
import sample.protocol.io.In;
import sample.protocol.io.Out;
import sample.protocol.io.ProtocolException;

/** Ranges on floats, a fixed array whose length nothing checks, and very long texts in an array. */
public class Lens implements Packet, ToClientPacket {
  public static final int PACKET_ID = 280;
  public static final boolean IS_COMPRESSED = false;
  public static final int NULLABLE_BIT_FIELD_SIZE = 0;
  public static final int FIXED_BLOCK_SIZE = 21;
  public static final int VARIABLE_BLOCK_START = 21;
  public static final int MAX_SIZE = 9000000;
  private static final int MAX_SHADER = 4200000;

  public float blur;
  public float zoom;
  public float tilt;
  public boolean locked;
  public int[] size = new int[0];
  public String[] shaders = new String[0];

  @Override
  public int getId() {
    return PACKET_ID;
  }

  @Override
  public NetworkChannel getChannel() {
    return NetworkChannel.Default;
  }

  /** Returns how many bytes it wrote. */
  public int serialize(MemorySegment mem, int offset) {
    Out out = new Out(mem, offset);
    out.f32(within(blur, 0, 1)).f32(within(zoom, 0.7, 0.8)).f32(within(tilt, -1.5, 1.5));
    out.bits(locked);
    for (int side : size) {
      out.number(side, 4);
    }
    out = new Out(mem, offset + VARIABLE_BLOCK_START).count(shaders.length, 2);
    for (String shader : shaders) {
      out.text(shader, 0, MAX_SHADER);
    }
    return VARIABLE_BLOCK_START + out.size();
  }

  /** Leaves the boolean to the JVM, which must read 2 as true. */
  public static Lens toObject(MemorySegment mem, int offset) {
    Lens it = new Lens();
    In in = new In(mem, offset);
    it.blur = in.f32();
    it.zoom = in.f32();
    it.tilt = in.f32();
    it.locked = MemorySegment.ofArray(in.raw(1)).get(ValueLayout.JAVA_BOOLEAN, 0);
    it.size = new int[] {in.i32(), in.i32()};
    it.shaders = new String[in.count(2)];
    Arrays.setAll(it.shaders, i -> in.text(0, MAX_SHADER));
    return it;
  }

  private static float within(float number, double min, double max) {
    if (number < min || number > max) {
      throw new ProtocolException(number + " is not from " + min + " to " + max);
    }
    return number;
  }
}
