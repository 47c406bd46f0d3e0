"""Installs a job's packages in a virtual environment, layered on the worker's own and shared by jobs that match."""

import fcntl
import hashlib
import os
import shutil
import site
import subprocess
import sys
import sysconfig
import tarfile
import time
import venv
from importlib.util import find_spec
from pathlib import Path

from fresnel_beam.worker import BootError
from fresnel_beam.worker.folder import GuardedFolder

# The names under which Beam stages --requirements_file, the list of each --extra_package, and --setup_file.
REQUIREMENTS = "requirements.txt"
EXTRA_PACKAGES = "extra_packages.txt"
WORKFLOW = "workflow.tar.gz"
ARCHIVES = (".whl", ".tar.gz", ".tar", ".zip")

COMPLETE = "fresnel-complete"
#: A worker's failure is quoted by its last 20 lines.
QUOTED_LINES = 16


def provide(staged: Path) -> Path:
    """The environment for the artifacts in `staged`, built if no worker has built it yet."""
    asked = time.time()
    try:
        cache = cache_folder()
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    except (OSError, RuntimeError) as error:
        raise BootError(f"cannot cache packages (FRESNEL_PYTHON_CACHE_DIR picks another folder): {error}") from None
    environment = cache / digest(staged)
    if (environment / COMPLETE).exists():
        return environment

    with open(environment.with_suffix(".lock"), "a+") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (environment / COMPLETE).exists():
            return environment
        # Those who waited for a build share its failure. Otherwise each core would take its turn to fail.
        lock.seek(0)
        if (failure := lock.read()) and os.fstat(lock.fileno()).st_mtime >= asked:
            raise BootError(failure)
        lock.truncate(0)

        # A virtual environment cannot be moved, so it is built in place and marked when it is whole.
        shutil.rmtree(environment, ignore_errors=True)
        folder = GuardedFolder.guard(str(environment), lock.fileno())
        try:
            build(environment, staged)
            (environment / COMPLETE).touch()
        except BootError as error:
            lock.write(str(error))
            raise
        finally:
            folder.release(keep=(environment / COMPLETE).exists())
    return environment


def are_wanted(staged: Path) -> bool:
    return any((staged / name).exists() for name in (REQUIREMENTS, EXTRA_PACKAGES, WORKFLOW))


def cache_folder() -> Path:
    if chosen := os.environ.get("FRESNEL_PYTHON_CACHE_DIR"):
        return Path(chosen).absolute()
    # It cannot be inside Fresnel's compile cache, which deletes the files that it does not know.
    if sys.platform == "darwin":
        return Path.home() / "Library/Caches/fresnel-python"
    else:
        return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fresnel-python"


def digest(staged: Path) -> str:
    """Covers what is to be installed, and the worker's own packages, since pip leaves out what those satisfy."""
    own = [sorted(path.name for path in Path(folder).glob("*.dist-info")) for folder in sys.path if is_site(folder)]
    parts: list[object] = [sys.executable, sys.version, own]
    for path in sorted(staged.iterdir()):
        if path.name in (REQUIREMENTS, EXTRA_PACKAGES) or path.name.endswith(ARCHIVES):
            parts.append((path.name, contents(path)))
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def contents(path: Path) -> object:
    """A file's digest. Beam packs --setup_file anew for each job, so an archive's times must not count."""
    if path.name != WORKFLOW or not tarfile.is_tarfile(path):
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    with tarfile.open(path) as archive:
        members = ((member, archive.extractfile(member) if member.isfile() else None) for member in archive)
        return sorted(
            (member.name, member.mode, member.linkname, hashlib.sha256(data.read() if data else b"").digest())
            for member, data in members
        )


def is_site(folder: str) -> bool:
    return folder in site.getsitepackages() or folder == site.getusersitepackages()


def site_packages(environment: Path) -> str:
    return sysconfig.get_path("purelib", "venv", {"base": str(environment)})


def interpreter(environment: Path) -> str:
    return str(environment / "bin/python")


def sys_path(environment: Path) -> list[str]:
    """This process's path, with the job's packages ahead of the worker's."""
    first = next((index for index, folder in enumerate(sys.path) if is_site(folder)), len(sys.path))
    return [*sys.path[:first], site_packages(environment), *sys.path[first:]]


def build(environment: Path, staged: Path) -> None:
    print("Installing the job's packages", file=sys.stderr)
    try:
        # Borrowing the worker's pip saves seconds.
        venv.create(environment, symlinks=True, with_pip=find_spec("pip") is None)
    except (OSError, subprocess.CalledProcessError) as error:
        raise BootError(f"cannot create a virtual environment in {environment}: {error}") from None
    # --system-site-packages would skip the worker's packages if they are in a virtual environment themselves.
    layers = [f"import site; site.addsitedir({folder!r})\n" for folder in sys.path if is_site(folder)]
    Path(site_packages(environment), "zz-fresnel-worker.pth").write_text("".join(layers))

    names = (staged / EXTRA_PACKAGES).read_text().splitlines() if (staged / EXTRA_PACKAGES).exists() else []
    archives = [staged / Path(name).name for name in names if name]
    if (staged / WORKFLOW).exists():
        archives.append(staged / WORKFLOW)
    if (staged / REQUIREMENTS).exists():
        install(environment, staged, "--requirement", staged / REQUIREMENTS)
    # pip passes over a wheel whose version the worker has, although its code may differ.
    if wheels := [archive for archive in archives if archive.suffix == ".whl"]:
        install(environment, staged, "--force-reinstall", "--no-deps", *wheels)
    if archives:
        install(environment, staged, *archives)


def install(environment: Path, staged: Path, *arguments: str | Path) -> None:
    pip = [interpreter(environment), "-P", "-m", "pip", "--disable-pip-version-check", "--no-input", "--quiet"]
    command = [*pip, "install", "--no-warn-script-location", "--find-links", staged, *arguments]
    outcome = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    if outcome.returncode:
        lines = [line for line in outcome.stdout.splitlines() if line.strip()]
        print(*lines[:-QUOTED_LINES], sep="\n", end="\n" if lines[:-QUOTED_LINES] else "", file=sys.stderr)
        raise BootError("\n".join(["pip cannot install the job's packages:", *lines[-QUOTED_LINES:]]))
    print(outcome.stdout, end="", file=sys.stderr)
