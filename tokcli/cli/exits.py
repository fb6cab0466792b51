"""How every command ends: an exit code and, for an error, one or two lines."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` would import enum, which is slow
import errno
import os
import sys
import time

from tokcli import _native
from tokcli.cli import streams
from tokcli.engine.errors import CheckFailed, Message, TokcliError
from tokcli.render.common.progress import say

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

CHECK_FAILED = 1
ERROR = 2
INTERRUPTED = 130
PIPE_CLOSED = 141

_CLEAN_UP_SECONDS = 5  # for which a further signal does not interrupt the cleaning up
_OUT_OF_MEMORY = "Out of memory. Try fewer --threads, or shorter documents, as with --lines."
# How running out of memory is worded by threading, the dynamic loader, our Rust, and PyO3.
_SIGNS_OF_NO_MEMORY = (
    "can't start new thread",
    "failed to map segment",
    "out of memory",
    "PyObject pointer is null",
)


class _Termination:
    """Turns SIGTERM and SIGHUP into an exception, so that temporary files are removed.

    A signal that is ignored stays ignored, as `nohup` asks.
    """

    def __init__(self) -> None:
        self.code: int | None = None  # the exit code, once a signal has come
        self._quiet_until = 0.0
        for name in "SIGTERM", "SIGHUP":  # Windows has no SIGHUP
            number = getattr(_signal, name, None)
            if number and _signal.getsignal(number) != _signal.SIG_IGN:
                _signal.signal(number, self._unwind)

    def _unwind(self, number: int, _: object) -> None:
        # `timeout`, systemd and a closing terminal each send two signals in a row.
        if time.monotonic() < self._quiet_until:
            return
        self._quiet_until = time.monotonic() + _CLEAN_UP_SECONDS
        self.code = 128 + number
        streams.discard_output()
        raise SystemExit(self.code)


def run(command: Callable[[], int]) -> int:
    debugging = os.environ.get("TOKCLI_DEBUG", "") not in ("", "0")
    if not debugging:
        _native.silence_panics()
    _native.exit_when_out_of_memory(f"error: {_OUT_OF_MEMORY}\n", ERROR)
    termination = _Termination()
    try:
        streams.prepare()
        code = command()
        sys.stdout.flush()
        return termination.code or code  # a finalizer swallows the exception of a signal
    except BaseException as failure:  # a Rust panic is not an Exception
        return termination.code or _end(failure, debugging)


def _end(failure: BaseException, debugging: bool) -> int:
    if isinstance(failure, SystemExit):
        # Typer and rich both answer a closed pipe with an exit of their own.
        if not isinstance(failure.__context__, BrokenPipeError):
            raise failure
        failure = failure.__context__
    if isinstance(failure, KeyboardInterrupt) or _is_closed_pipe(failure):
        streams.discard_output()
        return INTERRUPTED if isinstance(failure, KeyboardInterrupt) else PIPE_CLOSED
    try:
        if sys.stdout:
            sys.stdout.flush()
    except OSError:
        streams.discard_output()
    if debugging:
        sys.excepthook(type(failure), failure, failure.__traceback__)
    failed_check = isinstance(failure, CheckFailed)
    say("failed" if failed_check else "error", describe(failure))
    return CHECK_FAILED if failed_check else ERROR


def _is_closed_pipe(failure: BaseException) -> bool:
    if os.name == "nt" and isinstance(failure, OSError) and failure.filename is None:
        return failure.errno in (errno.EPIPE, errno.EINVAL)
    return isinstance(failure, BrokenPipeError)


def describe(failure: BaseException) -> str:
    from tokcli.engine.documents.sources import MissingFile

    if isinstance(failure, MissingFile):
        from tokcli.cli.corrections import for_missing_file

        advice = for_missing_file(failure.path, sys.argv[1:])
        return f"{failure}\n{advice}" if advice else str(failure)
    if isinstance(failure, TokcliError):
        return Message.of(failure)
    if _is_out_of_memory(failure):
        return _OUT_OF_MEMORY
    if isinstance(failure, OSError) and failure.strerror:
        if failure.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            name = failure.filename or "the output"
            return f"Cannot write {name}: {failure.strerror}. Make room, or write elsewhere."
        name = failure.filename2 or failure.filename
        return f"{name}: {failure.strerror}." if name else f"{failure.strerror}."
    reason = str(failure).partition("\n")[0]
    return (
        f"tokcli has a bug ({type(failure).__name__}: {reason}).\n"
        "Please report it, with the traceback that TOKCLI_DEBUG=1 shows."
    )


def _is_out_of_memory(failure: BaseException) -> bool:
    if isinstance(failure, OSError):
        return failure.errno == errno.ENOMEM
    return isinstance(failure, MemoryError) or any(s in str(failure) for s in _SIGNS_OF_NO_MEMORY)
