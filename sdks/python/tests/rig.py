"""What the tests share."""

import json
import os
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

import apache_beam as beam
import pytest
from apache_beam.options.pipeline_options import PipelineOptions

from fresnel_beam import FresnelRunner, JobError

SOURCE = Path(__file__).parents[1] / "src"
ROOT = Path(__file__).parents[3]


@dataclass
class SharedService:
    process: subprocess.Popen
    endpoint: str
    worker_script: Path

    @property
    def flag(self):
        return f"--job_endpoint={self.endpoint}"

    def ask(self, *command):
        command = [os.environ["FRESNEL_BINARY"], *command, "--json", f"--endpoint={self.endpoint}"]
        return json.loads(subprocess.check_output(command))


def pipeline(*flags, runner=None):
    """It has one worker process unless the flags say otherwise, since each takes a second to import Beam."""
    return beam.Pipeline(runner or FresnelRunner(), PipelineOptions(["--sdk_worker_parallelism=1", *flags]))


def call(function, *flags, runner=None):
    """Runs a job that calls `function` once."""
    with pipeline(*flags, runner=runner) as job:
        job | beam.Impulse() | "Call" >> beam.Map(lambda _: function())
    return job.result


def failure(function, *flags, runner=None):
    """Why a job that calls `function` fails."""
    with pytest.raises(JobError) as raised:
        call(function, *flags, runner=runner)
    return str(raised.value)


def script(body, path="main.py"):
    """Writes a program whose `p` is a pipeline with the command line's options. Returns the command that runs it."""
    header = """
        import logging, os, sys, time
        logging.disable()  # Beam warns of optional packages as it is imported.
        import apache_beam as beam
        logging.disable(logging.NOTSET)
        from apache_beam.options.pipeline_options import PipelineOptions
        p = beam.Pipeline(options=PipelineOptions())
    """
    Path(path).write_text(textwrap.dedent(header) + textwrap.dedent(body))
    return [sys.executable, path, "--runner=fresnel_beam.FresnelRunner", "--sdk_worker_parallelism=1"]


def processes():
    """The parent of each live process."""
    table = subprocess.run(["ps", "-A", "-o", "pid=,ppid=,stat=,comm="], capture_output=True, text=True, check=True)
    rows = [line.split() for line in table.stdout.splitlines()]
    return {int(row[0]): int(row[1]) for row in rows if row[2][0] != "Z" and row[3] != "ps"}


def descendants(pid):
    parents, found = processes(), {pid}
    while more := {child for child, parent in parents.items() if parent in found} - found:
        found |= more
    return found - {pid}


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return outcome
