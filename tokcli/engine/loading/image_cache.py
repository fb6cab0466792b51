"""Keeps compiled images on disk, so that a warm start parses nothing."""

from __future__ import annotations

import os

from tokcli import _native
from tokcli.engine.errors import TokcliError
from tokcli.engine.util.buffers import reuse_buffers
from tokcli.engine.util.files import PACKAGE_FOLDER, cache_path, write_atomic

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from tokcli.engine.spec import Spec

# The packages whose code decides what an image holds.
STAMPED_PACKAGES = ("spec", "compiler", "formats", "loading", "util")
# Past this, the images that were used longest ago make room.
_MAX_CACHE_BYTES = 1 << 30
_paths: dict[int, str] = {}  # by the `id` of the engine that mapped it, which may be gone


def engine_for(identity: Sequence[bytes], read: Callable[[], Spec]) -> _native.Engine:
    """The engine of the tokenizer that `identity` stands for, compiled from `read()` if need be."""
    path = cache_path("images", _native.digest([_code_stamp(), *identity]))
    try:
        return _mapped(path)
    except TokcliError:  # missing or damaged
        from tokcli.engine.compiler.image import compile_image

    reuse_buffers()
    image = compile_image(read())
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        _make_room(os.path.dirname(path))
        write_atomic(path, image)
        return _mapped(path)
    except (OSError, TokcliError):  # a read-only or full cache costs time, and nothing else
        return _native.Engine(image)


def image_path(engine: _native.Engine) -> str | None:
    """The cached file that another process can map to get this engine, if there is one."""
    path = _paths.get(id(engine))
    try:
        return path if path and _native.Engine(path).metadata == engine.metadata else None
    except TokcliError:  # it has made room for another
        return None


def _mapped(path: str) -> _native.Engine:
    engine = _native.Engine(path)
    _paths[id(engine)] = path
    return engine


def _code_stamp() -> bytes:
    """Changes with the code that reads and compiles tokenizers, released or not.

    It takes each file's size and time, as Python does for its bytecode. A folder's own time would
    not do, since that stays the same when a file in it is edited in place.
    """
    statuses = [os.stat(_native.__file__)]
    folders = [f"{PACKAGE_FOLDER}/engine/{package}" for package in STAMPED_PACKAGES]
    for folder in folders:  # the list grows by the subfolders
        for entry in os.scandir(folder):
            if entry.name.endswith(".py"):
                statuses.append(entry.stat())
            elif entry.is_dir() and entry.name != "__pycache__":
                folders.append(entry.path)
    stamps = sorted([(status.st_size, status.st_mtime_ns) for status in statuses])
    return repr((_native.__version__, stamps)).encode()


def _make_room(folder: str) -> None:
    images = [(entry.stat(), entry.path) for entry in os.scandir(folder) if entry.is_file()]
    total = 0
    for status, path in sorted(images, key=lambda image: image[0].st_atime, reverse=True):
        total += status.st_size
        if total > _MAX_CACHE_BYTES:
            os.unlink(path)
