import java.util.Map;
import org.apache.beam.sdk.expansion.ExternalTransformRegistrar;
import org.apache.beam.sdk.extensions.sql.SqlTransform;
import org.apache.beam.sdk.transforms.ExternalTransformBuilder;
import org.apache.beam.sdk.transforms.PTransform;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.PInput;
import org.apache.beam.sdk.values.Row;

/**
 * Offers Beam SQL under the URN that Python asks for. Beam's own registrar ships only inside its bundled SQL expansion
 * service, which the test does without.
 */
public class SqlRegistrar implements ExternalTransformRegistrar {
  /** The fields of Python's payload. The example sets only the query. */
  public static class Settings {
    private String query;

    public void setQuery(String query) {
      this.query = query;
    }

    public void setDialect(String dialect) {}

    public void setDdl(String ddl) {}
  }

  public static class Builder implements ExternalTransformBuilder<Settings, PInput, PCollection<Row>> {
    @Override
    public PTransform<PInput, PCollection<Row>> buildExternal(Settings settings) {
      return SqlTransform.query(settings.query);
    }
  }

  @Override
  public Map<String, ExternalTransformBuilder<?, ?, ?>> knownBuilderInstances() {
    return Map.of("beam:external:java:sql:v1", new Builder());
  }
}
