package sample.protocol.io;

import io.netty.buffer.ByteBuf;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.UUID;

/** Writes the wire encoding straight into either kind of buffer. */
public final class Out {
  public static final int NO_LIMIT = 4096000;

  private interface Sink {
    void put(int index, byte value);
  }

  private final Sink sink;
  private final int start;
  private int at;

  /** Appends to the buffer. */
  public Out(ByteBuf buf) {
    sink = (index, value) -> {
      if (index == buf.writerIndex()) {
        buf.writeByte(value);
      } else {
        buf.setByte(index, value);
      }
    };
    start = at = buf.writerIndex();
  }

  public Out(MemorySegment mem, int offset) {
    sink = (index, value) -> mem.set(ValueLayout.JAVA_BYTE, index, value);
    start = at = offset;
  }

  public int size() {
    return at - start;
  }

  /** Little-endian. */
  public Out number(long value, int bytes) {
    for (int i = 0; i < bytes; i++) {
      sink.put(at++, (byte) (value >> 8 * i));
    }
    return this;
  }

  public Out f32(float value) {
    return number(Float.floatToRawIntBits(value), 4);
  }

  /** Null bits or packed booleans, in as many bytes as they need. */
  public Out bits(boolean... bits) {
    for (int first = 0; first < bits.length; first += 8) {
      int packed = 0;
      for (int i = first; i < Math.min(first + 8, bits.length); i++) {
        packed |= bits[i] ? 1 << i % 8 : 0;
      }
      number(packed, 1);
    }
    return this;
  }

  public Out uuid(UUID value) {
    number(Long.reverseBytes(value.getMostSignificantBits()), 8);
    return number(Long.reverseBytes(value.getLeastSignificantBits()), 8);
  }

  /** A varint. */
  public Out count(int count, int max) {
    for (ProtocolException.within(count, 0, max); count > 127; count >>= 7) {
      number(count | 128, 1);
    }
    return number(count, 1);
  }

  /** With no count before them. */
  public Out raw(byte[] bytes) {
    for (byte each : bytes) {
      sink.put(at++, each);
    }
    return this;
  }

  public Out bytes(byte[] bytes, int max) {
    return count(bytes.length, max).raw(bytes);
  }

  /** UTF-8. The limits count bytes. */
  public Out text(String text, int min, int max) {
    byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
    ProtocolException.within(bytes.length, min, max);
    return bytes(bytes, max);
  }

  public Out ascii(String text, int max) {
    return bytes(text.getBytes(StandardCharsets.US_ASCII), max);
  }

  /** Padded with NUL. */
  public Out fixedAscii(String text, int size) {
    ProtocolException.within(text.length(), 0, size);
    return raw(Arrays.copyOf(text.getBytes(StandardCharsets.US_ASCII), size));
  }

  /** The offset table and two or more variable fields, with null for an absent one. */
  public Out variables(Runnable... fields) {
    int table = at;
    int base = raw(new byte[4 * fields.length]).at;
    for (int i = 0; i < fields.length; i++) {
      int end = at;
      at = table + 4 * i;
      number(fields[i] == null ? -1 : end - base, 4);
      at = end;
      if (fields[i] != null) {
        fields[i].run();
      }
    }
    return this;
  }
}
