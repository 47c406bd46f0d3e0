"""Jobs with --job_endpoint, and environments that the user chooses."""

import os
import time
from pathlib import Path

import apache_beam as beam
from apache_beam.portability import python_urns
from apache_beam.testing.util import assert_that, equal_to
from apache_beam.transforms.resources import ResourceHint
from rig import call, descendants, failure, pipeline

from fresnel_beam import FresnelRunner


def test_a_job_runs_on_the_services_workers_with_its_files(service, scratch, capsys):
    def look():
        import staged_module

        time.sleep(1)
        print(os.getppid(), staged_module.NAME)

    Path("staged_module.py").write_text("NAME = 'staged'")
    result = call(look, service.flag, "--files_to_stage=staged_module.py", "--job_name=mine", "--job_server_timeout=1")
    assert capsys.readouterr().err == f"{service.process.pid} staged\n"
    assert service.ask("jobs") == [{"id": result.job_id(), "name": "mine", "state": "DONE"}]
    assert not descendants(service.process.pid) and not list(scratch.glob("fresnel-python-*"))


def test_the_main_session_brings_registered_coders():
    class Point:
        pass

    def look():
        assert "Point" in str(beam.coders.registry.get_custom_type_coder_tuples())

    beam.coders.registry.register_coder(Point, beam.coders.PickleCoder)
    call(look, "--save_main_session")


def test_an_environment_that_fresnel_cannot_start_is_refused():
    assert "docker" in failure(print, "--environment_type=DOCKER").lower()
    assert not descendants(os.getpid())


def test_a_pipeline_mixes_a_process_with_a_loopback_environment():
    class Mixing(FresnelRunner):
        """Moves the steps that have a resource hint into this process."""

        def run_portable_pipeline(self, pipeline, options):
            for environment in pipeline.components.environments.values():
                if ResourceHint.get_by_name("min_ram").urn in environment.resource_hints:
                    environment.urn, environment.payload = python_urns.EMBEDDED_PYTHON_LOOPBACK, b""
            return super().run_portable_pipeline(pipeline, options)

    submitter = os.getpid()
    with pipeline(runner=Mixing()) as job:
        places = (
            job
            | beam.Create(["a", "b"])
            | "There" >> beam.Map(lambda key: (key, os.getpid() == submitter))
            | "Here" >> beam.Map(lambda seen: (*seen, os.getpid() == submitter)).with_resource_hints(min_ram="1MB")
        )
        assert_that(places, equal_to([("a", False, True), ("b", False, True)]))
