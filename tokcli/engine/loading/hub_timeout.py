"""Gives up on a call to the hub's client that makes no progress.

Left alone, the client waits as long as its variables say, which on a machine with a mirror may be
for ever, and then tries five times more. It has no way to cancel a call, so the call runs in a
thread that can be left behind.
"""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import Any, TypeVar

from huggingface_hub import constants
from tqdm import tqdm

Result = TypeVar("Result")

_THREAD = "tokcli-hub"
_CHUNK_BYTES = 16 << 10
_STOP_SECONDS = 0.2


class Watchdog:
    """Runs one call, and raises `TimeoutError` once it has been idle for `seconds`.

    The client lets one run at a time download a file. A call that may be waiting for its turn is
    not idle while `is_waiting` says so.

    Attributes:
        bar: The class of progress bar to give to a download. It draws nothing.
        is_downloading: Whether the call has begun a download of its own.
    """

    def __init__(self, seconds: float, is_waiting: Callable[[], bool] = lambda: False) -> None:
        self._is_waiting = is_waiting
        self.is_downloading = False
        self._seconds = seconds
        self._last_progress = time.monotonic()
        self._abandoned = False
        watchdog = self

        class Bar(tqdm):  # type: ignore[type-arg]  # generic only in its stubs
            def __init__(self, *arguments: Any, **options: Any) -> None:
                super().__init__(*arguments, **{**options, "disable": True})
                watchdog.is_downloading, watchdog._last_progress = True, time.monotonic()

            def update(self, n: float | None = 1) -> None:
                if watchdog._abandoned:
                    raise TimeoutError  # ends the thread
                watchdog._last_progress = time.monotonic()

        self.bar = Bar

    def run(self, call: Callable[[], Result], extra: Callable[[], float] | None = None) -> Result:
        """`extra` is asked once, when a download seems stalled, for more seconds to allow."""
        future: Future[Result] = Future()

        def work() -> None:
            try:
                future.set_result(call())
            except Exception as error:
                future.set_exception(error)

        for handler in logging.getLogger("huggingface_hub").handlers:
            handler.addFilter(_is_from_elsewhere)
        thread = threading.Thread(target=work, name=_THREAD, daemon=True)
        try:
            with _small_chunks():
                thread.start()
                self._wait(future)
                if extra and not future.done() and self.is_downloading:
                    self._seconds += extra()
                    self._wait(future)
            if not future.done():
                raise TimeoutError
            return future.result()
        finally:
            self._abandoned = True
            if thread.is_alive():  # at its next chunk, the client stops and deletes its file
                thread.join(_STOP_SECONDS)

    def _wait(self, future: Future[Any]) -> None:
        while not future.done():
            left = self._last_progress + self._seconds - time.monotonic()
            if left > 0:
                wait([future], left)
            elif not self.is_downloading and self._is_waiting():
                self._last_progress = time.monotonic()
            else:
                return


def _is_from_elsewhere(record: logging.LogRecord) -> bool:
    """The client logs each retry to stderr, and the engine never prints."""
    return record.threadName != _THREAD


@contextmanager
def _small_chunks() -> Iterator[None]:
    """The client reports progress once in 10 MB, which on a slow line would look like a stall."""
    usual, constants.DOWNLOAD_CHUNK_SIZE = constants.DOWNLOAD_CHUNK_SIZE, _CHUNK_BYTES
    try:
        yield
    finally:
        if usual != _CHUNK_BYTES:  # otherwise another thread's call will restore it
            constants.DOWNLOAD_CHUNK_SIZE = usual
