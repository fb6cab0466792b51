"""Where tokcli keeps its cache, and how it writes a file whole or not at all."""

from __future__ import annotations

import os
import stat

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO


def cache_path(*parts: str) -> str:
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.path.join(os.environ.get("TOKCLI_CACHE") or os.path.join(base, "tokcli"), *parts)


class WholeFile:
    """A context that writes beside `path`, and renames on success. Devices are written directly."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = os.fspath(path)

    def __enter__(self) -> BinaryIO:
        mode = os.stat(self._path).st_mode if os.path.exists(self._path) else None
        if mode is not None and not stat.S_ISREG(mode):
            self._draft = None
            self._file = open(self._path, "wb")
            return self._file
        self._target = os.path.realpath(self._path)
        self._draft = os.path.join(os.path.dirname(self._target), f".{os.urandom(6).hex()}.partial")
        try:
            self._file = open(self._draft, "xb")
        except OSError as error:
            raise OSError(error.errno, error.strerror, self._path) from None
        if mode is not None:
            os.chmod(self._draft, stat.S_IMODE(mode))
        return self._file

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            self._file.close()
            if self._draft and failure is None:
                os.replace(self._draft, self._target)
        finally:
            if self._draft and os.path.exists(self._draft):
                os.unlink(self._draft)


def write_whole(path: str | os.PathLike[str], data: bytes) -> None:
    with WholeFile(path) as file:
        file.write(data)
