"""Puts the `fresnel` binary in the wheel: the one that FRESNEL_BINARY names, or else one that cargo builds."""

import json
import os
import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BinaryHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # An editable install runs from the checkout, and is given its binary when it runs.
        if version == "editable":
            return
        binary = os.environ.get("FRESNEL_BINARY") or build(Path(self.root).parents[1])
        if not (os.path.isabs(binary) and os.path.isfile(binary) and os.access(binary, os.X_OK)):
            raise RuntimeError(f"FRESNEL_BINARY must be the absolute path of a program, and {binary} is not")
        platform = os.environ.get("FRESNEL_WHEEL_PLATFORM") or sysconfig.get_platform()
        build_data["force_include"][binary] = "fresnel_beam/bin/fresnel"
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + platform.replace("-", "_").replace(".", "_")


def build(workspace: Path) -> str:
    """Builds the binary and returns its path, which depends on CARGO_TARGET_DIR and cargo's configuration."""
    cargo = shutil.which("cargo")
    if cargo is None:
        raise RuntimeError("building fresnel-beam needs Rust, and there is no cargo on PATH: install a wheel instead")
    # Selecting the whole workspace picks the features that `make build` does, so the two share a target folder.
    selection = ["--release", "--workspace", "--locked", "--bin", "fresnel"]
    command = [cargo, "build", *selection, "--message-format=json-render-diagnostics"]
    messages = map(json.loads, subprocess.check_output(command, cwd=workspace).splitlines())
    return next(str(message["executable"]) for message in messages if message.get("executable"))
