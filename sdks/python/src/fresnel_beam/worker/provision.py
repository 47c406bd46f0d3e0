"""Asks the Fresnel worker what the job needs, and fetches its artifacts.

Beam's generated messages cannot be imported without all of Beam, so these few are read by field number.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import grpc
from google.protobuf import json_format
from google.protobuf.empty_pb2 import Empty
from google.protobuf.struct_pb2 import Struct
from google.protobuf.unknown_fields import UnknownFieldSet
from google.protobuf.wrappers_pb2 import BytesValue

from fresnel_beam.worker import BootError

GET_PROVISION_INFO = "/org.apache.beam.model.fn_execution.v1.ProvisionService/GetProvisionInfo"
GET_ARTIFACT = "/org.apache.beam.model.job_management.v1.ArtifactRetrievalService/GetArtifact"
STAGING_TO = b"beam:artifact:role:staging_to:v1"
CALL_SECONDS = 60


@dataclass(frozen=True)
class Provision:
    """The parts of Beam's `ProvisionInfo` that a Python worker uses."""

    options_json: str
    status_endpoint: str
    runner_capabilities: list[str]
    #: Each is an encoded `ArtifactInformation`.
    artifacts: list[bytes]


def get_provision(endpoint: str, worker_id: str) -> Provision:
    """The worker's first call, which shows that it is alive."""
    with connect(endpoint) as channel:
        call: grpc.UnaryUnaryMultiCallable[bytes, bytes] = channel.unary_unary(GET_PROVISION_INFO)
        try:
            reply = call(b"", timeout=CALL_SECONDS, metadata=(("worker_id", worker_id),))
        except grpc.RpcError as error:
            raise BootError(f"cannot get the job's details from {endpoint}: {error.details()}") from None
    info = field(reply, 1)
    return Provision(
        options_json=json_format.MessageToJson(Struct.FromString(field(info, 3)), indent=None),
        status_endpoint=field(field(info, 7), 1).decode(),
        runner_capabilities=[capability.decode() for capability in fields(info, 12)],
        artifacts=fields(info, 11),
    )


def fetch_artifacts(endpoint: str, worker_id: str, artifacts: Iterable[bytes], folder: Path) -> None:
    """Writes each artifact into `folder`, under its staged name."""
    with connect(endpoint) as channel:
        call: grpc.UnaryStreamMultiCallable[bytes, bytes] = channel.unary_stream(GET_ARTIFACT)
        for artifact in artifacts:
            name = file_name(artifact)
            # The request and the replies each have one field, numbered 1, as BytesValue has.
            request = BytesValue(value=artifact).SerializeToString()
            try:
                with open(folder / name, "wb") as file:
                    for reply in call(request, metadata=(("worker_id", worker_id),)):
                        file.write(BytesValue.FromString(reply).value)
            except grpc.RpcError as error:
                raise BootError(f"cannot fetch the artifact {name!r}: {error.details()}") from None


def file_name(artifact: bytes) -> str:
    """What an artifact is called in the job's folder, which it cannot leave."""
    if field(artifact, 3) != STAGING_TO:
        return hashlib.sha256(artifact).hexdigest()
    name = field(field(artifact, 4), 1).decode(errors="replace")
    if name in ("", ".", "..") or "/" in name or "\0" in name:
        raise BootError(f"an artifact is named {name!r}, which is not a plain file name")
    return name


def connect(endpoint: str) -> grpc.Channel:
    return grpc.insecure_channel(endpoint, [("grpc.max_receive_message_length", -1)])


def fields(message: bytes, number: int) -> list[bytes]:
    """The values of a repeated field of strings, bytes or messages."""
    found = UnknownFieldSet(Empty.FromString(message))
    return [found[index].data for index in range(len(found)) if found[index].field_number == number]


def field(message: bytes, number: int) -> bytes:
    """The value of a field that is not repeated. It is empty when absent."""
    return next(reversed(fields(message, number)), b"")
