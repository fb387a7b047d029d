package sample.protocol;

/** What every packet has. */
public interface Packet {
  int getId();

  NetworkChannel getChannel();
}
