package io.ferberite;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectClass;

import io.ferberite.bridge.Handles;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;
import org.junit.platform.launcher.listeners.SummaryGeneratingListener;

/** Runs a JUnit class from a host's own tests jar. */
public final class Upstream {
  private Upstream() {}

  public static void assertPassesOnTheEngine(String className) throws ClassNotFoundException {
    long before = Handles.next();
    assertPasses(className);
    assertTrue(Handles.next() > before + 1, "the engine did not run");
  }

  public static void assertPasses(String className) throws ClassNotFoundException {
    assertNotNull(
        System.getProperty("test.build.data"),
        "without this, some of these tests delete all of /tmp");
    var request =
        LauncherDiscoveryRequestBuilder.request().selectors(selectClass(Class.forName(className)));
    SummaryGeneratingListener listener = new SummaryGeneratingListener();
    LauncherFactory.create().execute(request.build(), listener);
    var failures = listener.getSummary().getFailures();
    if (!failures.isEmpty()) {
      var first = failures.get(0);
      throw new AssertionError(first.getTestIdentifier().getDisplayName(), first.getException());
    }
    assertEquals(0, listener.getSummary().getTestsAbortedCount());
    assertTrue(listener.getSummary().getTestsSucceededCount() > 0);
  }
}
