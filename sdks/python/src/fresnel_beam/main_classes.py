"""Makes the classes that a script defines known to its workers.

Beam pickles functions whole, but an element only by the name of its class, such as `__main__.Order`. That works on the
direct runner and fails in any other process, unless its `__main__` has the class too.
"""

import json
import logging
import sys
from pathlib import Path

import apache_beam as beam
from apache_beam.internal import pickler
from apache_beam.options.pipeline_options import PipelineOptions

FILE_NAME = "fresnel_main_classes.json"
#: These are never elements, and may refer to much data.
MACHINERY = (beam.DoFn, beam.CombineFn, beam.PTransform, PipelineOptions)


def save(folder: Path) -> Path | None:
    """Writes the classes to a file in `folder`, if there are any."""
    # Only cloudpickle gives a worker the same class here as inside a function. dill has --save_main_session.
    if not pickler.is_currently_cloudpickle():
        return None
    pickles = {}
    for name, value in list(vars(sys.modules["__main__"]).items()):
        if isinstance(value, type) and value.__module__ == "__main__" and not issubclass(value, MACHINERY):
            try:
                pickles[name] = pickler.dumps(value, enable_trace=False).decode()
            except Exception as error:
                # Most likely the job has no use for it.
                logging.getLogger("fresnel_beam").debug("Workers will lack the class %s: %r", name, error)
    if not pickles:
        return None
    path = folder / FILE_NAME
    path.write_text(json.dumps(pickles))
    return path


def offer(folder: Path) -> None:
    """Adds each saved class to `__main__` when it is first asked for: an unused one may need a missing package."""
    path, main = folder / FILE_NAME, vars(sys.modules["__main__"])
    pickles = json.loads(path.read_text()) if path.exists() else {}

    def load(name: str) -> object:
        if name not in pickles:
            raise AttributeError(f"module '__main__' has no attribute {name!r}")
        return main.setdefault(name, pickler.loads(pickles[name]))

    main["__getattr__"] = load
