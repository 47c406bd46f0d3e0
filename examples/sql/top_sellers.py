"""Totals sales by product with Beam SQL.

    python top_sellers.py --output out/totals --runner=fresnel_beam.FresnelRunner

The query runs in Beam's Java SDK, so this needs `java` on the PATH. Beam fetches its expansion service from Maven
Central the first time, and that service also runs the Java steps. `--expansion_service` names one that is already
running, with `--alsoStartLoopbackWorker`.
"""

import argparse
from typing import NamedTuple

import apache_beam as beam
from apache_beam.coders.typecoders import registry
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.transforms.sql import SqlTransform


class Sale(NamedTuple):
    product: str
    cents: int


registry.register_coder(Sale, beam.coders.RowCoder)

SALES = [Sale("tea", 350), Sale("cake", 420), Sale("tea", 350), Sale("soup", 90), Sale("cake", 400)]
QUERY = """
    SELECT product, COUNT(*) AS sold, SUM(cents) AS cents
    FROM PCOLLECTION
    GROUP BY product
    HAVING SUM(cents) > 100"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", required=True, help="the prefix of the output files")
    parser.add_argument("--expansion_service", help="HOST:PORT")
    args, flags = parser.parse_known_args()
    with beam.Pipeline(options=PipelineOptions(flags)) as pipeline:
        _ = (
            pipeline
            | beam.Create(SALES).with_output_types(Sale)
            | SqlTransform(QUERY, expansion_service=args.expansion_service)
            | beam.Map(lambda row: f"{row.product}\t{row.sold}\t{row.cents}")
            | beam.io.WriteToText(args.output)
        )


if __name__ == "__main__":
    main()
