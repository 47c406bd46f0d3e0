"""A job's own packages, which the worker lacks. All are local: pip has no index here."""

import os
import sys
import zipfile
from importlib.metadata import version
from pathlib import Path

import apache_beam as beam
from rig import call, eventually, failure, pipeline

INSTALLING = "Installing the job's packages"


def wheel(name, release="1.0", code="", requires=None):
    """Writes a wheel that holds one module."""
    path, info = Path("wheels", f"{name}-{release}-py3-none-any.whl").absolute(), f"{name}-{release}.dist-info"
    path.parent.mkdir(exist_ok=True)
    requirement = f"Requires-Dist: {requires}\n" if requires else ""
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"{name}/__init__.py", code)
        archive.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {release}\n{requirement}")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{info}/RECORD", "")
    return path


def environments():
    return [path for path in Path("cache").iterdir() if path.is_dir()]


def test_packages_of_each_kind_are_installed_once_for_two_jobs_of_two_processes(service, capsys):
    def look():
        import extra
        import project
        import required

        print(required.NAME, extra.NAME, project.NAME)

    wheel("required", code="NAME = 'required'")
    Path("requirements.txt").write_text(f"--find-links {Path('wheels').absolute()}\nrequired==1.0\n")
    extra = wheel("extra", code="NAME = 'extra'", requires="apache-beam")
    Path("project.py").write_text("NAME = 'project'")
    Path("setup.py").write_text("import setuptools; setuptools.setup(name='project', py_modules=['project'])")
    flags = ["--requirements_file=requirements.txt", f"--extra_package={extra}", "--setup_file=setup.py"]

    call(look, service.flag, *flags, "--sdk_worker_parallelism=2")
    assert capsys.readouterr().err.splitlines() == [INSTALLING, "required extra project"]
    call(look, service.flag, *flags)
    assert capsys.readouterr().err.splitlines() == ["required extra project"]
    assert len(environments()) == 1


def test_a_private_jobs_package_hides_the_users_own_and_leaves_it_alone(capsys, monkeypatch):
    import iniconfig

    def look():
        import beside
        import iniconfig

        print(iniconfig.NAME, beside.NAME, Path(sys.prefix).parent.name)

    Path("beside.py").write_text("NAME = 'beside'")
    monkeypatch.syspath_prepend(os.getcwd())
    call(look, f"--extra_package={wheel('iniconfig', version('iniconfig'), code='NAME = 1')}")
    assert capsys.readouterr().out == "1 beside cache\n"
    assert "NAME = 1" not in Path(iniconfig.__file__).read_text()


def test_pips_error_fails_the_job_and_leaves_no_environment(service):
    Path("requirements.txt").write_text("absent==1.0\n")
    error = failure(print, service.flag, "--requirements_file=requirements.txt")
    assert "pip cannot install" in error and "No matching distribution found for absent==1.0" in error
    assert not environments()


def test_a_job_cancelled_while_it_installs_leaves_no_environment(scratch):
    Path("requirements.txt").write_text(f"--requirement {Path('endless').absolute()}\n")
    os.mkfifo("endless")
    job = pipeline("--requirements_file=requirements.txt")
    job | beam.Impulse() | beam.Map(print)
    result = job.run()
    # This returns once pip is reading.
    with open("endless", "w"):
        assert environments()
        assert result.cancel() == "CANCELLED"
    eventually(lambda: not environments() and not list(scratch.glob("fresnel-*")))
