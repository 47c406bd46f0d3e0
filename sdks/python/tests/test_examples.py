"""The examples, run as their opening comments say."""

import json
import subprocess
import sys
from pathlib import Path

from rig import ROOT


def test_the_python_example():
    Path("text.txt").write_text("To be, or not to be\nthat is\n")
    command = [sys.executable, ROOT / "examples/python/wordcount.py", "--input=text.txt", "--output=counts"]
    assert subprocess.check_output(command, text=True) == "Counted 8 words\n"
    lines = [line for path in Path().glob("counts*") for line in path.read_text().splitlines()]
    assert sorted(lines) == ["be\t2", "is\t1", "not\t1", "or\t1", "that\t1", "to\t2"]


def test_the_yaml_example():
    flags = [f"--yaml_pipeline_file={ROOT}/examples/yaml/revenue.yaml", "--runner=fresnel_beam.FresnelRunner"]
    run = subprocess.run([sys.executable, "-m", "apache_beam.yaml.main", *flags], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    rows = [json.loads(line) for line in run.stdout.splitlines() if line.startswith("{")]
    assert {row["product"]: row["revenue"] for row in rows} == {"lens": 150, "prism": 24}
