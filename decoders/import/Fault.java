/** Why a jar, or one type in it, cannot be imported. The message is for the operator. */
final class Fault extends RuntimeException {
  private static final long serialVersionUID = 1;

  Fault(String message) {
    super(message, null, false, false);
  }
}
