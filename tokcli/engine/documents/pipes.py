"""Pipes, whose first bytes can be looked at and still be read later."""

from __future__ import annotations

import io
import os

from tokcli.engine.util.waiting import WaitingFile

_PIPE_SIZE = 1 << 20
# The pipes that were looked at and are not yet read. Like stdin, they belong to the process.
_unread: dict[tuple[int, int], _Pipe] = {}


class _Pipe:
    def __init__(self, path: str | None) -> None:
        self.file = WaitingFile(path or 0, closefd=bool(path))
        self.kept = bytearray()
        self.has_ended = False  # a terminal would wait again after Ctrl-D


class PipeReader(io.RawIOBase):
    """Reads a pipe, or stdin, from its start. With `keep`, the next reader gets the same bytes."""

    def __init__(self, path: str | None, *, keep: bool) -> None:
        key = _key(path)
        self._pipe = _unread.pop(key) if key in _unread else _Pipe(path)
        if keep:
            _unread[key] = self._pipe
        self._keep = keep
        self._position = 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def has_more(self) -> bool:
        """Whether `read` would return without waiting."""
        if self._position < len(self._pipe.kept):
            return True
        if os.name == "nt":  # its `select` takes only sockets
            return self._pipe.file.seekable()
        import select

        return bool(select.select([self._pipe.file], [], [], 0)[0])

    def read(self, size: int = -1, /) -> bytes:
        """Up to `size` bytes, as soon as there are any."""
        if size < 0:
            return self.readall()
        pipe, start = self._pipe, self._position
        chunk = bytes(pipe.kept[start : start + size])
        if size and not chunk and not pipe.has_ended:
            chunk = pipe.file.read(size)
            pipe.has_ended = not chunk
            if self._keep:
                pipe.kept += chunk
        self._position += len(chunk)
        if start < _PIPE_SIZE <= self._position:
            _widen(pipe.file.fileno())
        return chunk

    def readinto(self, buffer: memoryview, /) -> int:  # type: ignore[override]
        chunk = self.read(len(buffer))
        buffer[: len(chunk)] = chunk
        return len(chunk)

    def close(self) -> None:
        if not getattr(self, "_keep", True):  # unset if opening failed
            self._pipe.file.close()
        super().close()


def has_ended(path: str | None) -> bool:
    """Whether looking at a pipe has come upon its end, so that reading it will not wait."""
    pipe = _unread.get(_key(path))
    return pipe is not None and pipe.has_ended


def _key(path: str | None) -> tuple[int, int]:
    status = os.stat(path or 0)
    return status.st_dev, status.st_ino


def _widen(descriptor: int) -> None:
    """Lets the writer run a block ahead, where the system allows it: the usual pipe is 64 KB."""
    try:
        import fcntl

        fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)
    except (ImportError, AttributeError, OSError):
        pass
