"""Counts words, on every core.

    python examples/python/wordcount.py --input LICENSE --output counts

Add `--job_endpoint HOST:PORT`, and absolute paths, to run it on a Fresnel service.
"""

import argparse
import re

import apache_beam as beam
from apache_beam.metrics.metric import Metrics, MetricsFilter
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.transforms import combiners
from fresnel_beam import FresnelRunner

WORDS = Metrics.counter("wordcount", "words")


def split(line: str) -> list[str]:
    words = re.findall("[a-z]+", line.lower())
    WORDS.inc(len(words))
    return words


def main() -> None:
    parser = argparse.ArgumentParser(description="Counts words.")
    parser.add_argument("--input", required=True, help="a text file, or a pattern")
    parser.add_argument("--output", required=True, help="how the names of the output files begin")
    args, beam_flags = parser.parse_known_args()

    with beam.Pipeline(FresnelRunner(), PipelineOptions(beam_flags)) as pipeline:
        (
            pipeline
            | beam.io.ReadFromText(args.input)
            | beam.FlatMap(split)
            | combiners.Count.PerElement()
            | beam.MapTuple(lambda word, count: f"{word}\t{count}")
            | beam.io.WriteToText(args.output)
        )

    counters = pipeline.result.metrics().query(MetricsFilter().with_name("words"))["counters"]
    print(f"Counted {sum(counter.committed for counter in counters)} words")


if __name__ == "__main__":
    main()
