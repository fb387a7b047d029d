import java.math.BigDecimal;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;

/** The game's serializer or decoder threw. */
final class Refusal extends Exception {
  private static final long serialVersionUID = 1;
  private static final Pattern NUMBER = Pattern.compile("-?\\b\\d{1,19}(\\.\\d+)?(E-?\\d{1,3})?");

  /** The game checked something and said no, as against a null pointer or our buffer's end. */
  final boolean deliberate;

  /** The same for two refusals by one check: the words without numbers, and the lines of code. */
  final String check;

  Refusal(Throwable cause) {
    super(cause.getMessage() != null ? cause.getMessage() : cause.toString(), null, false, false);
    deliberate = !cause.getClass().getName().startsWith("java.");
    check =
        NUMBER.matcher(getMessage()).replaceAll("#")
            + Arrays.stream(cause.getStackTrace())
                .takeWhile(frame -> !frame.getClassName().contains(".reflect."))
                .toList();
  }

  /** Hints only: whatever is taken from a message is then tried. */
  List<BigDecimal> numbers() {
    return NUMBER.matcher(getMessage()).results().map(it -> new BigDecimal(it.group())).toList();
  }
}
