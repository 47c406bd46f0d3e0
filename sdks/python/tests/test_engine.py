"""What the engine does for an SDK that Beam's own suites do not look at."""

import os
import time
from pathlib import Path

import apache_beam as beam
import pytest
from apache_beam.io.restriction_trackers import OffsetRange, OffsetRestrictionTracker
from apache_beam.metrics import Metrics, MetricsFilter
from apache_beam.testing.util import assert_that, equal_to
from apache_beam.transforms import userstate
from apache_beam.transforms.periodicsequence import PeriodicImpulse
from rig import pipeline

from fresnel_beam import JobError

TWO = "--sdk_worker_parallelism=2"


def dawdle_while_alone():
    """Makes a bundle slow until a second process has joined in, which only dividing it can bring about."""

    def dawdle():
        Path(f"process-{os.getpid()}").touch()
        if len(list(Path().glob("process-*"))) < 2:
            time.sleep(0.2)

    return dawdle


def test_a_slow_bundle_gives_elements_to_an_idle_process():
    dawdle = dawdle_while_alone()
    with pipeline(TWO) as job:
        assert_that(job | beam.Create(range(200)) | beam.Map(lambda n: dawdle() or n), equal_to(range(200)))
    assert len(list(Path().glob("process-*"))) == 2


def test_a_restriction_that_was_divided_stays_divided_when_its_bundle_is_retried():
    dawdle = dawdle_while_alone()

    class Count(beam.DoFn, beam.RestrictionProvider):
        def initial_restriction(self, count):
            return OffsetRange(0, count)

        def create_tracker(self, restriction):
            return OffsetRestrictionTracker(restriction)

        def restriction_size(self, _, restriction):
            return restriction.size()

        def process(self, _, tracker=beam.DoFn.RestrictionParam()):
            start = position = tracker.current_restriction().start
            while tracker.try_claim(position):
                dawdle()
                yield position
                position += 1
            if start == 0 and not Path("failed").exists():
                Path("failed").write_text(str(position))
                raise ValueError("once")

    with pipeline(TWO) as job:
        assert_that(job | beam.Create([200]) | beam.ParDo(Count()), equal_to(range(200)))
    assert int(Path("failed").read_text()) < 200


def test_state_on_unbounded_input_outlives_bundles_but_not_failed_ones():
    class Number(beam.DoFn):
        SEEN = userstate.CombiningValueStateSpec("seen", sum)

        def process(self, _, seen=beam.DoFn.StateParam(SEEN)):
            seen.add(1)
            yield seen.read()

    class FailOnce(beam.DoFn):
        def process(self, number):
            if number == 3 and not Path("failed").exists():
                Path("failed").touch()
                raise ValueError("once")
            yield number

    with pipeline() as job:
        start = time.time() + 3
        ticks = job | PeriodicImpulse(start, start + 2, 0.5) | beam.Map(lambda _: ("key", 0))
        assert_that(ticks | beam.ParDo(Number()) | beam.ParDo(FailOnce()), equal_to([1, 2, 3, 4]))
    assert Path("failed").exists()


def test_what_a_failed_bundle_had_counted_is_attempted_but_not_committed():
    def count_and_fail_once(_):
        Metrics.counter("test", "calls").inc()
        if not Path("failed").exists():
            Path("failed").touch()
            # A running bundle is asked for its metrics every second.
            time.sleep(4)
            raise ValueError("once")

    with pipeline() as job:
        job | beam.Impulse() | beam.Map(count_and_fail_once)
    [calls] = job.result.metrics().query(MetricsFilter().with_name("calls"))["counters"]
    assert (calls.attempted, calls.committed) == (2, 1)


def run_graph_of(mebibytes):
    class Heavy(beam.PTransform):
        def annotations(self):
            return {"ballast": bytes(mebibytes << 20)}

        def expand(self, impulse):
            return impulse | beam.Map(lambda _: Path("ran").touch())

    with pipeline() as job:
        job | beam.Impulse() | Heavy()


def test_a_graph_just_under_the_limit_runs():
    run_graph_of(255)
    assert Path("ran").exists()


def test_a_graph_over_the_limit_is_refused():
    with pytest.raises(JobError, match=f"limit is: {256 << 20} bytes"):
        run_graph_of(257)
