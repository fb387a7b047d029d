package sample.protocol;

import sample.protocol.io.ProtocolException;

/** An enum of four bytes, though its numbers would fit in one. */
public enum Layer {
  Ground(0),
  Sky(1),
  Space(5);

  private final int value;

  Layer(int value) {
    this.value = value;
  }

  public int getValue() {
    return value;
  }

  /** Refuses a number that no constant has. */
  public static Layer fromValue(int value) {
    for (Layer each : values()) {
      if (each.value == value) {
        return each;
      }
    }
    throw new ProtocolException("no such constant: " + value);
  }
}
