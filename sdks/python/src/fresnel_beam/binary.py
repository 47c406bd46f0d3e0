"""Finds the `fresnel` binary, and is the console script that runs it."""

import os
import sys
from pathlib import Path

PROGRAMS = Path(__file__).absolute().with_name("bin")


def find() -> Path:
    """The binary that FRESNEL_BINARY names, or else the wheel's own."""
    override = os.environ.get("FRESNEL_BINARY")
    binary = Path(override).absolute() if override else PROGRAMS / "fresnel"
    if binary.is_file() and os.access(binary, os.X_OK):
        return binary
    if override:
        raise FileNotFoundError(f"FRESNEL_BINARY names {binary}, which is not a program")
    raise FileNotFoundError("this copy of fresnel-beam has no binary: install a wheel, or set FRESNEL_BINARY")


def main() -> None:
    """Becomes the binary."""
    try:
        binary = find()
    except FileNotFoundError as error:
        sys.exit(f"error: {error}")
    # `fresnel serve` then finds the fresnel-python-worker beside this script, in a venv that is not activated.
    os.environ["PATH"] = os.pathsep.join([*os.get_exec_path(), str(Path(sys.argv[0]).absolute().parent)])
    os.execv(binary, ["fresnel", *sys.argv[1:]])
