"""A submitted job: follows its messages until it ends, and then keeps its outcome."""

import atexit
import contextlib
import logging
import os
import re
import threading

import grpc
from apache_beam.portability.api import beam_job_api_pb2 as api
from apache_beam.portability.api import beam_job_api_pb2_grpc as rpc
from apache_beam.runners.portability.portable_runner import PortableMetrics
from apache_beam.runners.runner import PipelineResult, PipelineState

from fresnel_beam.service import PrivateService, show

log = logging.getLogger("fresnel_beam")

CALL_SECONDS = 30
#: A traceback's frame in Beam's harness, with its lines of source. Dozens surround each of the user's.
HARNESS_FRAME = re.compile(r'^  File "(?:.*/)?apache_beam/runners/.*\n(?:    .*\n)*', re.MULTILINE)


class JobError(RuntimeError):
    """The job was refused, failed, or can no longer be followed."""


class FresnelResult(PipelineResult):
    """What `Pipeline.run` returns. Its state and metrics stay readable after a private service has gone."""

    def __init__(
        self, job_id: str, jobs: rpc.JobServiceStub, service: PrivateService | None, resources: contextlib.ExitStack
    ) -> None:
        """Takes over `resources`, and closes them when the job ends."""
        PipelineResult.__init__(self, PipelineState.STARTING)
        self._job_id = job_id
        self._jobs = jobs
        self._service = service
        self._resources = resources
        self._submitter = os.getpid()
        self._cancelled = False
        self._error: str | None = None
        self._error_was_raised = False
        self._final_metrics = api.GetJobMetricsResponse()
        self._ended = threading.Event()
        atexit.register(self._at_exit)
        threading.Thread(target=self._follow, name="fresnel-job", daemon=True).start()

    def job_id(self) -> str:
        """The id by which `fresnel status`, `logs` and `cancel` know the job."""
        return self._job_id

    def wait_until_finish(self, duration: float | None = None) -> str:
        """Waits for the job's end, or for `duration` milliseconds, and returns its state.

        Raises `JobError` if the job failed, or if someone else cancelled it.
        """
        try:
            ended = self._ended.wait(duration / 1000 if duration else None)
        except KeyboardInterrupt:
            # In a notebook this process lives on, and nothing else could stop a private job.
            if self._service:
                self.cancel()
            else:
                log.warning("The job is still running: `fresnel cancel %s` stops it", self._job_id)
            raise
        if ended and self._error:
            self._error_was_raised = True
            raise JobError(self._error)
        return str(self.state)

    def cancel(self) -> str:
        """Cancels the job, waits for it to end, and returns its state."""
        if not self._ended.is_set():
            self._cancelled = True
            # A call fails, or finds its channel closed, if the job has just ended.
            try:
                self._jobs.Cancel(api.CancelJobRequest(job_id=self._job_id), timeout=CALL_SECONDS)
            except (grpc.RpcError, ValueError) as error:
                if self._service:
                    self._service.stop()
                elif not self._ended.wait(1):
                    raise JobError(f"Job {self._job_id} could not be cancelled: {reason(error)}") from None
            self._ended.wait()
        return str(self.state)

    def metrics(self) -> PortableMetrics:
        """The job's metrics so far."""
        if not self._ended.is_set():
            try:
                return PortableMetrics(self._fetch_metrics())
            except (grpc.RpcError, ValueError) as error:
                if not self._ended.wait(CALL_SECONDS):
                    raise JobError(f"Job {self._job_id} has no metrics to read: {reason(error)}") from None
        return PortableMetrics(self._final_metrics)

    def _fetch_metrics(self) -> api.GetJobMetricsResponse:
        request = api.GetJobMetricsRequest(job_id=self._job_id)
        response: api.GetJobMetricsResponse = self._jobs.GetJobMetrics(request, timeout=CALL_SECONDS)
        return response

    def _follow(self) -> None:
        state = PipelineState.UNKNOWN
        try:
            with self._resources:
                try:
                    state, cause = self._relay_messages()
                    if state == PipelineState.FAILED:
                        self._error = f"Job {self._job_id} failed: {cause}"
                    elif state == PipelineState.CANCELLED and not self._cancelled:
                        self._error = f"Job {self._job_id} was cancelled"
                    self._final_metrics = self._fetch_metrics()
                except (grpc.RpcError, EOFError) as error:
                    if state != PipelineState.UNKNOWN:
                        log.warning("The job's metrics are lost: %s", reason(error))
                    elif self._service:
                        state = PipelineState.FAILED
                        self._error = f"Fresnel's job service ended before its job. {self._service.stop()}"
                    else:
                        self._error = f"Lost the job service, where job {self._job_id} may still run: {reason(error)}"
        except Exception as error:
            self._error = f"Job {self._job_id} could not be followed: {error!r}"
        finally:
            # Whoever sees a final state may rely on the job's processes being gone, and its output shown.
            self._state = state
            self._ended.set()
            if not self._error:
                atexit.unregister(self._at_exit)

    def _relay_messages(self) -> tuple[str, str]:
        """Shows the job's messages until it ends. Returns its final state, and its last error."""
        cause = "no reason was given"
        # The stream has no deadline: `job_server_timeout` limits calls, and not jobs.
        for event in self._jobs.GetMessageStream(api.JobMessagesRequest(job_id=self._job_id)):
            if event.HasField("state_response"):
                state = api.JobState.Enum.Name(event.state_response.state)
                if PipelineState.is_terminal(state):
                    return state, cause
                # To the Job API, a job that is prepared and not yet run is stopped.
                if state != PipelineState.STOPPED:
                    self._state = state
                continue
            text = event.message_response.message_text
            match event.message_response.importance:
                case api.JobMessage.JOB_MESSAGE_ERROR:
                    log.debug("%s", text)
                    cause = HARNESS_FRAME.sub("", text).rstrip()
                case api.JobMessage.JOB_MESSAGE_WARNING:
                    log.warning("%s", HARNESS_FRAME.sub("", text))
                # What workers print has this importance, and Python's logging would hide it.
                case api.JobMessage.JOB_MESSAGE_BASIC:
                    show(text + "\n", "stderr")
                case _:
                    log.debug("%s", text)
        raise EOFError("it closed the connection")

    def _at_exit(self) -> None:
        if os.getpid() != self._submitter:
            return
        if self._service and not self._ended.is_set():
            log.warning("Cancelling the job, which cannot outlive this program. To finish it, call wait_until_finish()")
            self.cancel()
        if self._error and not self._error_was_raised:
            log.error("%s", self._error)


def reason(error: Exception) -> str:
    """What went wrong, without gRPC's page of diagnostics."""
    return str(error.details() if isinstance(error, grpc.Call) else error)
