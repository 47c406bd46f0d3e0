"""A job with no --job_endpoint: what it sees, what it shows, and how many processes it gets."""

import logging
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import apache_beam as beam
import pytest
from apache_beam.metrics import Metrics, MetricsFilter
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.testing.util import assert_that, equal_to
from rig import call, descendants, eventually, failure, pipeline, script

from fresnel_beam import FresnelRunner, JobError
from fresnel_beam.options import STATE_CACHE_MB, with_defaults


def test_a_script_runs_in_its_own_surroundings_and_only_its_own_output_is_shown():
    Path("app").mkdir()
    Path("app/beside.py").write_text("NAME = 'beside the script'")
    Path("added").mkdir()
    Path("added/appended.py").write_text("NAME = 'appended to sys.path'")
    body = """
        import warnings
        sys.path.append("added")
        os.environ["SET_LATE"] = "é"

        class Point:
            x = 7

        class Unused:
            unpicklable = (number for number in [1])

        def look(point):
            import appended, beside
            assert isinstance(point, Point)
            print(point.x, beside.NAME, appended.NAME, os.environ["SET_LATE"], os.getcwd(), sys.executable, sep="\\n")
            print("on stderr", file=sys.stderr)
            logging.info("not shown")
            logging.warning("logged")
            warnings.warn_explicit("warned", UserWarning, "here", 1)

        with p:
            p | beam.Create([Point()]) | beam.Reshuffle() | beam.Map(look)
    """
    # The proxy does not listen, so a call that went there would fail.
    with socket.socket() as proxy:
        proxy.bind(("127.0.0.1", 0))
        proxied = os.environ | {"grpc_proxy": f"http://127.0.0.1:{proxy.getsockname()[1]}", "no_proxy": ""}
        run = subprocess.run(script(body, "app/main.py"), capture_output=True, text=True, env=proxied)
    shown = ["7", "beside the script", "appended to sys.path", "é", os.getcwd(), sys.executable]
    assert (run.returncode, run.stdout.splitlines()) == (0, shown), run.stderr
    assert sorted(run.stderr.splitlines()) == [
        "WARNING:fresnel_beam:logged",
        "here:1: UserWarning: warned",
        "on stderr",
    ]


def test_a_job_outlasts_the_timeout_and_its_metrics_outlast_its_service(scratch):
    def count(number):
        time.sleep(0.5)
        Metrics.counter("test", "total").inc(number)

    job = pipeline("--job_server_timeout=1")
    job | beam.Create([1, 2, 3]) | beam.Map(count)
    result = job.run()
    assert result.wait_until_finish(duration=1) in ("STARTING", "RUNNING")
    assert result.wait_until_finish() == result.state == result.cancel() == "DONE"

    assert not descendants(os.getpid()) and not list(scratch.iterdir())
    [total] = result.metrics().query(MetricsFilter().with_name("total"))["counters"]
    assert (total.committed, total.attempted) == (6, 6)


def test_no_printed_line_is_lost_and_logs_follow_the_submitters_level(capsys, caplog):
    def talk():
        logging.info("asked for")
        for number in range(50_000):
            print(f"{number:0100}")

    caplog.set_level(logging.INFO)
    call(talk)
    shown = capsys.readouterr()
    assert list(map(int, shown.out.split())) == list(range(50_000))
    assert shown.err == "asked for\n"


def test_a_failure_is_the_users_traceback_and_is_told_once(capsys, caplog):
    def parse_price():
        return int("1,5")

    error = failure(parse_price)
    assert "in parse_price" in error and "invalid literal for int() with base 10: '1,5'" in error and "Call" in error
    assert "runners/worker" not in error
    assert (capsys.readouterr().err, caplog.text) == ("", "")


def test_a_false_assertion_fails_the_job():
    with pytest.raises(JobError, match="Failed assert"), pipeline() as job:
        assert_that(job | beam.Create([1, 2]) | beam.CombineGlobally(sum), equal_to([4]))
    assert job.result.state == "FAILED"


@pytest.mark.parametrize("asked", [None, 1, 3])
def test_there_is_a_process_for_each_core_unless_a_number_is_given(asked):
    job = beam.Pipeline(FresnelRunner(), PipelineOptions([f"--sdk_worker_parallelism={asked}"] if asked else []))
    job | beam.Impulse() | beam.Map(lambda _: (Path("parent").write_text(str(os.getppid())), time.sleep(60)))
    result = job.run()
    service = eventually(lambda: Path("parent").exists() and Path("parent").read_text())
    count = len(subprocess.check_output(["pgrep", "-P", service]).split())
    assert result.cancel() == result.wait_until_finish() == "CANCELLED"
    # A cgroup may allow fewer cores than the machine has.
    assert count == asked if asked else min(2, os.cpu_count()) <= count <= os.cpu_count()
    assert not descendants(os.getpid())


@pytest.mark.parametrize(
    ("flags", "keywords", "expected"),
    [
        ([], {}, (0, STATE_CACHE_MB)),
        ([], {"job_endpoint": "elsewhere:1", "num_workers": 3}, (0, STATE_CACHE_MB)),
        (["--sdk_worker_parallelism", "1", "--max_cache_memory_usage_mb", "0"], {}, (1, 0)),
        ([], {"sdk_worker_parallelism": 1, "max_cache_memory_usage_mb": 0}, (1, 0)),
    ],
)
def test_an_option_set_to_beams_default_is_respected(flags, keywords, expected):
    given = beam.Pipeline(FresnelRunner(), PipelineOptions(flags, **keywords)).options
    options = with_defaults(given).get_all_options()
    assert (int(options["sdk_worker_parallelism"]), options["max_cache_memory_usage_mb"]) == expected


@pytest.mark.parametrize(("flags", "expected"), [([], 0), (["--max_cache_memory_usage_mb=7"], 7)])
def test_a_pipeline_with_state_has_a_cache_only_if_it_asks(flags, expected):
    options = with_defaults(PipelineOptions(flags), stateful=True).get_all_options()
    assert options["max_cache_memory_usage_mb"] == expected


def test_a_parallelism_that_is_no_number_is_refused():
    with pytest.raises(ValueError, match="expected a number of processes"):
        call(print, "--sdk_worker_parallelism=-1")


def test_a_binary_that_is_missing_or_does_not_start_is_reported(monkeypatch):
    monkeypatch.setenv("FRESNEL_BINARY", "broken")
    with pytest.raises(FileNotFoundError, match=r"FRESNEL_BINARY names .*broken"):
        call(print)

    Path("broken").write_text("#!/bin/sh\necho no memory >&2\nexit 3\n")
    Path("broken").chmod(0o755)
    with pytest.raises(RuntimeError, match=r"did not start\. It exited with status 3, after writing:\nno memory"):
        call(print)


def test_a_worker_reaches_its_job_without_importing_beam():
    modules = ", ".join(f"fresnel_beam.worker.{name}" for name in ("boot", "provision", "packages"))
    subprocess.run(
        [sys.executable, "-c", f"import sys, {modules}; assert 'apache_beam' not in sys.modules"], check=True
    )
