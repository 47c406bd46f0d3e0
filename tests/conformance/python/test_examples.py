"""Beam's own examples, unmodified, must write what they write on the direct runner."""

import importlib
import json
import os
import random
import re

import pytest

WORDS = ["king", "kin", "queen", "quest", "fool", "folly", "storm", "store", "a", "an", "is", "it's"]


def text(seed, lines=60):
    rng = random.Random(seed)
    return "".join(" ".join(rng.choices(WORDS, k=rng.randrange(9))) + "\n" for _ in range(lines))


def wordcount(write):
    return [f"--input={write('words.txt', text(1))}"]


def tfidf(write):
    paths = [write(f"doc{seed}.txt", text(seed, lines=3)) for seed in range(4)]
    return [f"--uris={paths[0].parent}/doc*.txt"]


def matrix_power(write):
    matrix = write("matrix.txt", "0: 1 2 0\n1: 0 1 3\n2: 2 0 1\n")
    return [f"--input_matrix={matrix}", f"--input_vector={write('vector.txt', '1 2 3')}", "--exponent=3"]


def wikipedia(write):
    rng = random.Random(2)
    edits = ({"contributor_username": f"user{rng.randrange(6)}", "timestamp": rng.randrange(40_000)} for _ in range(50))
    path = write("edits.json", "".join(json.dumps(edit) + "\n" for edit in edits))
    return [f"--input={path}", "--sampling_threshold=1.0"]


def user_score(write):
    rng = random.Random(3)
    rows = (
        f"user{rng.randrange(9)},team,{rng.randrange(20)},1447686663000,2015-11-16 15:11:03.921\n" for _ in range(90)
    )
    path = write("scores.csv", "".join(rows) + "not a score\n")
    return [f"--input={path}"]


def mergecontacts(write):
    def contacts(kind, names):
        return write(kind, "".join(f"{name}\t{kind} of {name}\n" for name in names))

    return [
        f"--input_email={contacts('email', 'abcd')}",
        f"--input_phone={contacts('phone', 'bce')}",
        f"--input_snailmail={contacts('post', 'acf')}",
    ]


def group_with_coder(write):
    path = write("players.csv", "ann,1\nbob,2\nann,3\ncy,4\nbob,5\n")
    return [f"--input={path}"]


# Each module, what makes its inputs, and the flags that name its outputs.
EXAMPLES = {
    "wordcount": (wordcount, ["output"]),
    "matrix_power": (matrix_power, ["output"]),
    "complete.tfidf": (tfidf, ["output"]),
    "complete.autocomplete": (wordcount, ["output"]),
    "complete.top_wikipedia_sessions": (wikipedia, ["output"]),
    "complete.juliaset.juliaset.juliaset": (lambda _: ["--grid_size=12"], ["coordinate_output"]),
    "complete.game.user_score": (user_score, ["output"]),
    "cookbook.multiple_output_pardo": (wordcount, ["output"]),
    "cookbook.mergecontacts": (mergecontacts, ["output_tsv", "output_stats"]),
    "cookbook.group_with_coder": (group_with_coder, ["output"]),
}


def lines_by_sink(folder, unordered):
    """Shards and the order of lines are the runner's choice, as is the order of a group's values within a line."""
    found = {}
    for path in folder.iterdir():
        lines = path.read_text().splitlines()
        if unordered:
            lines = [sorted(re.findall(r"\(\d+, \d+, \d+\)", line)) for line in lines]
        found.setdefault(re.sub(r"-\d+-of-\d+$", "", path.name), []).extend(lines)
    return {sink: sorted(lines) for sink, lines in found.items()}


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(name, tmp_path):
    def write(file, content):
        (tmp_path / file).write_text(content)
        return tmp_path / file

    def run(label, *runner):
        (tmp_path / label).mkdir()
        example = importlib.import_module(f"apache_beam.examples.{name}")
        result = example.run([*inputs, *(f"--{flag}={tmp_path / label / flag}" for flag in outputs), *runner])
        if hasattr(result, "wait_until_finish"):
            result.wait_until_finish()
        return lines_by_sink(tmp_path / label, unordered="juliaset" in name)

    make_inputs, outputs = EXAMPLES[name]
    inputs = make_inputs(write)
    expected = run("direct", "--runner=FnApiRunner")
    endpoint = f"--job_endpoint={os.environ['JOB_ENDPOINT']}"
    assert run("portable", "--runner=PortableRunner", endpoint, "--environment_type=LOOPBACK") == expected
    assert expected and all(expected.values())
