import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.nio.NioDatagramChannel;
import io.netty.handler.codec.LengthFieldBasedFrameDecoder;
import io.netty.handler.codec.quic.QuicChannel;
import io.netty.handler.codec.quic.QuicCongestionControlAlgorithm;
import io.netty.handler.codec.quic.QuicServerCodecBuilder;
import io.netty.handler.codec.quic.QuicSslContext;
import io.netty.handler.codec.quic.QuicSslContextBuilder;
import io.netty.handler.codec.quic.QuicStreamChannel;
import io.netty.handler.codec.quic.QuicStreamType;
import io.netty.handler.ssl.ClientAuth;
import io.netty.handler.ssl.util.InsecureTrustManagerFactory;
import io.netty.util.Version;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.cert.CertificateException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/**
 * A server with the game's QUIC settings, which plays a script to its clients at once and ends. It
 * knows frames, but no packet.
 *
 * <p>Arguments: the protocol's version, how many streams a client may open, the script, a file for
 * the first client's frames, one for its certificate, and the number of clients. A line of the
 * script is "read" (one frame of stream 0), "send STREAM HEX" or "close CODE HEX".
 */
public final class NettyServer {
  private static final int IDLE_SECONDS = 60;
  private static final int CONNECTION_WINDOW = 512 << 10;
  private static final int STREAM_WINDOW = 128 << 10;
  private static final int MAX_FRAME_BYTES = 1 << 20;
  private static final int MAX_UNREAD_FRAMES = 500;
  private static final int MAX_CLIENTS = 64;
  private static final BlockingQueue<NettyServer> ARRIVALS = new ArrayBlockingQueue<>(MAX_CLIENTS);

  private final QuicChannel connection;
  private final BlockingQueue<byte[]> frames = new ArrayBlockingQueue<>(MAX_UNREAD_FRAMES);
  private final Map<Long, QuicStreamChannel> streams = new HashMap<>();

  private NettyServer(QuicStreamChannel firstStream) {
    connection = firstStream.parent();
    streams.put(firstStream.streamId(), firstStream);
  }

  /** Prints its port, and later what the handshake agreed on. */
  public static void main(String[] args) throws Exception {
    EventLoopGroup group = new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory());
    ExecutorService threads = Executors.newCachedThreadPool();
    try (OutputStream received = Files.newOutputStream(Path.of(args[3]))) {
      Channel socket = new Bootstrap()
          .group(group)
          .channel(NioDatagramChannel.class)
          .handler(codec(Integer.parseInt(args[0]), Integer.parseInt(args[1])))
          .bind("127.0.0.1", 0).sync().channel();
      System.out.println("Netty " + Version.identify().get("netty-common").artifactVersion()
          + " on Java " + Runtime.version());
      System.out.println("port " + ((InetSocketAddress) socket.localAddress()).getPort());
      List<String> script = Files.readAllLines(Path.of(args[2]));
      List<Callable<Void>> plays = new ArrayList<>();
      while (plays.size() < Integer.parseInt(args[5])) {
        NettyServer server = accept(Path.of(args[4]));
        OutputStream out = plays.isEmpty() ? received : OutputStream.nullOutputStream();
        plays.add(() -> server.play(script, out));
      }
      for (Future<Void> play : threads.invokeAll(plays)) {
        play.get();
      }
    } finally {
      threads.shutdownNow();
      group.shutdownGracefully(0, 1, TimeUnit.SECONDS);
    }
  }

  // The class is deprecated, but it is what makes the game's certificate.
  @SuppressWarnings("deprecation")
  private static QuicSslContext tls(int version) throws CertificateException {
    var own = new io.netty.handler.ssl.util.SelfSignedCertificate("localhost", "RSA", 2048);
    return QuicSslContextBuilder.forServer(own.key(), null, own.cert())
        .applicationProtocols("hytale/" + version, "hytale/" + (version - 1))
        .earlyData(false)
        .clientAuth(ClientAuth.REQUIRE)
        .trustManager(InsecureTrustManagerFactory.INSTANCE)
        .build();
  }

  private static ChannelHandler codec(int version, int clientStreams) throws CertificateException {
    return new QuicServerCodecBuilder()
        .sslContext(tls(version))
        .tokenHandler(null)
        .activeMigration(false)
        .maxIdleTimeout(IDLE_SECONDS, TimeUnit.SECONDS)
        .initialMaxData(CONNECTION_WINDOW)
        .initialMaxStreamDataBidirectionalLocal(STREAM_WINDOW)
        .initialMaxStreamDataBidirectionalRemote(STREAM_WINDOW)
        .initialMaxStreamsBidirectional(clientStreams)
        .initialMaxStreamsUnidirectional(0)
        .congestionControlAlgorithm(QuicCongestionControlAlgorithm.BBR)
        .discoverPmtu(true)
        .streamHandler(new ChannelInitializer<QuicStreamChannel>() {
          @Override
          protected void initChannel(QuicStreamChannel stream) {
            NettyServer server = new NettyServer(stream);
            stream.pipeline().addLast(framer(), server.new FrameQueuer());
            ARRIVALS.add(server);
          }
        })
        .build();
  }

  /** A frame is its body's length, a packet id, and the body. */
  private static ChannelHandler framer() {
    return new LengthFieldBasedFrameDecoder(
        ByteOrder.LITTLE_ENDIAN, MAX_FRAME_BYTES, 0, Integer.BYTES, Integer.BYTES, 0, true);
  }

  private final class FrameQueuer extends SimpleChannelInboundHandler<ByteBuf> {
    @Override
    protected void channelRead0(ChannelHandlerContext context, ByteBuf frame) {
      frames.add(ByteBufUtil.getBytes(frame));
    }
  }

  private static NettyServer accept(Path certificate) throws Exception {
    NettyServer server =
        Objects.requireNonNull(ARRIVALS.poll(IDLE_SECONDS, TimeUnit.SECONDS), "no client came");
    QuicChannel connection = server.connection;
    System.out.println("from " + ((InetSocketAddress) connection.remoteSocketAddress()).getPort());
    System.out.println("alpn " + connection.sslEngine().getApplicationProtocol());
    Files.write(
        certificate, connection.sslEngine().getSession().getPeerCertificates()[0].getEncoded());
    return server;
  }

  /** Opens streams until one has that id. */
  private QuicStreamChannel stream(long id) throws InterruptedException {
    while (!streams.containsKey(id)) {
      QuicStreamChannel opened =
          connection.createStream(QuicStreamType.UNIDIRECTIONAL, null).sync().getNow();
      streams.put(opened.streamId(), opened);
    }
    return streams.get(id);
  }

  private Void play(List<String> script, OutputStream received) throws Exception {
    for (String line : script) {
      String[] words = line.split(" ", -1);
      if (words[0].equals("read")) {
        received.write(
            Objects.requireNonNull(frames.poll(IDLE_SECONDS, TimeUnit.SECONDS), "no frame came"));
        continue;
      }
      int number = Integer.parseInt(words[1]);
      ByteBuf bytes = Unpooled.wrappedBuffer(HexFormat.of().parseHex(words[2]));
      if (words[0].equals("send")) {
        stream(number).writeAndFlush(bytes);
      } else {
        connection.close(true, number, bytes).sync();
      }
    }
    return null;
  }
}
