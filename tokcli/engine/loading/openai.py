"""Gets OpenAI's rank files: from our cache, from tiktoken's, or from their published address."""

from __future__ import annotations

import hashlib
import os
from contextlib import suppress

from tokcli.engine.errors import TokcliError
from tokcli.engine.observer import Observer
from tokcli.engine.util.filenames import RANK_FILES
from tokcli.engine.util.files import read_limited, write_atomic

PUBLISHED = "https://openaipublic.blob.core.windows.net/encodings"
_MAX_FILE_BYTES = 8 << 20  # twice the largest of them
_TIMEOUT_SECONDS = 30


def rank_file(name: str, cached: str, offline: bool, observer: Observer) -> bytes:
    """The file's bytes, checked against its pinned hash. A good copy is left at `cached`."""
    if data := _verified(name, cached):
        return data
    data = _verified(name, tiktoken_path(name)) or _download(name, offline, observer)
    with suppress(OSError):  # a read-only cache costs only time
        os.makedirs(os.path.dirname(cached), exist_ok=True)
        write_atomic(cached, data)
    return data


def tiktoken_path(name: str) -> str:
    """Where tiktoken keeps its copy of a rank file."""
    return tiktoken_cache_path(f"{PUBLISHED}/{name}.tiktoken")


def tiktoken_cache_path(address: str) -> str:
    folder = os.environ.get("TIKTOKEN_CACHE_DIR") or os.environ.get("DATA_GYM_CACHE_DIR")
    if not folder:
        import tempfile

        folder = os.path.join(tempfile.gettempdir(), "data-gym-cache")
    return os.path.join(folder, hashlib.sha1(address.encode(), usedforsecurity=False).hexdigest())


def _verified(name: str, path: str) -> bytes | None:
    with suppress(OSError):
        data = read_limited(path, _MAX_FILE_BYTES)
        if data and hashlib.sha256(data).hexdigest() == RANK_FILES[name]:
            return data
    return None


def _download(name: str, offline: bool, observer: Observer) -> bytes:
    from http.client import HTTPException
    from urllib.request import urlopen

    folder = os.environ.get("TOKCLI_ENCODINGS_URL") or PUBLISHED
    address = f"{folder.rstrip('/')}/{name}.tiktoken"
    if offline and not address.startswith("file:///"):
        raise TokcliError(
            f"{name} is not cached, and the network is forbidden. "
            f"Run once online, or give the path of a copy of {address}"
        )
    data = bytearray()
    try:
        with urlopen(address, timeout=_TIMEOUT_SECONDS) as response:
            observer.begin(f"Fetching {name}", getattr(response, "length", None), "B")
            try:
                while len(data) < _MAX_FILE_BYTES and (block := response.read(1 << 16)):
                    data += block
                    observer.advance(len(block))
            finally:
                observer.end()
    except (OSError, HTTPException, ValueError) as error:
        raise TokcliError(
            f"Cannot fetch {address}: {getattr(error, 'reason', error)}. "
            "Check the connection, or give the path of a copy of that file."
        ) from None
    found = hashlib.sha256(data).hexdigest()
    if found != RANK_FILES[name]:
        raise TokcliError(
            f"{address} is cut or altered: its SHA-256 is {found[:12]}…, not "
            f"{RANK_FILES[name][:12]}…. Nothing was kept; try again, and check any proxy."
        )
    return bytes(data)
