"""Where tokcli keeps its files, and how it reads one up to a limit and writes one atomically."""

from __future__ import annotations

import errno
import os
import stat

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

    from tokcli.engine.util.scratch import ScratchFolder

PACKAGE_FOLDER = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
_OPEN_FILES = "/proc/self/fd"


def cache_path(*parts: str) -> str:
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.path.join(os.environ.get("TOKCLI_CACHE") or os.path.join(base, "tokcli"), *parts)


def is_folder(path: str | os.PathLike[str]) -> bool:
    """A name that ends in a slash or has no extension means a folder, unless a file has it."""
    name = os.fspath(path)
    if os.path.exists(name):
        return os.path.isdir(name)
    return name.endswith(("/", os.sep)) or not os.path.splitext(name)[1]


def is_pipe_or_device(path: str | os.PathLike[str]) -> bool:
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))


class AtomicFile:
    """A context that writes a temporary file, and renames it to `path` on success.

    On Linux that file has no name until it is complete (O_TMPFILE), so even `kill -9` leaves
    nothing behind. Elsewhere it is in a `ScratchFolder`. A device or a pipe is written directly.
    Without `follow_link`, a symbolic link is itself replaced, and its target stays as it is.
    """

    def __init__(self, path: str | os.PathLike[str], *, follow_link: bool = True) -> None:
        self._path = os.fspath(path)
        self._replaces_link = not follow_link and os.path.islink(path)
        self._scratch: ScratchFolder | None = None
        self._temporary: str | None = None
        self._unnamed: int | None = None

    def __enter__(self) -> BinaryIO:
        exists = os.path.exists(self._path) and not self._replaces_link
        mode = os.stat(self._path).st_mode if exists else None
        if self._path.endswith(os.sep) or (mode is not None and not stat.S_ISREG(mode)):
            self._file = open(self._path, "wb")
            return self._file
        if mode is not None and not os.access(self._path, os.W_OK):  # a rename would not ask
            raise OSError(errno.EACCES, os.strerror(errno.EACCES), self._path)
        self._target = self._path if self._replaces_link else os.path.realpath(self._path)
        self._folder = os.path.dirname(self._target) or os.curdir
        self._unnamed = _open_unnamed(self._folder)
        try:
            file = self._temporary_name() if self._unnamed is None else self._unnamed
            self._file = open(file, "xb")
            if mode is not None:
                os.chmod(file, stat.S_IMODE(mode))
        except OSError as error:
            self._remove_scratch()
            raise OSError(error.errno, error.strerror, self._path) from None
        return self._file

    def __exit__(self, kind: object, failure: BaseException | None, traceback: object) -> None:
        try:
            with self._file:
                if failure is None and self._unnamed is not None:
                    self._file.flush()
                    try:
                        _link(self._unnamed, self._target)
                    except FileExistsError:  # only a rename can replace a file
                        _link(self._unnamed, self._temporary_name())
            if failure is None and self._temporary:
                os.replace(self._temporary, self._target)
        except OSError as error:
            if failure is None:  # otherwise the first failure is the one to report
                raise OSError(error.errno, error.strerror, self._path) from None
        finally:
            self._remove_scratch()
        if isinstance(failure, OSError) and failure.errno and failure.filename is None:
            failure.filename = self._path

    def _temporary_name(self) -> str:
        from tokcli.engine.util.scratch import ScratchFolder

        scratch = ScratchFolder(self._folder)
        self._temporary = os.path.join(scratch.__enter__(), "file")
        self._scratch = scratch
        return self._temporary

    def _remove_scratch(self) -> None:
        if self._scratch:
            self._scratch.__exit__()


def _link(descriptor: int, path: str) -> None:
    # Only with a `src_dir_fd`, which goes unused, does Python follow the link in /proc.
    os.link(f"{_OPEN_FILES}/{descriptor}", path, src_dir_fd=descriptor)


def _open_unnamed(folder: str) -> int | None:
    """None where the system or the file system has no such files."""
    try:
        if os.path.isdir(_OPEN_FILES):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    except (AttributeError, OSError):
        pass
    return None


def read_limited(source: str | os.PathLike[str] | BinaryIO, max_bytes: int) -> bytes | None:
    """A file's bytes, or None if it has more than `max_bytes`. A pipe is read only that far.

    `source` is a path, or an open file of which nothing has been consumed.
    """
    if isinstance(source, str | os.PathLike):
        with open(source, "rb") as file:
            return read_limited(file, max_bytes)
    size = os.fstat(source.fileno()).st_size
    if size > max_bytes:
        return None
    data = source.read(size or max_bytes + 1)  # a pipe has no size
    return data if len(data) <= max_bytes else None


def holds(path: str | os.PathLike[str], data: bytes) -> bool:
    """Whether `path` is a readable file with exactly this content."""
    try:
        return os.path.isfile(path) and read_limited(path, len(data)) == data
    except OSError:
        return False


def write_atomic(path: str | os.PathLike[str], data: bytes) -> None:
    with AtomicFile(path) as file:
        file.write(data)
