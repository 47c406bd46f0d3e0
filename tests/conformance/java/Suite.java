import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.net.URISyntaxException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.beam.sdk.PipelineTest;
import org.apache.beam.sdk.metrics.MetricsEnvironment;
import org.apache.beam.sdk.testing.ValidatesRunner;
import org.junit.experimental.categories.Categories.CategoryFilter;
import org.junit.runner.Description;
import org.junit.runner.JUnitCore;
import org.junit.runner.Request;
import org.junit.runner.Result;

/**
 * Runs the ValidatesRunner tests of Beam's test jar in one JVM. Beam's client sleeps for three
 * seconds between polls, so many run at once.
 *
 * <p>Arguments: the results file, the exclusions file, a pattern for names, and the seconds that a
 * test may take. Stack traces go to standard error.
 */
public final class Suite {
  private static final int THREADS = 12;

  /** The tests of these classes share static state, so they take turns. */
  private static final Set<String> SERIAL = Set.of("ParDoLifecycleTest");

  /** JUnit describes a class that it cannot run as one test of this name, with no category. */
  private static final String BROKEN = "initializationError";

  private record Outcome(String status, String detail) {}

  private record Case(Class<?> owner, Description description) {
    String ownerName() {
      return owner.getName().substring(owner.getPackageName().length() + 1).replace('$', '.');
    }

    String name() {
      return ownerName() + "." + description.getMethodName();
    }

    /** Cases in one lane run one after another. */
    String lane() {
      return SERIAL.contains(ownerName()) ? "" : name();
    }
  }

  private Suite() {}

  public static void main(String[] args) throws Exception {
    // An SDK harness takes over the standard streams while it runs.
    PrintStream out = System.out;
    PrintStream err = System.err;
    Map<String, String> excluded = exclusions(Path.of(args[1]));
    Pattern wanted = Pattern.compile(args[2]);
    long seconds = Long.parseLong(args[3]);
    // With this, a test also fails when one of its assertions never ran.
    MetricsEnvironment.setMetricsSupported(true);

    List<Case> cases = discover();
    Map<String, Outcome> outcomes = new ConcurrentSkipListMap<>();
    excluded.keySet().stream()
        .filter(name -> cases.stream().noneMatch(test -> test.name().equals(name)))
        .forEach(name -> outcomes.put(name, new Outcome("failed", "excluded, but not a test")));

    ExecutorService pool = Executors.newFixedThreadPool(THREADS);
    Map<String, List<Case>> lanes =
        cases.stream()
            .filter(test -> wanted.matcher(test.name()).find())
            .collect(Collectors.groupingBy(Case::lane, TreeMap::new, Collectors.toList()));
    for (List<Case> lane : lanes.values()) {
      pool.execute(
          () -> {
            for (Case test : lane) {
              String cause = excluded.get(test.name());
              Outcome outcome =
                  cause == null ? run(test, seconds, err) : new Outcome("skipped", cause);
              outcomes.put(test.name(), outcome);
              err.println("== " + outcome.status() + " " + test.name());
            }
          });
    }
    pool.shutdown();
    pool.awaitTermination(1, TimeUnit.DAYS);

    List<String> lines = new ArrayList<>();
    outcomes.forEach((name, end) -> lines.add(end.status() + "\t" + name + "\t" + end.detail()));
    Files.write(Path.of(args[0]), lines);
    out.flush();
    // Tests that timed out have left threads behind.
    Runtime.getRuntime().halt(0);
  }

  /** Each name with its cause, which is the comment that opens its paragraph. */
  private static Map<String, String> exclusions(Path file) throws IOException {
    Map<String, String> causes = new TreeMap<>();
    String cause = "";
    for (String line : Files.readAllLines(file)) {
      if (line.isBlank()) {
        cause = "";
      } else if (line.startsWith("#")) {
        cause += line.substring(1);
      } else if (cause.isEmpty()) {
        throw new IOException(file + " gives no cause for " + line);
      } else {
        causes.put(line, cause.strip());
      }
    }
    return causes;
  }

  private static List<Case> discover()
      throws IOException, URISyntaxException, ClassNotFoundException {
    Path path =
        Path.of(PipelineTest.class.getProtectionDomain().getCodeSource().getLocation().toURI());
    CategoryFilter category = CategoryFilter.include(ValidatesRunner.class);
    List<Case> cases = new ArrayList<>();
    try (JarFile jar = new JarFile(path.toFile())) {
      for (JarEntry entry : jar.stream().toList()) {
        if (entry.getName().endsWith(".class") && namesCategory(jar, entry)) {
          String name = entry.getName().replaceFirst("\\.class$", "").replace('/', '.');
          Class<?> owner = Class.forName(name, false, Suite.class.getClassLoader());
          leaves(Request.aClass(owner).getRunner().getDescription())
              .filter(test -> test.getTestClass() == owner)
              .filter(test -> category.shouldRun(test) || BROKEN.equals(test.getMethodName()))
              .forEach(test -> cases.add(new Case(owner, test)));
        }
      }
    }
    cases.sort(Comparator.comparing(Case::name));
    return cases;
  }

  /** Reads class files, since loading the jar's other tests would need all their libraries. */
  private static boolean namesCategory(JarFile jar, JarEntry entry) throws IOException {
    try (InputStream bytes = jar.getInputStream(entry)) {
      String text = new String(bytes.readAllBytes(), StandardCharsets.ISO_8859_1);
      return text.contains("/ValidatesRunner;");
    }
  }

  private static Stream<Description> leaves(Description node) {
    return node.isTest() ? Stream.of(node) : node.getChildren().stream().flatMap(Suite::leaves);
  }

  private static Outcome run(Case test, long seconds, PrintStream log) {
    Request request = Request.aClass(test.owner()).filterWith(test.description());
    FutureTask<Result> task = new FutureTask<>(() -> new JUnitCore().run(request));
    new Thread(task, test.name()).start();
    Throwable failure;
    try {
      Result result = task.get(seconds, TimeUnit.SECONDS);
      if (result.wasSuccessful()) {
        boolean ran = result.getRunCount() > result.getAssumptionFailureCount();
        return ran ? new Outcome("passed", "") : new Outcome("skipped", "Beam skips it.");
      }
      failure = result.getFailures().get(0).getException();
    } catch (TimeoutException e) {
      task.cancel(true);
      failure = new TimeoutException("not finished after " + seconds + " s");
    } catch (ExecutionException | InterruptedException e) {
      failure = e;
    }
    synchronized (log) {
      log.println("== trace of " + test.name());
      failure.printStackTrace(log);
    }
    String summary = failure.toString().replaceAll("\\s+", " ");
    return new Outcome("failed", summary.substring(0, Math.min(summary.length(), 500)));
  }
}
