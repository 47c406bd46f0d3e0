"""The environment variables through which a submitter, and a worker that changes interpreter, instruct a worker."""

#: The submitter's Python, as `3.11`. It also marks the environments that `FresnelRunner` made.
PYTHON_VERSION = "FRESNEL_SUBMITTER_PYTHON_VERSION"
#: The submitter's Beam, as `2.77.0`.
BEAM_VERSION = "FRESNEL_SUBMITTER_BEAM_VERSION"
#: The interpreter that `bin/python-worker` starts.
INTERPRETER = "FRESNEL_WORKER_PYTHON"
#: What `worker/__main__.py` puts in `sys.path`.
SYS_PATH = "FRESNEL_WORKER_SYS_PATH"
#: An inherited file descriptor that leads to the submitter's stdout.
STDOUT = "FRESNEL_WORKER_STDOUT"
#: The job's folder, if this process has already filled it under another interpreter.
FOLDER = "FRESNEL_WORKER_FOLDER"
