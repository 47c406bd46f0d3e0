"""Fresnel's defaults for the pipeline options that the user left alone."""

import copy
import logging
import os
import sys

from apache_beam.options.pipeline_options import (
    DebugOptions,
    PipelineOptions,
    PortableOptions,
    SetupOptions,
    WorkerOptions,
)

#: Without a cache, each bundle reads and decodes its side inputs again.
STATE_CACHE_MB = 256


def with_defaults(original: PipelineOptions, *, stateful: bool = False) -> PipelineOptions:
    """A copy of the options, as they are submitted."""
    options = copy.deepcopy(original)
    portable, worker, setup = (options.view_as(view) for view in (PortableOptions, WorkerOptions, SetupOptions))

    if not is_given(portable, "sdk_worker_parallelism", default=1):
        portable.sdk_worker_parallelism = 0
    if not str(portable.sdk_worker_parallelism).isdecimal():
        raise ValueError(
            f"--sdk_worker_parallelism is {portable.sdk_worker_parallelism!r}: expected a number of processes, "
            "or 0 for one on each core"
        )
    # Beam measures the size of all that it caches, which triples the cost of users' state and saves it nothing.
    if not stateful and not is_given(worker, "max_cache_memory_usage_mb", default=0):
        worker.max_cache_memory_usage_mb = STATE_CACHE_MB
    # Workers log what the user's functions would log if they ran here.
    worker.default_sdk_harness_log_level = worker.default_sdk_harness_log_level or str(logging.getLogger().level)

    # Beam would download Linux wheels for each submission, even if the workers have their environment cached.
    setup.requirements_cache = setup.requirements_cache or "skip"
    # Beam cannot build a setup file whose path has no folder.
    setup.setup_file = setup.setup_file and os.path.abspath(setup.setup_file)
    # It costs a `pip freeze`, and only Dataflow's workers read the outcome.
    options.view_as(DebugOptions).add_experiment("disable_logging_submission_environment")
    return options


def is_given(view: PipelineOptions, name: str, default: int) -> bool:
    """Whether the user set an option, even to Beam's default. Beam keeps no record, so this reads the traces."""
    flags = sys.argv if view._flags is None else view._flags
    if getattr(view, name) != default or any(flag.partition("=")[0] == f"--{name}" for flag in flags):
        return True
    # Keyword arguments are stored first. Defaults follow, in alphabetical order.
    stored = list(view._all_options)
    return any(later < name for later in set(stored[stored.index(name) :]) & set(view._visible_option_list()))
