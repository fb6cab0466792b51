"""Temporary folders that do not stay for ever, even after `kill -9`.

Each holds a file that its owner keeps locked. The system drops the lock when the owner dies, so the
next run that makes a folder in the same place can tell the abandoned ones, and deletes them.
"""

from __future__ import annotations

import os
import sys
import time

if sys.platform != "win32":
    import fcntl

_PREFIX, _SUFFIX = ".tokcli-", ".partial"
_LOCK, _CONTENTS = "lock", "files"
# Some network file systems keep a lock on one machine, so another's folder must also be this old.
_OTHER_HOST_SECONDS = 7 * 24 * 3600


class ScratchFolder:
    """A context that gives a new, empty folder under `parent`, and deletes what is left of it.

    The folder has the usual permissions, so it may be renamed to become the result.
    """

    def __init__(self, parent: str | os.PathLike[str]) -> None:
        self._parent = os.fspath(parent)
        self._lock: int | None = None

    def __enter__(self) -> str:
        remove_abandoned(self._parent)
        try:
            while self._lock is None:  # another run may take it for abandoned before it is locked
                name = _own_prefix() + os.urandom(6).hex() + _SUFFIX
                self._path = os.path.join(self._parent, name)
                os.mkdir(self._path, 0o700)
                self._lock = _claim(self._path, is_new=True)
            os.mkdir(contents := os.path.join(self._path, _CONTENTS))
        except BaseException as failure:
            self.__exit__()
            if isinstance(failure, OSError):
                raise OSError(failure.errno, failure.strerror, self._parent) from None
            raise
        return contents

    def __exit__(self, *_: object) -> None:
        _remove(self._path, self._lock)


def is_scratch(name: str) -> bool:
    return name.startswith(_PREFIX) and name.endswith(_SUFFIX)


def _own_prefix() -> str:
    host = "" if sys.platform == "win32" else os.uname().nodename
    return f"{_PREFIX}{host.encode(errors='replace').hex()}-"


def _claim(folder: str, *, is_new: bool) -> int | None:
    """Locks a scratch folder. None if another run holds it, or has just deleted it."""
    path = os.path.join(folder, _LOCK)
    try:
        lock = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    except FileNotFoundError:
        return None
    try:
        if sys.platform != "win32":
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(lock), os.stat(path)):
            return lock
    except (BlockingIOError, FileNotFoundError):
        pass
    except OSError:  # the file system has no locks, so no run can claim another's folder
        if is_new:
            return lock
    os.close(lock)
    return None


def remove_abandoned(parent: str) -> None:
    if sys.platform == "win32":
        return
    try:
        entries = [entry for entry in os.scandir(parent) if is_scratch(entry.name)]
    except OSError:
        return
    for entry in entries:
        try:
            status = entry.stat(follow_symlinks=False)
            is_ours = entry.is_dir(follow_symlinks=False) and status.st_uid == os.geteuid()
            is_old = time.time() - status.st_mtime > _OTHER_HOST_SECONDS
            may_claim = is_ours and (is_old or entry.name.startswith(_own_prefix()))
            if may_claim and (lock := _claim(entry.path, is_new=False)) is not None:
                _remove(entry.path, lock)
        except OSError:
            pass


def _remove(folder: str, lock: int | None) -> None:
    """The lock's file is deleted while it is held, so that no run locks one that is about to go.

    It is closed before the folder is deleted, since NFS keeps an open file under another name.
    """
    path = os.path.join(folder, _LOCK)
    try:
        try:
            for inner, _, names in os.walk(os.path.join(folder, _CONTENTS), topdown=False):
                for name in names:
                    os.unlink(os.path.join(inner, name))
                os.rmdir(inner)
            if lock is not None and sys.platform != "win32":
                os.unlink(path)
        finally:
            if lock is not None:
                os.close(lock)
        if lock is not None and sys.platform == "win32":  # which deletes no open file
            os.unlink(path)
        os.rmdir(folder)
    except OSError:  # the next run tries again
        pass
