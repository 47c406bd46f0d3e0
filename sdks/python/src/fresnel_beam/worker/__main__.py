"""Starts a worker with the `sys.path` that it was handed. It runs as a file, since that path may be what finds it."""

import os
import sys

if __name__ == "__main__":
    if inherited := os.environ.pop("FRESNEL_WORKER_SYS_PATH", None):
        # What remains of this interpreter's own path comes from a job's .pth files.
        sys.path[:] = dict.fromkeys([*inherited.split(os.pathsep), *sys.path])

    from fresnel_beam.worker.boot import main

    main()
