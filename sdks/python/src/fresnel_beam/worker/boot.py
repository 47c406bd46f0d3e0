"""`fresnel-python-worker`: provisioning, artifacts, packages, and then Beam's SDK harness."""

import argparse
import dataclasses
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import NoReturn

from fresnel_beam import contract
from fresnel_beam.worker import BootError, harness
from fresnel_beam.worker.folder import GuardedFolder


def main() -> None:
    """Runs one SDK worker until its job ends."""
    arguments = parse_arguments()
    if inherited := os.environ.pop(contract.FOLDER, None):
        folder = GuardedFolder(*json.loads(inherited))
        os.set_inheritable(folder.pipe, False)
    else:
        folder = GuardedFolder.guard(tempfile.mkdtemp(prefix="fresnel-python-"))
    owner = os.getpid()
    try:
        if not inherited:
            prepare(arguments, folder)
        harness.run()
    except BootError as error:
        sys.exit(f"error: {error}")
    finally:
        # A user's function may fork, and its child unwind to here.
        if os.getpid() == owner:
            folder.release(keep=False)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="fresnel-python-worker", description="Runs a Beam job's Python functions. A Fresnel worker starts it."
    )
    parser.add_argument("--id", required=True)
    for api in ("logging", "artifact", "provision", "control"):
        parser.add_argument(f"--{api}_endpoint", metavar="HOST:PORT", required=True)
    return parser.parse_known_args()[0]


def prepare(arguments: argparse.Namespace, folder: GuardedFolder) -> None:
    """Fills the job's folder and the environment. If the job has packages, starts over in their interpreter."""
    harness.require_version("Python", contract.PYTHON_VERSION, f"{sys.version_info.major}.{sys.version_info.minor}")
    bypass_proxy(arguments.control_endpoint)
    # gRPC is slow to import, and a process that has started over has no use for this.
    from fresnel_beam.worker.provision import fetch_artifacts, get_provision

    provision = get_provision(arguments.provision_endpoint, arguments.id)
    # A file holds the options, because a long environment variable stops every subprocess from starting.
    options, staged = Path(folder.path, "options.json"), Path(folder.path, "staged")
    options.write_text(provision.options_json)
    staged.mkdir()

    os.environ.update(
        WORKER_ID=arguments.id,
        PIPELINE_OPTIONS_FILE=str(options),
        SEMI_PERSISTENT_DIRECTORY=folder.path,
        RUNNER_CAPABILITIES=" ".join(provision.runner_capabilities),
        CONTROL_API_SERVICE_DESCRIPTOR=f'url: "{arguments.control_endpoint}"',
        LOGGING_API_SERVICE_DESCRIPTOR=f'url: "{arguments.logging_endpoint}"',
        STATUS_API_SERVICE_DESCRIPTOR=f'url: "{provision.status_endpoint}"',
    )

    if provision.artifacts:
        from fresnel_beam.worker import packages

        fetch_artifacts(arguments.artifact_endpoint, arguments.id, provision.artifacts, staged)
        if packages.are_wanted(staged):
            environment = packages.provide(staged)
            start_over(packages.interpreter(environment), packages.sys_path(environment), folder)


def bypass_proxy(endpoint: str) -> None:
    """Keeps gRPC from sending calls for the Fresnel worker, which is on this machine, to an HTTP proxy."""
    exempt = os.environ.get("no_grpc_proxy") or os.environ.get("no_proxy")  # noqa: SIM112
    os.environ["no_grpc_proxy"] = ",".join(filter(None, [exempt, endpoint.rpartition(":")[0]]))  # noqa: SIM112


def start_over(interpreter: str, sys_path: list[str], folder: GuardedFolder) -> NoReturn:
    os.set_inheritable(folder.pipe, True)
    os.environ[contract.FOLDER] = json.dumps(dataclasses.astuple(folder))
    os.environ[contract.SYS_PATH] = os.pathsep.join(sys_path)
    os.environ["PATH"] = os.pathsep.join([os.path.dirname(interpreter), *os.get_exec_path()])
    os.execv(interpreter, [interpreter, "-P", str(Path(__file__).with_name("__main__.py")), *sys.argv[1:]])
