package sample.protocol;

import sample.protocol.io.ProtocolException;

/** The stream that a packet takes. */
public enum NetworkChannel {
  Default(0),
  Chunks(1),
  WorldMap(2),
  Voice(3);

  private final int value;

  NetworkChannel(int value) {
    this.value = value;
  }

  public int getValue() {
    return value;
  }

  /** Refuses a number that no constant has. */
  public static NetworkChannel fromValue(int value) {
    for (NetworkChannel each : values()) {
      if (each.value == value) {
        return each;
      }
    }
    throw new ProtocolException("no such constant: " + value);
  }
}
