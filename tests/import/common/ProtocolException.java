package sample.protocol.io;

/** A value or a payload that the protocol does not allow. */
public class ProtocolException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public ProtocolException(String message) {
    super(message);
  }

  /** Returns the number if it is in the range. */
  public static int within(int number, int min, int max) {
    if (number < min || number > max) {
      throw new ProtocolException(number + " is not from " + min + " to " + max);
    }
    return number;
  }

  /** Returns the number unless it is NaN or infinite. */
  public static float finite(float number) {
    if (!Float.isFinite(number)) {
      throw new ProtocolException(number + " is not finite");
    }
    return number;
  }
}
