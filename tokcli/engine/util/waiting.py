"""Reads and writes a standard stream that another process has made non-blocking.

That mode belongs to the pipe or terminal, which is shared: Node, ssh and some CI runners switch it
on, at any time. Python's own files then drop what does not fit, and take "no data yet" for the end.
Switching the mode off would break the other process, so this waits until the stream is ready.
"""

from __future__ import annotations

import io

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, WriteableBuffer


class WaitingFile(io.FileIO):
    """A raw file that behaves as a blocking one does, whatever the mode of its descriptor."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size is None or size < 0:
            return self.readall()
        while (data := super().read(size)) is None:
            self._wait()
        return data

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self.read(1 << 16), b""))

    def readinto(self, buffer: WriteableBuffer, /) -> int:
        while (size := super().readinto(buffer)) is None:
            self._wait()
        return size

    def write(self, data: ReadableBuffer, /) -> int:
        while (size := super().write(data)) is None:
            self._wait()
        return size

    def _wait(self) -> None:
        import select

        select.select([self] if self.readable() else [], [self] if self.writable() else [], [])


def open_stdin() -> io.BufferedReader:
    """Closing the result leaves stdin itself open."""
    return io.BufferedReader(WaitingFile(0, closefd=False))


def open_output(descriptor: int) -> io.BufferedWriter:
    """Closing the result leaves `descriptor` open. Its buffer completes every short write."""
    return io.BufferedWriter(WaitingFile(descriptor, "w", closefd=False))
