package sample.protocol;

/** Marks a direction. */
public interface ToServerPacket extends Packet {}
