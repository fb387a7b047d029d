package io.netty.buffer;

/** Stands in for Netty's buffer. It never grows. */
public final class ByteBuf {
  private final byte[] bytes;
  private int written;

  ByteBuf(byte[] bytes) {
    this.bytes = bytes;
    written = bytes.length;
  }

  public ByteBuf clear() {
    written = 0;
    return this;
  }

  public int writerIndex() {
    return written;
  }

  public byte getByte(int index) {
    return bytes[index];
  }

  public ByteBuf setByte(int index, int value) {
    bytes[index] = (byte) value;
    return this;
  }

  /** Throws IndexOutOfBoundsException when the buffer is full. */
  public ByteBuf writeByte(int value) {
    setByte(written, value);
    written++;
    return this;
  }
}
