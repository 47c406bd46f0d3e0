"""The program that a Fresnel worker starts for a Python environment.

`boot` is the outline. Importing Beam takes a second, and a job's requirements may replace Beam or its libraries, so
only `harness` imports it, once the interpreter is settled.
"""


class BootError(Exception):
    """Why the worker cannot start, in words for the job's submitter."""
