package example;

import static org.apache.beam.sdk.values.TypeDescriptors.strings;

import java.util.Arrays;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.PipelineResult;
import org.apache.beam.sdk.io.TextIO;
import org.apache.beam.sdk.options.Description;
import org.apache.beam.sdk.options.PipelineOptions;
import org.apache.beam.sdk.options.PipelineOptionsFactory;
import org.apache.beam.sdk.options.Validation.Required;
import org.apache.beam.sdk.transforms.Count;
import org.apache.beam.sdk.transforms.Filter;
import org.apache.beam.sdk.transforms.FlatMapElements;
import org.apache.beam.sdk.transforms.MapElements;

/**
 * Counts the words in text files. It is an ordinary Beam pipeline, and only its flags name Fresnel.
 * With {@code fresnel serve} running:
 *
 * <pre>
 * mvn compile exec:java -Dexec.args="--input=../../LICENSE --output=/tmp/counts \
 *     --runner=PortableRunner --jobEndpoint=localhost:8099 --defaultEnvironmentType=LOOPBACK"
 * </pre>
 */
public final class WordCount {
  /** The pipeline's own flags. */
  public interface Options extends PipelineOptions {
    @Description("The files to read, as a glob.")
    @Required
    String getInput();

    void setInput(String input);

    @Description("The prefix of the files to write.")
    @Required
    String getOutput();

    void setOutput(String output);
  }

  private WordCount() {}

  public static void main(String[] args) {
    Options options = PipelineOptionsFactory.fromArgs(args).withValidation().as(Options.class);
    Pipeline pipeline = Pipeline.create(options);
    pipeline
        .apply(TextIO.read().from(options.getInput()))
        .apply(
            "Split",
            FlatMapElements.into(strings()).via(line -> Arrays.asList(line.split("\\P{L}+"))))
        .apply(Filter.by(word -> !word.isEmpty()))
        .apply(Count.perElement())
        .apply(
            "Format",
            MapElements.into(strings()).via(count -> count.getKey() + ": " + count.getValue()))
        .apply(TextIO.write().to(options.getOutput()));

    PipelineResult.State state = pipeline.run().waitUntilFinish();
    if (state != PipelineResult.State.DONE) {
      throw new IllegalStateException("the job ended as " + state);
    }
  }
}
