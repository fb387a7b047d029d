package sample.protocol.packets.interface_;

import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import javax.annotation.Nonnull;
import javax.annotation.Nullable;
import sample.protocol.NetworkChannel;
import sample.protocol.Packet;
import sample.protocol.ToClientPacket;
import sample.protocol.io.In;
import sample.protocol.io.Out;
import sample.protocol.io.ProtocolException;

/** Limits on a text, an array, a map and the texts in them. */
public class Roster implements Packet, ToClientPacket {
  public static final int PACKET_ID = 300;
  public static final boolean IS_COMPRESSED = false;
  public static final int NULLABLE_BIT_FIELD_SIZE = 1;
  public static final int FIXED_BLOCK_SIZE = 1;
  public static final int VARIABLE_FIELD_COUNT = 3;
  public static final int VARIABLE_BLOCK_START = 13;
  public static final int MAX_SIZE = 400;

  @Nonnull public String team = "";
  @Nullable public String[] tags;
  @Nonnull public Map<Integer, String> names = new HashMap<>();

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

  public static Roster toObject(MemorySegment mem, int offset) {
    return read(new In(mem, offset));
  }

  private Out write(Out out) {
    out.bits(tags != null);
    return out.variables(
        ()
            -> out.text(team, 3, 16),
        tags == null ? null : () -> writeTags(out), () -> writeNames(out));
  }

  private void writeTags(Out out) {
    out.count(tags.length, 4);
    for (String tag : tags) {
      out.text(tag, 0, 8);
    }
  }

  private void writeNames(Out out) {
    out.count(names.size(), 3);
    names.forEach((key, value) -> out.number(key, 4).text(value, 0, 12));
  }

  private void readTags(In in) {
    tags = new String[in.count(4)];
    Arrays.setAll(tags, i -> in.text(0, 8));
  }

  private void readNames(In in) {
    for (int left = in.count(3); left > 0; left--) {
      if (names.put(in.i32(), in.text(0, 12)) != null) {
        throw new ProtocolException("a key comes twice");
      }
    }
  }

  private static Roster read(In in) {
    Roster it = new Roster();
    boolean[] has = in.bits(1);
    in.variables(
        ()
            -> it.team = in.text(3, 16),
        has[0] ? () -> it.readTags(in) : null, () -> it.readNames(in));
    return it;
  }
}
