package sample.protocol.io;

import io.netty.buffer.ByteBuf;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.UUID;
import java.util.function.IntUnaryOperator;

/** Reads what Out writes. Variable fields must be in order and without gaps. */
public final class In {
  private final IntUnaryOperator source;
  private final long end;
  private int at;

  public In(ByteBuf buf, int offset) {
    this(buf::getByte, buf.writerIndex(), offset);
  }

  public In(MemorySegment mem, int offset) {
    this(index -> mem.get(ValueLayout.JAVA_BYTE, index), mem.byteSize(), offset);
  }

  private In(IntUnaryOperator source, long end, int at) {
    this.source = source;
    this.end = end;
    this.at = at;
  }

  private void need(int bytes) {
    if (bytes > end - at) {
      throw new ProtocolException("cut short");
    }
  }

  /** Little-endian, and not sign-extended. */
  public long number(int bytes) {
    need(bytes);
    long value = 0;
    for (int i = 0; i < bytes; i++) {
      value |= (source.applyAsInt(at++) & 255L) << 8 * i;
    }
    return value;
  }

  public int i32() {
    return (int) number(4);
  }

  public float f32() {
    return Float.intBitsToFloat(i32());
  }

  /** Null bits or packed booleans. */
  public boolean[] bits(int count) {
    byte[] bytes = raw((count + 7) / 8);
    boolean[] bits = new boolean[count];
    for (int i = 0; i < count; i++) {
      bits[i] = (bytes[i / 8] >> i % 8 & 1) != 0;
    }
    return bits;
  }

  public UUID uuid() {
    return new UUID(Long.reverseBytes(number(8)), Long.reverseBytes(number(8)));
  }

  /** A varint. */
  public int count(int max) {
    int count = 0;
    for (int shift = 0; shift < 35; shift += 7) {
      int part = (int) number(1);
      count |= (part & 127) << shift;
      if (part < 128) {
        return ProtocolException.within(count, 0, max);
      }
    }
    throw new ProtocolException("a varint that does not end");
  }

  /** With no count before them. */
  public byte[] raw(int count) {
    need(count);
    byte[] bytes = new byte[count];
    for (int i = 0; i < count; i++) {
      bytes[i] = (byte) source.applyAsInt(at++);
    }
    return bytes;
  }

  public String text(int min, int max) {
    return new String(raw(ProtocolException.within(count(max), min, max)), StandardCharsets.UTF_8);
  }

  public String ascii(int max) {
    return new String(raw(count(max)), StandardCharsets.US_ASCII);
  }

  public String fixedAscii(int size) {
    return new String(raw(size), StandardCharsets.US_ASCII).split("\0", 2)[0];
  }

  /** The offset table and two or more variable fields, with null for an absent one. */
  public void variables(Runnable... fields) {
    int[] offsets = new int[fields.length];
    Arrays.setAll(offsets, i -> i32());
    int base = at;
    for (int i = 0; i < fields.length; i++) {
      if (offsets[i] != (fields[i] == null ? -1 : at - base)) {
        throw new ProtocolException("a field is out of place");
      }
      if (fields[i] != null) {
        fields[i].run();
      }
    }
  }
}
