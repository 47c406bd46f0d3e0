"""A folder that is removed even if this process is killed, which is how a cancelled job's workers end."""

import contextlib
import os
import subprocess
from dataclasses import dataclass

#: It waits for a verdict, and takes the end of its input for "remove".
JANITOR = 'read -r verdict; [ "$verdict" = keep ] || rm -rf -- "$0"'

# Popen warns if it is collected while its process runs.
_janitors: list[subprocess.Popen[bytes]] = []


@dataclass(frozen=True)
class GuardedFolder:
    """A path, and the shell that removes it. The fields are plain values, so that they can cross an `exec`."""

    path: str
    janitor: int
    pipe: int

    @classmethod
    def guard(cls, path: str, lock: int | None = None) -> "GuardedFolder":
        """Starts the janitor, which holds `lock` until it has finished."""
        verdicts, pipe = os.pipe()
        janitor = subprocess.Popen(
            ["/bin/sh", "-c", JANITOR, path],
            stdin=verdicts,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[] if lock is None else [lock],
            # The worker's whole process group is killed with it.
            start_new_session=True,
        )
        _janitors.append(janitor)
        os.close(verdicts)
        return cls(path, janitor.pid, pipe)

    def release(self, *, keep: bool) -> None:
        """Keeps or removes the folder, and waits for the janitor to go."""
        with contextlib.suppress(BrokenPipeError, ChildProcessError):
            os.write(self.pipe, b"keep\n" if keep else b"remove\n")
            os.close(self.pipe)
            os.waitpid(self.janitor, 0)
