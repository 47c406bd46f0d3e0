"""Imports Beam and runs its SDK harness, which tells the submitter only what a user would want to read."""

import gc
import io
import json
import logging
import os
import sys
from pathlib import Path

from fresnel_beam import contract
from fresnel_beam.worker import BootError

#: How the warnings and errors begin that Beam logs when nothing is wrong, or that the job's failure repeats.
NOISE = {
    "apache_beam.options.pipeline_options": "Discarding unparseable args",
    "apache_beam.runners.worker.sdk_worker": "Error processing instruction",
    "apache_beam.runners.worker.sdk_worker_main": "No session file found",
}


def run() -> None:
    """Serves the job that the environment variables describe."""
    connect_stdout()
    # With no handler, Beam would add one that copies each record to stderr, and repeat what it logs when imported.
    logging.getLogger().addHandler(logging.NullHandler())
    # Importing Beam makes little garbage and many lasting objects, which no collection need ever visit.
    gc.disable()
    import apache_beam
    from apache_beam.runners.worker import sdk_worker, sdk_worker_main

    from fresnel_beam import main_classes

    gc.freeze()
    gc.enable()
    require_version("Beam", contract.BEAM_VERSION, apache_beam.__version__)

    main_classes.offer(Path(os.environ["SEMI_PERSISTENT_DIRECTORY"], "staged"))
    quieten_logs()
    # This module prints each attempt's traceback, besides logging it and sending it to the runner.
    vars(sdk_worker)["print"] = lambda *_, **__: None
    sdk_worker_main.main(sys.argv)


def require_version(what: str, variable: str, own: str) -> None:
    """Pickled functions hold bytecode and name Beam's internals, so a mismatch would crash in some obscure way."""
    if (submitted := os.environ.get(variable, own)) != own:
        raise BootError(
            f"the job was submitted with {what} {submitted}, but this worker has {what} {own} ({sys.executable}). "
            f"Submit it with {what} {own}, or give the workers {what} {submitted}"
        )


def connect_stdout() -> None:
    if descriptor := os.environ.pop(contract.STDOUT, None):
        os.dup2(int(descriptor), 1)
        os.close(int(descriptor))
    # Each line leaves in one write, so it arrives at once and does not mingle with another worker's.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True, write_through=False)


def quieten_logs() -> None:
    options = json.loads(Path(os.environ["PIPELINE_OPTIONS_FILE"]).read_text())
    if options.get("beam:option:default_sdk_harness_log_level:v1") in ("DEBUG", str(logging.DEBUG)):
        return
    logging.getLogger("apache_beam.runners.worker").setLevel(logging.WARNING)
    logging.getLogger("apache_beam.runners.common").addFilter(lambda record: not isinstance(record.msg, BaseException))
    for name in NOISE:
        logging.getLogger(name).addFilter(lambda record: not str(record.msg).startswith(NOISE[record.name]))
