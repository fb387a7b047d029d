package io.netty.buffer;

/** Stands in for Netty's factory. */
public final class Unpooled {
  public static ByteBuf wrappedBuffer(byte[] bytes) {
    return new ByteBuf(bytes);
  }
}
