"""However the submitter ends, its job's processes and folders go with it."""

import os
import signal
import time
from pathlib import Path

import apache_beam as beam
import pytest
from rig import descendants, eventually, pipeline, processes, script

from fresnel_beam import JobError

ENDLESS = """
    import subprocess

    def hang(_):
        subprocess.Popen(["sleep", "100"])
        print("running")
        time.sleep(100)

    p | beam.Impulse() | beam.Map(hang)
    result = p.run()
"""


def start_job(start, ending):
    submitter = start(*script(ENDLESS + ending), start_new_session=True)
    assert submitter.stdout.readline() == "running\n"
    return submitter, descendants(submitter.pid)


def assert_gone(started, scratch):
    assert len(started) >= 3
    eventually(lambda: not started & processes().keys() and not list(scratch.iterdir()), seconds=4)


def test_a_killed_submitter_leaves_nothing_even_if_it_has_forked(start, scratch):
    ending = """
    if os.fork() == 0:
        open("fork", "w", buffering=1).write(f"{os.getpid()}\\n")
        sys.stdin.read()
        os._exit(0)
    result.wait_until_finish()
    """
    submitter, started = start_job(start, ending)
    submitter.kill()
    assert_gone(started - {int(Path("fork").read_text())}, scratch)


def test_ctrl_c_cancels_the_job(start, scratch):
    ending = """
    try:
        result.wait_until_finish()
    except KeyboardInterrupt:
        print(result.state, flush=True)
        input()
    """
    submitter, started = start_job(start, ending)
    os.killpg(submitter.pid, signal.SIGINT)
    assert submitter.stdout.readline() == "CANCELLED\n"
    assert_gone(started, scratch)
    assert submitter.communicate("\n") == ("", "")


def test_a_job_that_nobody_waits_for_is_cancelled_with_a_warning(start, scratch):
    submitter, started = start_job(start, "    input()")
    assert "call wait_until_finish()" in submitter.communicate("\n", timeout=10)[1]
    assert_gone(started, scratch)


def test_a_service_that_is_killed_fails_its_job_and_takes_its_workers(scratch):
    job = pipeline()
    job | beam.Impulse() | beam.Map(lambda _: (Path("parent").write_text(str(os.getppid())), time.sleep(100)))
    result = job.run()
    service = eventually(lambda: Path("parent").exists() and Path("parent").read_text())
    started = descendants(os.getpid())
    os.kill(int(service), signal.SIGKILL)
    with pytest.raises(JobError, match=r"service ended before its job\. It was killed by signal 9"):
        result.wait_until_finish()
    eventually(lambda: not started & processes().keys() and not list(scratch.glob("fresnel-python-*")), seconds=4)
