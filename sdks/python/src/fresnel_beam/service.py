"""A job service that belongs to one job, and cannot outlive this process."""

import codecs
import contextlib
import os
import selectors
import subprocess
import sys
import tempfile
import threading
import weakref

from fresnel_beam import binary, contract

READY = "Job service listening on "
#: Longer than the service gives its SDK workers to exit.
STOP_SECONDS = 15
QUOTED_BYTES = 4096


class PrivateService:
    """`fresnel serve` on a free loopback port. Its workers inherit this process's interpreter and surroundings."""

    def __init__(self, slots: int) -> None:
        """Starts it without waiting. With no `slots` it has one for each core."""
        command = [str(binary.find()), "serve", "--listen=127.0.0.1:0", "--exit-with-stdin"]
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._stopped = threading.Event()
        self._stopping = threading.Lock()
        self._last_words = ""
        printed, workers_stdout = os.pipe()
        try:
            self._process = subprocess.Popen(
                [*command, f"--slots={slots}"] if slots else command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                bufsize=0,
                pass_fds=[workers_stdout],
                # A terminal's Ctrl-C is for the submitter, which may catch it and carry on.
                start_new_session=True,
                env={
                    **os.environ,
                    contract.INTERPRETER: sys.executable,
                    contract.SYS_PATH: os.pathsep.join(map(os.path.abspath, sys.path)),
                    contract.STDOUT: str(workers_stdout),
                },
            )
        except BaseException:
            os.close(printed)
            self._log.close()
            raise
        finally:
            os.close(workers_stdout)
        _services.add(self)
        self._relay = threading.Thread(target=self._relay_stdout, args=[printed], name="fresnel-stdout", daemon=True)
        self._relay.start()

    def address(self) -> str:
        """Waits until it listens, and tells where."""
        assert self._process.stdout
        line: str = self._process.stdout.readline().decode(errors="replace")
        if not line.startswith(READY):
            raise RuntimeError(f"Fresnel's job service did not start. {self.stop()}")
        return line.removeprefix(READY).strip()

    def stop(self) -> str:
        """Ends it, with its job and its workers, and describes how it ended."""
        with self._stopping:
            if not self._stopped.is_set():
                self.close_pipes()
                try:
                    self._process.wait(STOP_SECONDS)
                except subprocess.TimeoutExpired:
                    self._process.kill()
                    self._process.wait()
                with self._log:
                    self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - QUOTED_BYTES))
                    self._last_words = self._log.read().decode(errors="replace").strip()
                self._stopped.set()
        self._relay.join()
        status = self._process.returncode
        fate = f"It was killed by signal {-status}" if status < 0 else f"It exited with status {status}"
        return f"{fate}, after writing:\n{self._last_words}" if self._last_words else f"{fate}."

    def close_pipes(self) -> None:
        """The service exits once no process holds its stdin open."""
        for pipe in filter(None, [self._process.stdin, self._process.stdout]):
            pipe.close()

    def _relay_stdout(self, printed: int) -> None:
        """Copies what workers print to `sys.stdout`, which in a notebook is not file descriptor 1.

        Job messages could carry it, but they are dropped when they come too fast, and a pipe makes the writer wait.
        """
        decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")
        with open(printed, "rb", buffering=0) as pipe, selectors.DefaultSelector() as selector:
            selector.register(pipe, selectors.EVENT_READ)
            # A daemon that a user's function started may hold the pipe open for ever.
            while (ready := selector.select(timeout=1)) or not self._stopped.is_set():
                if ready:
                    if not (chunk := pipe.read(1 << 16)):
                        return
                    show(decoder.decode(chunk), "stdout")


def show(text: str, stream_name: str) -> None:
    """Writes a worker's output to `sys.stdout` or `sys.stderr`. The job goes on whether or not anyone reads it."""
    if stream := getattr(sys, stream_name):
        encoding = getattr(stream, "encoding", None) or "utf-8"
        with contextlib.suppress(OSError, ValueError):
            stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
            stream.flush()


_services: weakref.WeakSet[PrivateService] = weakref.WeakSet()


def _disown_services() -> None:
    for service in _services:
        service.close_pipes()


# A forked child, as of multiprocessing, would otherwise keep its parent's services alive.
os.register_at_fork(after_in_child=_disown_services)
