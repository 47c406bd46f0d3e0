"""Prints facts about the installed apache-beam wheel, for wheel.rs to check.

`descriptors` writes the protocol as an encoded FileDescriptorSet.
`urns` writes the standard URNs, one to a line.
"""

import sys
from collections.abc import Iterable, Iterator

from apache_beam.portability import api
from apache_beam.runners.worker import bundle_processor
from google.protobuf.descriptor_pb2 import (
    DescriptorProto,
    FileDescriptorProto,
    FileDescriptorSet,
)


def descriptors() -> FileDescriptorSet:
    """Returns every file of Beam's protocol."""
    return FileDescriptorSet(
        file=[
            FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb)
            for name, module in vars(api).items()
            if name.endswith("_pb2")
        ]
    )


def annotated_urns(messages: Iterable[DescriptorProto]) -> Iterator[str]:
    """Yields the URNs that Beam attaches to enum values as options."""
    for message in messages:
        yield from annotated_urns(message.nested_type)
        for enum in message.enum_type:
            for value in enum.value:
                options = value.options.Extensions
                yield options[api.beam_runner_api_pb2.beam_urn]
                yield options[api.metrics_pb2.monitoring_info_spec].urn


def urns() -> set[str]:
    """Returns the annotated URNs, and those of a stage's source and sink."""
    found = {bundle_processor.DATA_INPUT_URN, bundle_processor.DATA_OUTPUT_URN}
    for file in descriptors().file:
        found.update(annotated_urns(file.message_type))
    return found - {""}


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["descriptors"]:
            sys.stdout.buffer.write(descriptors().SerializeToString())
        case ["urns"]:
            sys.stdout.writelines(f"{urn}\n" for urn in sorted(urns()))
        case _:
            sys.exit("usage: wheel.py descriptors|urns")
