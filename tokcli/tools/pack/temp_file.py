"""A file that is written in the checkpoint, and gets its name only once it is complete."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

import xxhash

from tokcli.tools.pack.manifest import File, checksum


class TempFile:
    """A context manager, which deletes the file unless `finish` has moved it to `path`."""

    def __init__(self, create: Callable[[], BinaryIO], path: str) -> None:
        self._path = path
        self._hasher: xxhash.xxh3_128 | None = xxhash.xxh3_128()
        with self.naming_errors():
            self._file = create()
        self._temp_path = self._file.name

    def __enter__(self) -> TempFile:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self._file.close()
        with suppress(OSError):
            os.unlink(self._temp_path)

    def write(self, data: bytes | memoryview) -> None:
        """Appends to the file and to its checksum."""
        with self.naming_errors():
            self._file.write(data)
        if self._hasher:
            self._hasher.update(data)

    def raw(self) -> BinaryIO:
        """The open file, for any use. `finish` must then read it again for its checksum."""
        self._hasher = None
        return self._file

    def flush(self) -> None:
        with self.naming_errors():
            self._file.flush()

    def finish(self) -> File:
        with self.naming_errors():
            self._file.close()
            digest = self._hasher.hexdigest() if self._hasher else checksum(self._temp_path)
            file = File(os.path.basename(self._path), os.path.getsize(self._temp_path), digest)
            os.replace(self._temp_path, self._path)
        return file

    @contextmanager
    def naming_errors(self) -> Iterator[None]:
        """Gives an error, as of a full disk, the name that the user knows."""
        try:
            yield
        except OSError as error:
            raise OSError(error.errno, error.strerror, self._path) from error
