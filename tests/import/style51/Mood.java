package sample.protocol;

import sample.protocol.io.ProtocolException;

/** An enum of one byte. */
public enum Mood {
  Calm(0),
  Angry(1),
  Asleep(2);

  private final int value;

  Mood(int value) {
    this.value = value;
  }

  public int getValue() {
    return value;
  }

  /** Refuses a number that no constant has. */
  public static Mood fromValue(int value) {
    for (Mood each : values()) {
      if (each.value == value) {
        return each;
      }
    }
    throw new ProtocolException("no such constant: " + value);
  }
}
