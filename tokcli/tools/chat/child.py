"""A child process that answers one request at a time, and ends when its parent does.

Requests and answers are pickled. Each crosses a pipe after its own size, in 8 bytes.
"""

from __future__ import annotations

import os
import select
import signal
import sys
import threading
from collections.abc import Iterator
from typing import IO, cast

# A fork waits while a process is being started. The fork would otherwise inherit the child's own
# ends of the pipes, and keep them open, so that the parent would never see the child die.
_start_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_start_lock.acquire,
        after_in_parent=_start_lock.release,
        after_in_child=_start_lock.release,
    )


class Died(Exception):
    """The child ended before it answered. `code` is its exit code, or minus its signal."""

    def __init__(self, code: int) -> None:
        self.code = code


class Child:
    """The parent's side. The child runs `module`, which calls `requests` and `answer`."""

    def __init__(self, module: str) -> None:
        with _start_lock:
            import subprocess  # slow, and an estimate of a request never needs it

            # The child must import this copy of tokcli, which the caller may have put on the path.
            # -P and the filter leave out the working folder, where any user's file could lie.
            path = os.pathsep.join(filter(None, map(str, sys.path)))
            # The pipes are unbuffered, so a fork has no copy of a request to flush.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", module],
                env=os.environ | {"PYTHONPATH": path},
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._answers = cast(IO[bytes], self._process.stdout)

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def ask(self, request: bytes) -> bytes:
        """Whatever goes wrong, the child is stopped, since a pipe may hold half a message."""
        try:
            _send(self._requests, request)
            return _receive(self._answers)
        except BaseException as error:
            self.stop()
            if isinstance(error, EOFError | OSError):
                raise Died(self._process.returncode) from None
            raise

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        self.disown()

    def disown(self) -> None:
        """Closes our ends of the pipes, and sends the process no signal."""
        self._requests.close()
        self._answers.close()
        if self._process.returncode is None:
            self._process.returncode = 0  # or `Popen` would warn that it is still running


def requests() -> Iterator[bytes]:
    """The child's side: each request, until the parent closes the pipe."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends us
    if sys.platform == "linux":
        threading.Thread(target=_exit_with_parent, daemon=True).start()
    while True:
        try:
            yield _receive(sys.stdin.buffer)
        except EOFError:
            return


def answer(data: bytes) -> None:
    _send(sys.stdout.buffer, data)


def _exit_with_parent() -> None:
    """A killed parent stops no child, and a busy child does not see its input end."""
    poll = select.poll()
    poll.register(sys.stdout, 0)  # which still reports that the pipe has lost its reader
    poll.poll()
    os._exit(0)


def _send(pipe: IO[bytes], data: bytes) -> None:
    unsent = memoryview(len(data).to_bytes(8) + data)
    while unsent:
        unsent = unsent[pipe.write(unsent) :]
    pipe.flush()


def _receive(pipe: IO[bytes]) -> bytes:
    return _read_exactly(pipe, int.from_bytes(_read_exactly(pipe, 8)))


def _read_exactly(pipe: IO[bytes], size: int) -> bytes:
    parts = []
    while size:
        if not (part := pipe.read(min(size, 1 << 16))):
            raise EOFError
        parts.append(part)
        size -= len(part)
    return b"".join(parts)
