"""Where tokcli keeps its cache, and how it writes a file whole or not at all."""

from __future__ import annotations

import errno
import os
import stat

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

PACKAGE_FOLDER = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
_OPEN_FILES = "/proc/self/fd"


def cache_path(*parts: str) -> str:
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.path.join(os.environ.get("TOKCLI_CACHE") or os.path.join(base, "tokcli"), *parts)


class AtomicFile:
    """A context that writes a draft, and renames it on success. Devices are written directly.

    On Linux the draft has no name until it is complete, so even `kill -9` leaves nothing behind.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = os.fspath(path)
        self._draft: str | None = None
        self._nameless: int | None = None

    def __enter__(self) -> BinaryIO:
        mode = os.stat(self._path).st_mode if os.path.exists(self._path) else None
        if self._path.endswith(os.sep) or (mode is not None and not stat.S_ISREG(mode)):
            self._file = open(self._path, "wb")
            return self._file
        if mode is not None and not os.access(self._path, os.W_OK):  # a rename would not ask
            raise OSError(errno.EACCES, os.strerror(errno.EACCES), self._path)
        self._target = os.path.realpath(self._path)
        folder = os.path.dirname(self._target)
        self._draft = os.path.join(folder, f".{os.urandom(6).hex()}.partial")
        self._nameless = _open_nameless(folder)
        try:
            self._file = open(self._draft if self._nameless is None else self._nameless, "xb")
        except OSError as error:
            raise OSError(error.errno, error.strerror, self._path) from None
        if mode is not None:
            os.chmod(self._draft if self._nameless is None else self._nameless, stat.S_IMODE(mode))
        return self._file

    def __exit__(self, kind: object, failure: BaseException | None, traceback: object) -> None:
        try:
            with self._file:
                if failure is None and self._draft and self._nameless is not None:
                    self._file.flush()
                    # Only with a `src_dir_fd`, which goes unused, does Python follow this link.
                    link = f"{_OPEN_FILES}/{self._nameless}"
                    os.link(link, self._draft, src_dir_fd=self._nameless)
            if failure is None and self._draft:
                os.replace(self._draft, self._target)
        except OSError as error:
            if failure is None:  # else it is only the first failure's echo
                raise OSError(error.errno, error.strerror, self._path) from None
        finally:
            if self._draft and os.path.exists(self._draft):
                os.unlink(self._draft)
        if isinstance(failure, OSError) and failure.errno and failure.filename is None:
            failure.filename = self._path


def _open_nameless(folder: str) -> int | None:
    """None where the system or the file system has no such files."""
    try:
        if os.path.isdir(_OPEN_FILES):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    except (AttributeError, OSError):
        pass
    return None


def write_atomic(path: str | os.PathLike[str], data: bytes) -> None:
    with AtomicFile(path) as file:
        file.write(data)
