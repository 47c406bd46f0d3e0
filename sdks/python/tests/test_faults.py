"""SDK workers that misbehave give a retry, and then an error that says what to check."""

import os
import signal
import socket
from pathlib import Path
from types import SimpleNamespace

import apache_beam as beam
import pytest
from apache_beam.runners.portability.stager import Stager
from rig import call, eventually, failure, pipeline, script

from fresnel_beam import FresnelRunner, JobError, runner


def test_a_process_that_crashes_once_is_replaced(caplog):
    def crash_once():
        if not Path("crashed").exists():
            Path("crashed").touch()
            os.write(2, b"last words\n")
            os._exit(3)

    assert call(crash_once).state == "DONE"
    assert "a retry succeeded" in caplog.text and "exit status: 3" in caplog.text and "last words" in caplog.text


def test_a_process_that_is_always_killed_is_reported_as_out_of_memory(scratch):
    error = failure(lambda: os.kill(os.getpid(), signal.SIGKILL))
    assert "failed 4 times" in error and "running out of memory" in error
    eventually(lambda: not list(scratch.iterdir()))


def test_undecodable_output_names_the_coders():
    def corrupt(element):
        from apache_beam.runners.worker.bundle_processor import DataOutputOperation

        DataOutputOperation.process = lambda operation, _: operation.output_stream.write(b"\xff" * 5)
        return element, element

    with pytest.raises(JobError, match="check the coders"), pipeline() as job:
        job | beam.Impulse() | beam.Map(corrupt) | beam.GroupByKey() | beam.Map(print)


def test_a_worker_program_that_is_missing_or_broken_is_named(service):
    service.worker_script.write_text("#!/bin/sh\necho no such module\nexit 1\n")
    error = failure(print, service.flag)
    assert "fresnel-python-worker" in error and "no such module" in error

    service.worker_script.unlink()
    error = failure(print, service.flag)
    assert "fresnel-python-worker" in error and "installed on every worker" in error


def test_another_python_is_refused(service, monkeypatch):
    monkeypatch.setattr(runner, "sys", SimpleNamespace(version_info=SimpleNamespace(major=3, minor=99)))
    assert "submitted with Python 3.99, but this worker has Python 3." in failure(print, service.flag)


def test_another_beam_is_refused(service, monkeypatch):
    own = beam.__version__
    monkeypatch.setattr(beam, "__version__", "2.1.0")
    assert f"submitted with Beam 2.1.0, but this worker has Beam {own}" in failure(print, service.flag)


@pytest.mark.parametrize("name", ["../../../escaped", "{folder}/escaped"])
def test_an_artifact_cannot_leave_the_jobs_folder(name, tmp_path):
    class Misnaming(FresnelRunner):
        def run_portable_pipeline(self, pipeline, options):
            artifact = Stager._create_file_stage_to_artifact(__file__, name.format(folder=tmp_path))
            for environment in pipeline.components.environments.values():
                environment.dependencies.append(artifact)
            return super().run_portable_pipeline(pipeline, options)

    assert "not a plain file name" in failure(print, runner=Misnaming())
    assert not list(tmp_path.rglob("escaped"))


def test_a_job_fails_when_its_loopback_pool_disappears(service, start):
    body = """
        with p:
            p | beam.Impulse() | beam.Map(lambda _: (print("running", flush=True), time.sleep(100)))
    """
    submitter = start(*script(body), service.flag, "--environment_type=LOOPBACK")
    assert submitter.stdout.readline() == "running\n"
    submitter.kill()
    [job] = eventually(lambda: [job for job in service.ask("jobs") if job["state"] == "FAILED"])
    assert "loopback pool" in service.ask("status", job["id"])["reason"]


def test_an_endpoint_where_nothing_listens_is_reported():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        flags = [f"--job_endpoint=127.0.0.1:{reserved.getsockname()[1]}", "--job_server_timeout=1"]
        assert "start `fresnel serve` there" in failure(print, *flags)
