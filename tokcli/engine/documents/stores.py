"""The base classes for bytes that are not in a local file."""

from __future__ import annotations

import io

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Store:
    """Holds the bytes of one source, such as an object at a URL or a member of an archive."""

    def open(self) -> Any:
        """A binary file, whose errors are all `TokcliError`s."""
        raise NotImplementedError

    def can_seek(self) -> bool:
        return True

    def seeks_quickly(self) -> bool:
        return self.can_seek()

    def version(self) -> object:
        """A JSON value that changes whenever the bytes do, or None if there is none."""
        return None

    def changed_since(self, moment: int) -> bool:
        """Whether the bytes may have changed since this time, in nanoseconds."""
        return True

    def make_absolute(self) -> None:
        """Makes the store readable from another working folder."""


class Stream(io.RawIOBase):
    """A file that is defined by `_read`, and that can seek if it is given a `size`."""

    def __init__(self, size: int | None = None) -> None:
        self._size = size
        self._position = 0

    def _read(self, size: int) -> bytes:
        """Up to `size` bytes from `_position`. It is not asked for any past the file's size."""
        raise NotImplementedError

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._size is not None

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        position = offset + (0, self._position, self._size or 0)[whence]
        if position < 0 or not self.seekable():
            raise io.UnsupportedOperation("cannot seek there")
        self._position = position
        return position

    def read(self, size: int = -1, /) -> bytes:
        if size < 0:
            return b"".join(iter(lambda: self.read(1 << 20), b""))
        if self._size is not None:
            size = min(size, self._size - self._position)
        chunk = self._read(size) if size > 0 else b""
        self._position += len(chunk)
        return chunk

    def readall(self) -> bytes:
        return self.read()

    def readinto(self, buffer: memoryview, /) -> int:  # type: ignore[override]
        chunk = self.read(len(buffer))
        buffer[: len(chunk)] = chunk
        return len(chunk)
