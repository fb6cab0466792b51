"""The members of tar and zip archives, as sources that are read in place."""

from __future__ import annotations

import io
import math
import os
import posixpath
import stat
import tarfile
import threading
import weakref
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from tokcli.engine.documents.folders.rewinding import RewindingReader
from tokcli.engine.documents.folders.tree import Link, sort_key
from tokcli.engine.documents.sources import BadInput, Source, damaged
from tokcli.engine.documents.spool import Spool
from tokcli.engine.documents.stores import Store, Stream
from tokcli.engine.documents.streams import open_source, open_stored
from tokcli.engine.errors import TokcliError

MAX_MEMBERS = 250_000
MAX_DEPTH = 3
MAX_GROWTH = 200
FREE_BYTES = 1 << 30  # up to this size, content may grow by any factor
MAX_HEADER_BYTES = 64 << 20
MAX_PATH_CHARS = 4096
MAX_PATH_DEPTH = 100
_HEADER_LIMIT = f"A header or the list of members is limited to {MAX_HEADER_BYTES >> 20} MiB"
_ZIP_ENTRY = b"PK\1\2"  # starts each entry in a zip file's list of members
_UTF8_NAME = 0x800  # a flag of a zip member

# The open archives, by last use. Only a few stay open, since a folder may hold thousands.
_opened: dict[weakref.ref[Archive], None] = {}
_MAX_OPENED = 4
_lock = threading.RLock()  # members share their archive's file position


def _renew_lock() -> None:
    global _lock
    _lock = threading.RLock()


if hasattr(os, "register_at_fork"):  # the thread that holds the lock does not exist in a child
    os.register_at_fork(after_in_child=_renew_lock)


class Archive:
    """A tar or zip file. It pickles, and is opened again where a member is read."""

    def __init__(self, source: Source, *, is_zip: bool) -> None:
        if source.size is None:  # a pipe is kept as it was sent, since it is read more than once
            with open_stored(source) as file:
                spool = Spool(file, source.name)
            source.path, source.size, source.store = None, spool.size, spool
        self.source = source
        self.is_zip = is_zip
        parent = source.store.archive if isinstance(source.store, Member) else None
        self._outermost: Archive = parent._outermost if parent else self
        self._depth: int = parent._depth + 1 if parent else 1
        self._members = self._bytes = self._path_chars = 0  # with those of the archives inside it
        self._is_sorted = True
        self._file: Any = None
        self._reader: Any = None
        if self._depth > MAX_DEPTH:
            raise self._past_limit(f"Archives are limited to {MAX_DEPTH} levels")

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_file": None, "_reader": None}

    def entries(self) -> Iterator[tuple[str, Source | Link | None]]:
        """Each file, link or device (None) by its path, in stored order. That takes one pass."""
        previous: list[bytes] = []
        is_sorted = True
        with self.reading(self.source.name):
            for name, entry in self._zip_entries() if self.is_zip else self._tar_entries():
                path = _inside(name)
                self._check_path(path, entry.target if isinstance(entry, Link) else "")
                if isinstance(entry, tuple):
                    entry = self._source(path, *entry)
                    is_sorted = is_sorted and previous <= sort_key(path)
                    previous = sort_key(path)
                yield path, entry
            self._is_sorted = is_sorted
            self._plan_passes()

    def link(self, path: str, target: Source) -> Source:
        """The source of a link at `path`, which counts as another copy of `target`."""
        assert isinstance(target.store, Member)
        self._count(0, target.store.size)
        source = self._source(path, target.store.size, target.store.info)
        source.compression, source.is_binary = target.compression, target.is_binary
        return source

    def open_member(self, info: Any) -> Any:
        reader = self._open()
        return reader.open(info) if self.is_zip else reader.extractfile(info)

    def _count(self, members: int, size: int) -> None:
        """Adds to the totals that are limited. Sizes are stated before their bytes are read."""
        whole = self._outermost
        whole._members += members
        whole._bytes += size
        if whole._members > MAX_MEMBERS:
            raise whole._past_limit(f"An archive is limited to {MAX_MEMBERS:,} members")
        if whole._bytes > max(FREE_BYTES, MAX_GROWTH * (whole.source.size or 0)):
            raise whole._past_limit(f"An archive is limited to {MAX_GROWTH} times its own size")

    def _check_path(self, path: str, target: str) -> None:
        """Paths stay in memory, and listing one takes time for each folder above it."""
        if max(len(path), len(target)) > MAX_PATH_CHARS or path.count("/") > MAX_PATH_DEPTH:
            raise self._past_limit(
                f"A member's path is limited to {MAX_PATH_CHARS:,} characters "
                f"and {MAX_PATH_DEPTH} folders"
            )
        self._outermost._path_chars += len(path) + len(target)
        if self._outermost._path_chars > MAX_HEADER_BYTES:
            raise self._past_limit(_HEADER_LIMIT)

    @contextmanager
    def reading(self, name: str) -> Iterator[None]:
        try:
            with _lock:
                yield
        except (TokcliError, MemoryError):
            raise
        except (NotImplementedError, RuntimeError) as error:
            reason = "it is encrypted" if "password" in str(error) else str(error)
            raise BadInput(f"{name} cannot be read: {reason}. Extract it first.") from error
        except Exception as error:  # each decompressor has error types of its own
            raise damaged(name, error) from error

    def _source(self, path: str, size: int, info: Any) -> Source:
        name = f"{self.source.name}/{path}"
        source = Source(name, name, size, store=Member(self, name, size, info))
        if self.source.path is None:
            source.path = None  # no other process can read what came through a pipe
        return source

    def _tar_entries(self) -> Iterator[tuple[str, Any]]:
        tar = self._open()
        while info := self._file.limited(tar.next):
            tar.members.clear()
            info.pax_headers = {}
            if info.size < 0:
                raise ValueError("a header is invalid")
            self._count(1, info.offset_data - info.offset + info.size)
            if info.issym():
                yield (
                    info.name,
                    Link(target=posixpath.join(posixpath.dirname(info.name), info.linkname)),
                )
            elif info.islnk():
                yield info.name, Link(target=_inside(info.linkname))
            elif not info.isdir():
                yield info.name, (info.size, info) if info.isreg() else None
        # `tarfile` takes a missing or damaged header for the end. The real end is all zeros, and
        # reading it also checks the compression's checksum.
        self._file.seek(tar.offset)
        if not (rest := self._file.read(1 << 20)):
            raise EOFError("its end is missing")
        while rest:
            if rest.strip(b"\0"):
                raise ValueError("a header is invalid")
            self._count(0, len(rest))
            rest = self._file.read(1 << 20)

    def _zip_entries(self) -> Iterator[tuple[str, Any]]:
        infos = self._open().infolist()
        self._count(len(infos), sum(info.file_size for info in infos))
        for info in infos:
            name = info.filename.replace("\\", "/") if info.create_system == 0 else info.filename
            if not info.flag_bits & _UTF8_NAME:
                with suppress(UnicodeError):  # macOS and Info-ZIP write UTF-8 without the flag
                    name = name.encode("cp437").decode()
            # Two kinds of damage that `zipfile` misses: a size that became 0, so that nothing is
            # read and checked, and a length that grew to take in the next member's entry.
            if (info.CRC and not info.file_size) or _ZIP_ENTRY in info.extra + info.comment:
                raise ValueError("a header is invalid")
            if stat.S_ISLNK(info.external_attr >> 16):
                target = os.fsdecode(self.open_member(info).read(MAX_PATH_CHARS))
                yield name, Link(target=posixpath.join(posixpath.dirname(name), target))
            elif not name.endswith("/"):
                yield name, (info.file_size, info)

    def _open(self) -> Any:
        if self._reader is None:
            source = self.source
            if self.is_zip or source.seeks_quickly:
                raw: Any = open_source(source, seekable=True).detach()
            else:
                raw = RewindingReader(source)
            file = self._file = _HeaderLimit(raw, self._past_limit(_HEADER_LIMIT))
            self._plan_passes()
            if self.is_zip:
                self._reader = file.limited(zipfile.ZipFile, file)
            else:
                self._reader = file.limited(tarfile.TarFile, fileobj=file, encoding="utf-8")
        _opened[weakref.ref(self)] = _opened.pop(weakref.ref(self), None)
        if len(_opened) > _MAX_OPENED:
            del _opened[oldest := next(iter(_opened))]
            if archive := oldest():
                archive._file = archive._reader = None  # it closes with its last open member
        return self._reader

    def _plan_passes(self) -> None:
        """Members that are stored out of order would each need a pass, so they need the spool."""
        if not self._is_sorted and isinstance(
            raw := self._file and self._file.raw, RewindingReader
        ):
            raw.rewinds = 0

    def _past_limit(self, limit: str) -> TokcliError:
        return TokcliError(f"{self.source.name}: {limit}. If you trust it, extract it first.")


def _inside(name: str) -> str:
    """A member's path in the folder, without a leading `/`, `./` or `../`."""
    return posixpath.normpath("/" + name).lstrip("/")


class _HeaderLimit(io.BufferedReader):
    """`tarfile` and `zipfile` read a header, or the list of members, whole at its stated size."""

    def __init__(self, raw: Any, error: TokcliError) -> None:
        super().__init__(raw)
        self._error = error
        self._left = math.inf

    def limited(self, parse: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
        """Calls `parse`, whose reads count together, since one header may lead to another."""
        self._left = MAX_HEADER_BYTES
        try:
            return parse(*args, **keywords)
        finally:
            self._left = math.inf

    def read(self, size: int | None = -1, /) -> bytes:
        self._left -= max(size or 0, 0)
        if self._left < 0:
            raise self._error
        return super().read(size)

    def __del__(self) -> None:
        self.close()  # without the warning for a file that was left open


class Member(Store):
    """One file of an archive."""

    def __init__(self, archive: Archive, name: str, size: int, info: Any) -> None:
        self.archive = archive
        self.name = name
        self.size = size
        self.info = info

    def seeks_quickly(self) -> bool:
        return not self.archive.is_zip and self.archive.source.seeks_quickly

    def open(self) -> Stream:
        return _MemberReader(self)

    def version(self) -> object:
        return self.archive.source.version()

    def changed_since(self, moment: int) -> bool:
        return self.archive.source.changed_since(moment)

    def make_absolute(self) -> None:
        self.archive.source.make_absolute()


class _MemberReader(Stream):
    def __init__(self, member: Member) -> None:
        super().__init__(member.size)
        self._member = member
        self._file: Any = None

    def _read(self, size: int) -> bytes:
        member = self._member
        with member.archive.reading(member.name):
            self._file = self._file or member.archive.open_member(member.info)
            if self._file.tell() != self._position:
                self._file.seek(self._position)
            chunk: bytes = self._file.read(min(size, 1 << 20))
            if not chunk:
                raise EOFError("it is shorter than its header says")
        return chunk

    def close(self) -> None:
        self._file = None
        super().close()
