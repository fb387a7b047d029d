package sample.protocol.packets.world;

import io.netty.buffer.ByteBuf;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import javax.annotation.Nonnull;
import javax.annotation.Nullable;
import sample.protocol.NetworkChannel;
import sample.protocol.Node;
import sample.protocol.Packet;
import sample.protocol.Shape;
import sample.protocol.ToClientPacket;
import sample.protocol.io.In;
import sample.protocol.io.Out;
import sample.protocol.io.ProtocolException;

/** A union, an array with gaps and a map. */
public class Scene implements Packet, ToClientPacket {
  public static final int PACKET_ID = 130;
  public static final boolean IS_COMPRESSED = true;
  public static final int NULLABLE_BIT_FIELD_SIZE = 1;
  public static final int FIXED_BLOCK_SIZE = 1;
  public static final int VARIABLE_FIELD_COUNT = 3;
  public static final int VARIABLE_BLOCK_START = 13;
  public static final int MAX_SIZE = 1677721600;

  @Nullable public Shape shape;
  @Nonnull public Node[] nodes = new Node[0];
  @Nullable public Map<String, Integer> scores;

  @Override
  public int getId() {
    return PACKET_ID;
  }

  @Override
  public NetworkChannel getChannel() {
    return NetworkChannel.Chunks;
  }

  public void serialize(ByteBuf buf) {
    write(new Out(buf));
  }

  public static Scene deserialize(ByteBuf buf, int offset) {
    return read(new In(buf, offset));
  }

  private Out write(Out out) {
    out.bits(shape != null, scores != null);
    return out.variables(
        shape == null ? null : ()
            -> shape.writeWithTypeId(out),
        () -> writeNodes(out), scores == null ? null : () -> writeScores(out));
  }

  private void writeNodes(Out out) {
    out.count(nodes.length, Out.NO_LIMIT);
    boolean[] has = new boolean[nodes.length];
    for (int i = 0; i < has.length; i++) {
      has[i] = nodes[i] != null;
    }
    out.bits(has);
    for (Node node : nodes) {
      if (node != null) {
        node.write(out);
      }
    }
  }

  private void writeScores(Out out) {
    out.count(scores.size(), Out.NO_LIMIT);
    scores.forEach((key, value) -> out.text(key, 0, Out.NO_LIMIT).number(value, 4));
  }

  private void readNodes(In in) {
    boolean[] has = in.bits(in.count(Out.NO_LIMIT));
    nodes = new Node[has.length];
    Arrays.setAll(nodes, i -> has[i] ? Node.read(in) : null);
  }

  private void readScores(In in) {
    scores = new HashMap<>();
    for (int left = in.count(Out.NO_LIMIT); left > 0; left--) {
      if (scores.put(in.text(0, Out.NO_LIMIT), in.i32()) != null) {
        throw new ProtocolException("a key comes twice");
      }
    }
  }

  private static Scene read(In in) {
    Scene it = new Scene();
    boolean[] has = in.bits(2);
    in.variables(
        has[0] ? ()
            -> it.shape = Shape.readWithTypeId(in)
               : null,
        () -> it.readNodes(in), has[1] ? () -> it.readScores(in) : null);
    return it;
  }
}
