package sample.protocol;

/** The numbers that name this protocol. */
public final class ProtocolSettings {
  public static final int PROTOCOL_CRC = 242242;
  public static final int PROTOCOL_VERSION = 3;
  public static final int PROTOCOL_BUILD_NUMBER = 9242;
  public static final int PACKET_COUNT = 3;
  public static final int STRUCT_COUNT = 0;
  public static final int ENUM_COUNT = 1;
  public static final int MAX_PACKET_SIZE = 1677721600;
}
