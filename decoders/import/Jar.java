import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;

/** Checks a jar and finds the protocol in it, by its class ProtocolSettings in any package. */
final class Jar {
  private static final String SETTINGS = "ProtocolSettings.class";
  private static final long MAX_BYTES = 4L << 30;
  private static final int MAX_CLASSES = 16384;
  private static final int FIRST_CLASS_VERSION = 44;

  private Jar() {}

  static Protocol open(Path path) {
    try (JarFile jar = openArchive(path)) {
      List<JarEntry> entries = Collections.list(jar.entries());
      verify(jar, entries);
      ClassLoader loader =
          new URLClassLoader(
              new URL[] {path.toUri().toURL()}, ClassLoader.getPlatformClassLoader());
      Class<?> settings = findSettings(jar, entries, loader);
      String folder = settings.getName().replaceAll("[^.]*$", "").replace('.', '/');
      List<Class<?>> classes = new ArrayList<>();
      for (JarEntry entry : entries) {
        String name = entry.getName();
        // The io folder is the transport, which needs libraries that the packets do not.
        if (name.startsWith(folder)
            && !name.startsWith(folder + "io/")
            && name.matches("[\\w/]+\\.class")) {
          classes.add(load(loader, name));
        }
        if (classes.size() > MAX_CLASSES) {
          throw new Fault("its protocol has more than " + MAX_CLASSES + " classes");
        }
      }
      return new Protocol(settings, classes, gameVersion(jar));
    } catch (IOException error) {
      throw damaged(error.getMessage());
    }
  }

  /** What to tell the operator when the JVM cannot load one of the jar's classes. */
  static String explain(LinkageError error) {
    if (error instanceof UnsupportedClassVersionError) {
      return "this Java cannot run it; give the server's own with --java: " + error.getMessage();
    }
    if (error instanceof NoClassDefFoundError && error.getMessage().matches("\\S+")) {
      return "it lacks the class "
          + error.getMessage().replace('/', '.')
          + ", which its protocol needs; give the whole HytaleServer.jar";
    }
    return "its protocol does not load: " + (error.getCause() != null ? error.getCause() : error);
  }

  private static Fault damaged(String detail) {
    return new Fault("the jar is damaged (" + detail + "); download it again");
  }

  private static JarFile openArchive(Path path) throws IOException {
    try (InputStream in = Files.newInputStream(path)) {
      if (in.read() != 'P' || in.read() != 'K') {
        throw new Fault("not a jar; give the server's HytaleServer.jar");
      }
    }
    return new JarFile(path.toFile(), false);
  }

  /** A class loader checks no checksum, and one wrong bit could be a wrong limit in the schema. */
  private static void verify(JarFile jar, List<JarEntry> entries) throws IOException {
    long room = MAX_BYTES;
    byte[] block = new byte[1 << 16];
    for (JarEntry entry : entries) {
      try (CheckedInputStream in = new CheckedInputStream(jar.getInputStream(entry), new CRC32())) {
        for (int n = 0; n >= 0; n = in.read(block)) {
          room -= n;
          if (room < 0) {
            throw new Fault("it unpacks to more than 4 GiB");
          }
        }
        if (in.getChecksum().getValue() != entry.getCrc()) {
          throw damaged("wrong checksum of " + entry.getName());
        }
      }
    }
  }

  private static Class<?> findSettings(JarFile jar, List<JarEntry> entries, ClassLoader loader)
      throws IOException {
    List<Class<?>> found = new ArrayList<>();
    String hint = "give the server's HytaleServer.jar";
    for (JarEntry entry : entries) {
      String name = entry.getName();
      if (name.matches("(\\w+/)*" + SETTINGS)) {
        checkVersion(jar, entry);
        Class<?> type = load(loader, name);
        if (Protocol.has(type, "PROTOCOL_CRC")) {
          found.add(type);
        } else if (Protocol.has(type, "PROTOCOL_HASH")) {
          hint = "it is from before February 2026, when Connect had no CRC";
        }
      } else if (name.endsWith("HytaleServer.jar")) {
        hint = "unpack it, and give " + name;
      }
    }
    if (found.isEmpty()) {
      throw new Fault("no game protocol found in it (no ProtocolSettings with a CRC); " + hint);
    }
    if (found.size() > 1) {
      throw new Fault("it holds more than one game protocol: " + found);
    }
    return found.get(0);
  }

  private static void checkVersion(JarFile jar, JarEntry entry) throws IOException {
    try (DataInputStream in = new DataInputStream(jar.getInputStream(entry))) {
      boolean isClass = in.readInt() == 0xCAFEBABE;
      int needed = (in.readInt() & 0xffff) - FIRST_CLASS_VERSION;
      int own = Runtime.version().feature();
      if (isClass && needed > own) {
        throw new Fault(
            String.format(
                "it needs Java %d, and Java %d is too old; give the server's own with --java PATH",
                needed, own));
      }
    }
  }

  private static Class<?> load(ClassLoader loader, String entry) {
    try {
      return Class.forName(entry.replaceAll("\\.class$", "").replace('/', '.'), false, loader);
    } catch (ClassNotFoundException error) {
      throw damaged("cannot read " + entry);
    }
  }

  private static String gameVersion(JarFile jar) throws IOException {
    String version =
        jar.getManifest() == null
            ? null
            : jar.getManifest().getMainAttributes().getValue("Implementation-Version");
    return version != null && version.matches("[\\w.+-]{1,40}") ? version : "unknown";
  }
}
