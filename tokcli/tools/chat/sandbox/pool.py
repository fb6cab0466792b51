"""The sandbox's processes, which all threads share.

A worker serves one request at a time, so a caller holds its lock from the request to the answer.
There are a few workers, and each starts its process on first use. One thread needs only the first.
"""

from __future__ import annotations

import atexit
import os
import pickle
import signal
import threading
from itertools import count
from typing import Any

from tokcli.engine.errors import TokcliError
from tokcli.engine.util.threads import thread_count
from tokcli.tools.chat.child import Child, Died

# These come from outside, so the template and the conversation are not at fault.
_KILLS = ("SIGKILL", "SIGTERM", "SIGHUP")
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
        self.child: Child | None = None
        self._compiled: dict[str, int] = {}  # each source's number in the process
        self._is_ready = False  # its pipes hold no part of a request or an answer

    def run(self, source: str, job: object, max_seconds: float) -> tuple[Any, float]:
        child = self._ready_child()
        number = self._compiled.get(source, len(self._compiled))
        new_source = None if source in self._compiled else source
        request = pickle.dumps((number, new_source, job, max_seconds))
        self._is_ready = False
        try:
            problem, result, seconds = pickle.loads(child.ask(request))
        except Died as death:
            raise _cause(death, max_seconds) from None
        self._is_ready = True
        if problem:
            raise SandboxError(problem)
        self._compiled[source] = number
        return result, seconds

    def stop(self) -> None:
        self._is_ready = False
        if self.child:
            self.child.stop()

    def _ready_child(self) -> Child:
        has_room = len(self._compiled) < _MAX_COMPILED_TEMPLATES
        if not (self._is_ready and self.child and self.child.is_running and has_room):
            self.stop()
            self._compiled = {}
            self.child = Child(f"{__package__}.worker")
        return self.child


def _cause(death: Died, max_seconds: float) -> Exception:
    # Where there is no such signal, the watchdog exits with 1.
    if death.code == -getattr(signal, "SIGPROF", -1):
        return SandboxError(f"runs for over {max_seconds:g} seconds")
    for name in _KILLS:
        if death.code == -getattr(signal, name, signal.NSIG):
            return TokcliError(
                f"The process that runs the chat template was killed by {name}. "
                "Check whether memory ran out, and run again."
            )
    return SandboxError("crashed the sandbox")


def _stop_idle_workers() -> None:
    """A worker that a daemon thread is using exits by itself, once its pipes close."""
    for worker in _workers:
        if worker.lock.acquire(blocking=False):
            worker.stop()
            worker.lock.release()


def _reset_after_fork() -> None:
    """The inherited workers are the parent's, and the threads that hold their locks are gone."""
    for index, worker in enumerate(_workers):
        if worker.child:
            worker.child.disown()
        _workers[index] = _Worker()


# At least two, so that one slow template does not hold up every other thread.
_workers = [_Worker() for _ in range(min(max(thread_count(None), 2), _MAX_WORKERS))]
_turns = count()  # when all are busy, threads wait for each worker in turn

atexit.register(_stop_idle_workers)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_after_fork)
