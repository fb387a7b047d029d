package sample.protocol;

/** Marks a direction. */
public interface ToClientPacket extends Packet {}
