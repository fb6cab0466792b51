"""Processes that each run a copy of one job, since threads would all wait for the GIL.

A worker does a batch's records in turn, and stops at the first that raises an error. The caller
then does the rest itself. So every error is raised in the caller, at its place in the input.

A worker runs no template either: like the caller, it has a sandbox of its own.
"""

from __future__ import annotations

import io
import pickle
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, Any, NoReturn

from tokcli import _native
from tokcli.engine.errors import Message, Option, TokcliError
from tokcli.engine.loading.image_cache import image_path
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.runtime.encoding import NO_LOSSES, Losses
from tokcli.engine.tokenizer import Tokenizer
from tokcli.tools.chat.child import Child, Died, answer, requests
from tokcli.tools.chat.findings import Findings

Found = list[tuple[dict[str, str], Losses]]  # for each `Findings` of the job


class Workers:
    """Each thread that calls `run` at the same time gets a process. `job` must pickle."""

    def __init__(self, job: Callable[[Any], Any]) -> None:
        pickler = _JobPickler(file := io.BytesIO())
        pickler.dump(job)
        pickler.dump(pickler.findings)
        self._job, self._findings = file.getvalue(), pickler.findings
        self._idle: SimpleQueue[Child] = SimpleQueue()
        self._started: list[Child] = []
        self.stop = weakref.finalize(self, _stop, self._started)

    def run(self, items: Sequence[Any]) -> tuple[list[Any], Found]:
        """The results of the first items, usually all. Give what was found to `report`."""
        try:
            child, job = self._idle.get_nowait(), None
        except Empty:
            child, job = Child(__name__), self._job
            self._started.append(child)
        try:
            done: tuple[list[Any], Found] = pickle.loads(child.ask(pickle.dumps((job, items))))
        except Died:
            raise TokcliError(
                Message("A worker process died. If memory ran out, lower {}.", Option("threads"))
            ) from None
        self._idle.put(child)
        return done

    def report(self, found: Found) -> None:
        for findings, (warnings, losses) in zip(self._findings, found, strict=False):
            findings.add(warnings, losses)


def _stop(children: list[Child]) -> None:
    """A worker's sandbox ends with it."""
    for child in children:
        child.stop()


class _JobPickler(pickle.Pickler):
    """Leaves the observer behind, and sends a tokenizer as the path of its cached image."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self.findings: list[Findings] = []

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, Findings):
            self.findings.append(value)
            return Findings, (SILENT,)
        if isinstance(value, Observer):
            return Observer, ()
        if isinstance(value, Tokenizer) and (path := image_path(value.engine)):
            return tokenizer_of_image, (value.name, path)
        return NotImplemented


def tokenizer_of_image(name: str, path: str) -> Tokenizer:
    def read() -> NoReturn:
        raise TokcliError(f"The definition of {name} is in the process that loaded it.")

    return Tokenizer(name, _native.Engine(path), read)


def _serve() -> None:
    """A request is a batch. The first also brings the job, and then its `Findings`."""
    for request in requests():
        pickled_job, items = pickle.loads(request)
        if pickled_job:
            unpickler = pickle.Unpickler(io.BytesIO(pickled_job))
            job, findings = unpickler.load(), unpickler.load()
        results = []
        with suppress(Exception):  # the caller will meet it too, and report it
            for item in items:
                results.append(job(item))
        try:
            done = pickle.dumps((results, [(one.warnings, one.losses) for one in findings]))
        except RecursionError:  # a result may hold its record, which JSON can nest more deeply
            done = pickle.dumps(([], []))
        answer(done)
        for one in findings:
            one.losses = NO_LOSSES


if __name__ == "__main__":
    _serve()
