"""The Beam runner: chooses an environment and a job service, and submits."""

import contextlib
import sys
import tempfile
from pathlib import Path

import apache_beam
import grpc
from apache_beam.options.pipeline_options import GoogleCloudOptions, PipelineOptions, PortableOptions, StandardOptions
from apache_beam.portability import common_urns
from apache_beam.portability.api import beam_artifact_api_pb2_grpc as artifact_rpc
from apache_beam.portability.api import beam_job_api_pb2 as api
from apache_beam.portability.api import beam_job_api_pb2_grpc as rpc
from apache_beam.portability.api import beam_runner_api_pb2 as model
from apache_beam.runners.portability import artifact_service
from apache_beam.runners.portability.portable_runner import JobServiceHandle, PortableRunner
from apache_beam.runners.portability.stager import Stager
from apache_beam.transforms import environments
from apache_beam.transforms.resources import resource_hints_from_options

from fresnel_beam import binary, contract, main_classes
from fresnel_beam.options import with_defaults
from fresnel_beam.result import FresnelResult, JobError, reason
from fresnel_beam.service import PrivateService

#: How long a service that was started a moment ago has to begin listening.
CONNECT_SECONDS = 10


class FresnelRunner(PortableRunner):
    """Runs a pipeline on the Fresnel service at `--job_endpoint`, or else on a private one on this machine."""

    def default_environment(self, options: PipelineOptions) -> environments.Environment:
        """The environment that the user chose, or else Fresnel's Python worker."""
        portable = options.view_as(PortableOptions)
        if portable.environment_type:
            return super().default_environment(with_defaults(options))
        return environments.ProcessEnvironment(
            "fresnel-python-worker" if portable.job_endpoint else str(binary.PROGRAMS / "python-worker"),
            env={
                contract.PYTHON_VERSION: f"{sys.version_info.major}.{sys.version_info.minor}",
                contract.BEAM_VERSION: apache_beam.__version__,
            },
            capabilities=environments.python_sdk_capabilities(),
            resource_hints=resource_hints_from_options(options),
        )

    def run_portable_pipeline(self, pipeline: model.Pipeline, options: PipelineOptions) -> FresnelResult:
        """Submits the job, and returns while it runs."""
        # Java's SDK would look for a class of that name.
        options.view_as(StandardOptions).runner = None
        stateful = common_urns.requirements.REQUIRES_STATEFUL_PROCESSING.urn in pipeline.requirements
        options = with_defaults(options, stateful=stateful)
        portable = options.view_as(PortableOptions)

        with contextlib.ExitStack() as resources, tempfile.TemporaryDirectory(prefix="fresnel-staging-") as staging:
            # The service starts first, to be ready by the time that the pipeline is.
            service = None if portable.job_endpoint else PrivateService(slots=int(portable.sdk_worker_parallelism))
            if service:
                resources.callback(service.stop)
            for stop_pool in PortableRunner.start_and_replace_loopback_environments(pipeline, options):
                resources.callback(stop_pool)
            add_dependencies(pipeline, options, staging)
            request = api.PrepareJobRequest(
                pipeline=self._optimize_pipeline(pipeline, options),
                pipeline_options=JobServiceHandle.encode_pipeline_options(
                    options.get_all_options(retain_unknown_options=True)
                ),
                job_name=options.view_as(GoogleCloudOptions).job_name or "job",
            )

            address = service.address() if service else portable.job_endpoint
            # No proxy can reach this machine's loopback.
            settings = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", int(service is None))]
            channel = resources.enter_context(grpc.insecure_channel(address, settings))
            if service is None:
                await_service(channel, address, min(CONNECT_SECONDS, portable.job_server_timeout))
            try:
                job_id = submit(channel, request, portable.job_server_timeout)
            except grpc.RpcError as error:
                raise JobError(f"The job service at {address} did not take the job: {reason(error)}") from None
            return FresnelResult(job_id, rpc.JobServiceStub(channel), service, resources.pop_all())


def add_dependencies(pipeline: model.Pipeline, options: PipelineOptions, staging: str) -> None:
    """Gives Fresnel's own environments their artifacts. Those that have to be built are built in `staging`."""
    own = [
        environment
        for environment in pipeline.components.environments.values()
        if environment.urn == common_urns.environments.PROCESS.urn
        and contract.PYTHON_VERSION in model.ProcessPayload.FromString(environment.payload).env
    ]
    if not own:
        return
    artifacts = environments.python_sdk_dependencies(options, staging)
    if classes := main_classes.save(Path(staging)):
        artifacts.append(Stager._create_file_stage_to_artifact(str(classes), classes.name))
    for environment in own:
        environment.dependencies.extend(artifacts)


def await_service(channel: grpc.Channel, address: str, seconds: float) -> None:
    request = api.DescribePipelineOptionsRequest()
    try:
        rpc.JobServiceStub(channel).DescribePipelineOptions(request, wait_for_ready=True, timeout=seconds)
    except grpc.RpcError:
        raise JobError(
            f"No job service answers at {address}: start `fresnel serve` there, or drop --job_endpoint to run locally"
        ) from None


def submit(channel: grpc.Channel, request: api.PrepareJobRequest, timeout: float) -> str:
    """Prepares, stages and runs a job, and returns its id. Fresnel stages artifacts on its job service's port."""
    jobs = rpc.JobServiceStub(channel)
    prepared = jobs.Prepare(request, timeout=timeout)
    files = artifact_service.ArtifactRetrievalService(artifact_service.BeamFilesystemHandler(None).file_reader)
    staging = artifact_rpc.ArtifactStagingServiceStub(channel)
    artifact_service.offer_artifacts(staging, files, prepared.staging_session_token)
    return str(jobs.Run(api.RunJobRequest(preparation_id=prepared.preparation_id), timeout=timeout).job_id)
