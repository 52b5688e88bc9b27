package io.ferberite;

import io.ferberite.bridge.NativeLibrary;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.concurrent.Callable;

/**
 * Runs code with a second copy of the product's classes, on a platform that it has no library for.
 */
public final class Unsupported {
  private Unsupported() {}

  /** Prefers its own copy of the product's classes. */
  public static URLClassLoader secondCopy() {
    URL jar = NativeLibrary.class.getProtectionDomain().getCodeSource().getLocation();
    return new URLClassLoader(new URL[] {jar}, Thread.currentThread().getContextClassLoader()) {
      @Override
      protected synchronized Class<?> loadClass(String name, boolean resolve)
          throws ClassNotFoundException {
        if (findResource(name.replace('.', '/') + ".class") == null) {
          return super.loadClass(name, resolve);
        }
        Class<?> loaded = findLoadedClass(name);
        return loaded == null ? findClass(name) : loaded;
      }
    };
  }

  public static <T> T onUnsupportedPlatform(Callable<T> code) throws Exception {
    ClassLoader original = Thread.currentThread().getContextClassLoader();
    String architecture = System.getProperty("os.arch");
    try (URLClassLoader copy = secondCopy()) {
      try {
        System.setProperty("os.arch", "sparc");
        Class.forName(NativeLibrary.class.getName(), true, copy);
      } finally {
        System.setProperty("os.arch", architecture);
      }
      Thread.currentThread().setContextClassLoader(copy);
      return code.call();
    } finally {
      Thread.currentThread().setContextClassLoader(original);
    }
  }
}
