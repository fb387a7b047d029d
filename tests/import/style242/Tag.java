package sample.protocol;

/** A helper beside the packets, which only looks like an enum of the protocol. */
public enum Tag {
  Bold;

  public String getValue() {
    return "b";
  }
}
