"""Files, folders and globs at a URL, through fsspec."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

import fsspec

from tokcli.engine.documents.sources import MissingFile, Source
from tokcli.engine.documents.stores import Store, Stream
from tokcli.engine.documents.urls import Url
from tokcli.engine.errors import TokcliError, install_command

_FIRST_REQUEST = 1 << 16  # bytes; each next one is larger while a file is read in order
_MAX_REQUEST = 8 << 20
_TIMEOUT_SECONDS = 30  # that a web server may stay silent
_CLOUD_SCHEMES = ("s3", "s3a", "http", "https")  # those whose packages the `cloud` extra brings
# Each file system has keys of its own for these.
_TIME_KEYS = ("LastModified", "Last-Modified", "last_modified", "mtime")
_VERSION_KEYS = ("ETag", "etag", "blob_id", "xet_hash", "generation", *_TIME_KEYS)
# aiohttp's errors whose own text says little.
_WEB_ERRORS = {
    "ClientPayloadError": "the response was cut short",
    "FSTimeoutError": "the server did not answer in time",
    "TooManyRedirects": "it redirects too often",
}


def find(url: Url) -> Source | dict[str, Source]:
    """The file at `url`, or the files of a folder or a glob by their relative paths."""
    found: Source | dict[str, Source] | None = url.found
    if found is None:
        system, path = _file_system(url)
        with _reported(url):
            found = url.found = _find(url, system, path)
    return found


def _file_system(url: Url) -> tuple[Any, str]:
    scheme = url.partition(":")[0]
    if scheme not in fsspec.available_protocols() and scheme not in fsspec.registry:
        raise MissingFile(url)
    with _reported(url):
        try:
            options = _web_options() if scheme in ("http", "https") else {}
            # A cached instance would have listings that may be out of date.
            system, path = fsspec.url_to_fs(url.address, skip_instance_cache=True, **options)
        except ImportError as error:
            if scheme not in _CLOUD_SCHEMES:
                raise
            raise TokcliError(
                f"Reading {scheme}:// needs the cloud extra: {install_command('cloud')}"
            ) from error
        system.invalidate_cache()
    return system, path


def _web_options() -> dict[str, Any]:
    import aiohttp  # optional

    # aiohttp's default limits a whole download to five minutes, however steadily it arrives.
    timeout = aiohttp.ClientTimeout(sock_connect=_TIMEOUT_SECONDS, sock_read=_TIMEOUT_SECONDS)
    return {
        "headers": {"Accept-Encoding": "identity"},  # sizes and ranges are of the stored bytes
        "client_kwargs": {"timeout": timeout, "trust_env": True},  # which obeys a proxy's variables
    }


def _find(url: Url, system: Any, path: str) -> Source | dict[str, Source]:
    is_web = _is_web(system)
    magic = re.search(r"\*", path.partition("?")[0]) if is_web else re.search(r"[*?\[]", path)
    if magic and (matches := system.glob(path, detail=True)):
        root = path[: path.rfind("/", 0, magic.start()) + 1]
        entries = dict(matches)
        for name, info in matches.items():
            if info["type"] == "directory" and not path.endswith("**") and "**/" not in path:
                entries |= system.find(name, detail=True)
        return _files(url.removesuffix(path[len(root) :]), system, root, entries)
    # The web has no folders, but a page at a name that ends in a slash may list files.
    info = {"type": "directory"} if is_web and path.endswith("/") else system.info(path)
    if info["type"] != "directory":
        return _source(str(url), system, path, info)
    return _files(url, system, path.rstrip("/") + "/", system.find(path, detail=True))


def _files(folder: str, system: Any, root: str, entries: dict[str, Any]) -> dict[str, Source]:
    files = {}
    for path, info in entries.items():
        relative = path.removeprefix(root)
        if info["type"] == "directory" or path.endswith("/"):
            continue
        if _is_web(system):
            if relative == path or "?" in relative or "#" in relative:
                continue  # a link that leaves the folder, or sorts its page
            relative, info = unquote(relative), system.info(path)
        files[relative] = _source(f"{folder.rstrip('/')}/{relative}", system, path, info)
    return files


def _source(name: str, system: Any, path: str, info: dict[str, Any]) -> Source:
    store = (WebFile if _is_web(system) else RemoteFile)(name, system, path, info)
    source = Source(name, name.partition("?")[0] if _is_web(system) else name, store.size)
    source.path, source.store = name, store
    return source


def _is_web(system: Any) -> bool:
    return "http" in system.protocol


class RemoteFile(Store):
    """An object, as it was when it was listed.

    A failure to read it is no `BadInput`: `skip_bad` must not turn an outage into a smaller corpus.
    """

    def __init__(self, name: str, system: Any, path: str, info: dict[str, Any]) -> None:
        self.name = name
        self.size: int | None = info["size"]
        self._system = system
        self._path = path
        self._versions = {key: str(info[key]) for key in _VERSION_KEYS if info.get(key)}
        self._modified = next(filter(None, map(info.get, _TIME_KEYS)), None)

    def can_seek(self) -> bool:
        return self.size is not None

    def open(self) -> Stream:
        return _RemoteReader(self)

    def version(self) -> object:
        return next(iter(self._versions.values()), None)

    def changed_since(self, moment: int) -> bool:
        modified = self._modified
        try:
            if isinstance(modified, str):
                modified = parsedate_to_datetime(modified)
            modified = modified or self._system.modified(self._path)
        except Exception:  # not every file system keeps times
            return True
        seconds = modified.timestamp() if isinstance(modified, datetime) else float(modified)
        return (seconds + 1) * 1e9 > moment  # servers round their times down to a second

    def connect(self) -> Any:
        """fsspec's file, which makes one request for each read, or for all if it cannot seek."""
        file = self._open(_MAX_REQUEST if self.can_seek() else 0)
        # An object store ties all of an open file's ranges to the version that it has now.
        self._check_unchanged(file.size, getattr(file, "details", {}))
        return file

    def _open(self, block_size: int, **options: Any) -> Any:
        return self._system.open(
            self._path, "rb", block_size=block_size, cache_type="none", **options
        )

    def _check_unchanged(self, size: int | None, info: Mapping[str, Any]) -> None:
        """Compares the size and the first kind of version that both sides have."""
        key = next(filter(info.get, self._versions), None)
        if key and str(info[key]) != self._versions[key]:
            raise TokcliError(f"{self.name} changed while it was being read. Run again.")
        if None not in (size, self.size) and size != self.size:
            raise TokcliError(
                f"{self.name} was listed with {self.size:,} bytes, and now has {size:,}. "
                "Run again, or download it first."
            )


class WebFile(RemoteFile):
    """A web server promises neither ranges nor one version, so each response is checked."""

    def __init__(self, name: str, system: Any, path: str, info: dict[str, Any]) -> None:
        super().__init__(name, system, path, info)
        self._has_ranges: bool | None = None
        if self.size == 0:  # a server that generates the content says that in answer to HEAD
            self.size = None
            with self._open(0) as file:
                self.size = None if file.read(1) else 0

    def can_seek(self) -> bool:
        if self._has_ranges is None:
            self._has_ranges = False
            if self.size and self.size > 2:
                # fsspec raises ValueError when a server answers a range with the whole file.
                with _reported(self.name), suppress(ValueError), self._open(1) as file:
                    file.seek(1)
                    self._has_ranges = len(file.read(1)) == 1
        return self._has_ranges

    def _open(self, block_size: int, **options: Any) -> Any:
        return super()._open(block_size, size=self.size, raise_for_status=self._check_response)

    async def _check_response(self, response: Any) -> None:
        headers = response.headers
        if not response.ok or headers.get("Content-Encoding", "identity") != "identity":
            return  # fsspec raises the error, or aiohttp decodes what the headers describe
        size = response.content_length if response.status == 200 else None
        if sent := re.fullmatch(r"bytes (\d+)-\d+/(\d+|\*)", headers.get("Content-Range", "")):
            asked = response.request_info.headers.get("Range", "bytes=0-")
            if not asked.startswith(f"bytes={sent[1]}-"):
                raise TokcliError(f"{self.name} cannot be read: the server sent the wrong range.")
            size = None if sent[2] == "*" else int(sent[2])
        self._check_unchanged(size, headers)


class _RemoteReader(Stream):
    def __init__(self, store: RemoteFile) -> None:
        super().__init__(store.size)
        self._store = store
        self._file: Any = None
        self._start, self._held = 0, b""

    def seekable(self) -> bool:
        return self._store.can_seek()

    def _read(self, size: int) -> bytes:
        offset = self._position - self._start
        if not 0 <= offset < len(self._held):
            if self._position == 0 and self._store.can_seek():
                self._held = _first_bytes(self._store)
            else:
                wanted = max(size, 4 * offset if offset == len(self._held) else 0, _FIRST_REQUEST)
                self._held = self.fetch(min(wanted, _MAX_REQUEST))
            self._start, offset = self._position, 0
        return self._held[offset : offset + size]

    def fetch(self, size: int) -> bytes:
        store = self._store
        with _reported(store.name):
            self._file = self._file or store.connect()
            if store.can_seek():
                self._file.seek(self._position)
            data: bytes = self._file.read(size)
            if not data and store.size is not None:
                raise EOFError(f"it ended after {self._position:,} of {store.size:,} bytes")
        return data

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
        super().close()


@lru_cache(maxsize=256)
def _first_bytes(store: RemoteFile) -> bytes:
    """Kept, since a file's start is looked at several times before the file is read."""
    with _RemoteReader(store) as reader:
        return reader.fetch(_FIRST_REQUEST)


@contextmanager
def _reported(name: str) -> Iterator[None]:
    """Words any client's error, without the URLs that it quotes and without its traceback."""
    try:
        yield
    except (TokcliError, MemoryError):
        raise
    except Exception as error:  # each file system has error types of its own
        # fsspec calls every failure of a web request a missing file, and keeps the cause.
        cause = error.__cause__ if isinstance(error, FileNotFoundError) else error
        status = getattr(cause, "status", None)
        is_unreachable = isinstance(cause, OSError | TimeoutError) and not hasattr(
            cause, "response"
        )
        if isinstance(error, FileNotFoundError) and status in (None, 404) and not is_unreachable:
            raise MissingFile(str(name)) from None
        kind = type(cause).__name__
        reason = f"HTTP status {status}" if status else _WEB_ERRORS.get(kind, str(cause).strip())
        reason = re.sub(r"\S*(://|[?@])\S*", "…", (reason or kind).splitlines()[0]).rstrip(".")
        raise TokcliError(f"{name} cannot be read: {reason[:200]}.") from None
