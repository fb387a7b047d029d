import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * The part of "hygate schema import" that runs on the JVM: {@code Importer JAR REPORT}.
 *
 * <p>The report is one JSON object, which draft.h describes. It is only a draft: hygate's own codec
 * must then agree with the samples in it, at least 19 for each packet and struct.
 *
 * <p>The protocol is found by its class ProtocolSettings, in any package. Reflection gives the
 * names, types and block sizes. Changing one field at a time gives its place and null bit, and
 * values that the serializer refuses give its limits. A limit that only the decoder checks is not
 * learnt: builds 20, 92 and 100 have one, of 64, on arrays inside maps.
 */
final class Importer {
  private static final List<String> CHANNELS = List.of("Default", "Chunks", "WorldMap", "Voice");

  private final Protocol protocol;
  private final Layouts layouts;
  private final Samples samples;
  private final Map<String, String> faults = new TreeMap<>();
  private final List<String> notes = new ArrayList<>();

  private Importer(Protocol protocol) {
    Game game = new Game();
    this.protocol = protocol;
    this.layouts = new Layouts(protocol, game);
    this.samples = new Samples(protocol, game, layouts, notes);
  }

  public static void main(String[] args) throws IOException {
    Object report;
    try {
      report = new Importer(Jar.open(Path.of(args[0]))).report();
    } catch (Fault fault) {
      report = Map.of("error", fault.getMessage());
    } catch (LinkageError error) {
      report = Map.of("error", Jar.explain(error));
    }
    Files.writeString(Path.of(args[1]), Json.text(report));
    System.exit(0); // The game's classes may have started threads.
  }

  private Map<String, Object> report() {
    Map<String, Object> structs = new TreeMap<>();
    List<Map<String, Object>> packets = new ArrayList<>();
    for (Class<?> type : protocol.structs) {
      Map<String, Object> entry = new LinkedHashMap<>();
      if (Protocol.isPacket(type)) {
        describePacket(type, entry);
        packets.add(entry);
      } else {
        structs.put(protocol.name(type), entry);
      }
      entry.put("max_size", Protocol.constant(type, "MAX_SIZE"));
      attempt(type, () -> layouts.of(type).describe(entry));
      attempt(type, () -> samples.make(type));
    }
    packets.sort(Comparator.comparing(packet -> (Integer) packet.get("id")));
    if (Protocol.has(protocol.settings, "PACKET_COUNT")
        && !Protocol.constant(protocol.settings, "PACKET_COUNT").equals(packets.size())) {
      notes.add(
          String.format(
              "the game counts %s packets, but the jar has classes for %d",
              Protocol.constant(protocol.settings, "PACKET_COUNT"), packets.size()));
    }

    Map<String, Object> layout = new LinkedHashMap<>();
    layout.put("version", Protocol.constant(protocol.settings, "PROTOCOL_VERSION"));
    layout.put("build", Protocol.constant(protocol.settings, "PROTOCOL_BUILD_NUMBER"));
    layout.put("crc", Protocol.constant(protocol.settings, "PROTOCOL_CRC"));
    layout.put("game", protocol.gameVersion);
    layout.put("enum_sizes", layouts.wideEnums());
    layout.put("enums", enums());
    layout.put("unions", unions());
    layout.put("structs", structs);
    layout.put("packets", packets);
    return Map.of("layout", layout, "faults", faults, "notes", notes, "samples", samples.all);
  }

  private void attempt(Class<?> type, Runnable job) {
    try {
      job.run();
    } catch (Fault fault) {
      faults.putIfAbsent(protocol.name(type), fault.getMessage());
    } catch (RuntimeException surprise) {
      faults.putIfAbsent(protocol.name(type), protocol.name(type) + ": " + surprise);
    }
  }

  private void describePacket(Class<?> type, Map<String, Object> entry) {
    String name = protocol.name(type);
    String folder = type.getPackageName().replaceAll(".*\\.|_$", "");
    boolean toServer = Protocol.isMarked(type, "ToServerPacket");
    boolean toClient = Protocol.isMarked(type, "ToClientPacket");
    entry.put("id", Protocol.constant(type, "PACKET_ID"));
    entry.put("name", name);
    entry.put("category", folder);
    entry.put("direction", toServer == toClient ? "both" : toServer ? "to_server" : "to_client");
    entry.put("channel", channel(type));
    entry.put("compressed", Protocol.constant(type, "IS_COMPRESSED"));
  }

  /** The first builds have one stream, and no channels. */
  private String channel(Class<?> type) {
    if (Protocol.method(type, "getChannel") == null) {
      return CHANNELS.get(0);
    }
    String channel = Protocol.call(Protocol.create(type), "getChannel").toString();
    if (CHANNELS.contains(channel)) {
      return channel;
    }
    notes.add(
        protocol.name(type)
            + " uses the unknown channel "
            + channel
            + "; it is relayed on its own stream, but rules and plugins send it on Default");
    return CHANNELS.get(0);
  }

  private Map<String, Object> enums() {
    Map<String, Object> enums = new TreeMap<>();
    for (Class<?> type : protocol.enums) {
      Map<String, Object> values = new LinkedHashMap<>();
      for (Object value : type.getEnumConstants()) {
        values.put(((Enum<?>) value).name(), Protocol.call(value, "getValue"));
      }
      enums.put(protocol.name(type), values);
    }
    return enums;
  }

  private Map<String, Object> unions() {
    Map<String, Object> unions = new TreeMap<>();
    for (Class<?> type : protocol.unions) {
      Map<Integer, Object> members = new TreeMap<>();
      attempt(
          type,
          () -> protocol.members(type).forEach((id, it) -> members.put(id, protocol.name(it))));
      unions.put(protocol.name(type), members);
    }
    return unions;
  }
}
