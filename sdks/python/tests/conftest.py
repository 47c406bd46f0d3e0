"""Every test runs the real binary, with temporary and cache folders of its own."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from rig import ROOT, SOURCE, SharedService

os.environ["FRESNEL_BINARY"] = os.path.abspath(os.environ.get("FRESNEL_BINARY") or ROOT / "dist/fresnel")
os.environ["PYTHONPATH"] = str(SOURCE)
# The tests' packages are local, and build with the setuptools that is installed. To pip, 0 turns isolation off.
os.environ.update(PIP_NO_INDEX="1", PIP_NO_BUILD_ISOLATION="0")


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """The temporary folder of the test and all that it starts."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setenv("FRESNEL_CACHE_DIR", str(tmp_path / "compiled"))
    monkeypatch.setenv("FRESNEL_PYTHON_CACHE_DIR", str(tmp_path / "cache"))
    return folder


@pytest.fixture
def start():
    """Starts processes, and kills those that a test leaves."""
    started = []

    def start(*command, **settings):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, **pipes | settings))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def service(start, tmp_path):
    """A service with the console script on its PATH, which sees neither the test's folder nor its `sys.path`."""
    home = tmp_path / "service"
    home.mkdir()
    script = Path(home, "fresnel-python-worker")
    script.write_text(f"#!{sys.executable}\nfrom fresnel_beam.worker.boot import main\nmain()\n")
    script.chmod(0o755)
    command = [os.environ["FRESNEL_BINARY"], "serve", "--listen=127.0.0.1:0", "--slots=2", "--exit-with-stdin"]
    process = start(*command, cwd=home, env=os.environ | {"PATH": f"{home}:{os.defpath}"}, stderr=None)
    yield SharedService(process, process.stdout.readline().split()[-1], script)
    process.communicate()
