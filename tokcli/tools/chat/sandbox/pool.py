"""The sandbox's processes, which all threads share.

A worker serves one request at a time, so a caller holds its lock from the request to the answer.
There are a few workers, and each starts its process on first use. One thread needs only the first.
"""

from __future__ import annotations

import atexit
import os
import pickle
import signal
import sys
import threading
from itertools import count
from typing import IO, TYPE_CHECKING, Any, cast

from tokcli.engine.util.threads import thread_count

if TYPE_CHECKING:
    from subprocess import Popen

_MAX_WORKERS = 8
_MAX_COMPILED_TEMPLATES = 256  # in one process, which is then replaced to free them


class SandboxError(Exception):
    """Why a template cannot be run, as the rest of a sentence that starts with its name."""


def run(source: str, job: object, max_seconds: float) -> tuple[Any, float]:
    """Runs `job` under the template `source`, and gives the result and the seconds that it took."""
    free = (worker for worker in _workers if not worker.lock.locked())
    worker = next(free, None) or _workers[next(_turns) % len(_workers)]
    with worker.lock:  # unlike taking a worker from a queue, Ctrl-C cannot leave this half done
        return worker.run(source, job, max_seconds)


class _Worker:
    """Our side of `worker.serve`."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._process: Popen[bytes] | None = None
        self._compiled: dict[str, int] = {}  # each source's number in the process
        self._is_ready = False  # its pipes hold no part of a request or an answer

    def run(self, source: str, job: object, max_seconds: float) -> tuple[Any, float]:
        process = self._ready_process()
        number = self._compiled.get(source, len(self._compiled))
        new_source = None if source in self._compiled else source
        request = pickle.dumps((number, new_source, job, max_seconds))
        self._is_ready = False
        try:
            problem, result, seconds = pickle.loads(_exchange(process, request))
        except (EOFError, OSError):
            self.stop()
            # Where there is no such signal, the watchdog exits with 1.
            if process.returncode == -getattr(signal, "SIGPROF", -1):
                raise SandboxError(f"runs for over {max_seconds:g} seconds") from None
            raise SandboxError("crashed the sandbox") from None
        except BaseException:  # Ctrl-C: nobody will read the answer
            self.stop()
            raise
        self._is_ready = True
        if problem:
            raise SandboxError(problem)
        self._compiled[source] = number
        return result, seconds

    def stop(self) -> None:
        self._is_ready = False
        if self._process is not None:
            self._process.kill()
            self._process.wait()
        self.disown()

    def disown(self) -> None:
        """Closes our ends of the pipes, and sends the process no signal."""
        process, self._process = self._process, None
        if process is not None:
            for pipe in _pipes(process):
                pipe.close()
            if process.returncode is None:
                process.returncode = 0  # or `Popen` would warn that it is still running

    def _ready_process(self) -> Popen[bytes]:
        if (
            self._is_ready
            and self._process is not None
            and self._process.poll() is None
            and len(self._compiled) < _MAX_COMPILED_TEMPLATES
        ):
            return self._process
        self.stop()
        self._compiled = {}
        with _start_lock:
            import subprocess  # slow, and an estimate of a request never needs it

            # The pipes are unbuffered, so a forked child has no copy of a request to flush.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.worker"],  # -P: import no user's file
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        return self._process


def _pipes(process: Popen[bytes]) -> tuple[IO[bytes], IO[bytes]]:
    return cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout)


def _exchange(process: Popen[bytes], request: bytes) -> bytes:
    """Sends a request, and reads the answer, which follows its own size in 8 bytes."""
    requests, answers = _pipes(process)
    unsent = memoryview(request)
    while unsent:
        unsent = unsent[requests.write(unsent) :]
    return _read_exactly(answers, int.from_bytes(_read_exactly(answers, 8)))


def _read_exactly(pipe: IO[bytes], size: int) -> bytes:
    parts = []
    while size:
        if not (part := pipe.read(min(size, 1 << 16))):
            raise EOFError
        parts.append(part)
        size -= len(part)
    return b"".join(parts)


def _stop_idle_workers() -> None:
    """A worker that a daemon thread is using exits by itself, once its pipes close."""
    for worker in _workers:
        if worker.lock.acquire(blocking=False):
            worker.stop()
            worker.lock.release()


def _reset_after_fork() -> None:
    """The inherited workers are the parent's, and the threads that hold their locks are gone."""
    for index, worker in enumerate(_workers):
        worker.disown()
        _workers[index] = _Worker()
    _start_lock.release()


# At least two, so that one slow template does not hold up every other thread.
_workers = [_Worker() for _ in range(min(max(thread_count(None), 2), _MAX_WORKERS))]
_turns = count()  # when all are busy, threads wait for each worker in turn
# A fork waits while a process is being started. The child would otherwise inherit the worker's own
# ends of the pipes, and keep them open, so that the parent would never see the worker die.
_start_lock = threading.RLock()

atexit.register(_stop_idle_workers)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_start_lock.acquire,
        after_in_parent=_start_lock.release,
        after_in_child=_reset_after_fork,
    )
