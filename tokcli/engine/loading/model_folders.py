"""All of a model's files, on disk or on the hub, for the tools that copy some of them."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from tokcli.engine.observer import Observer

if TYPE_CHECKING:
    from tokcli.engine.loading.hub import Repository


class LocalFolder:
    """A folder on disk. Unless `is_whole`, its other files may be no part of the model."""

    has_failed = False

    def __init__(self, path: str, is_whole: bool = True) -> None:
        self._path, self._is_whole = path or os.curdir, is_whole

    def file(self, name: str) -> str | None:
        path = os.path.join(self._path, name)
        return path if os.path.isfile(path) else None

    def sizes(self) -> dict[str, int] | None:
        """Each file's size, by its name. Hidden folders, such as .git, are no part of a model."""
        if not self._is_whole:
            return None
        sizes, seen = {}, set()
        for folder, subfolders, files in os.walk(self._path, onerror=_raise, followlinks=True):
            seen.add(os.path.realpath(folder))
            subfolders[:] = [
                name
                for name in subfolders
                if not name.startswith((".", "__pycache__"))
                and _leads_down(os.path.join(folder, name), seen)
            ]
            for path in (os.path.join(folder, name) for name in files):
                name = os.path.relpath(path, self._path).replace(os.sep, "/")
                if os.path.isfile(path):
                    sizes[name] = os.path.getsize(path)
                elif not os.path.exists(path):  # a broken link, which a copy will lack
                    sizes[name] = 0
        return sizes

    def is_unknown(self, name: str) -> bool:
        return False


class HubFolder:
    def __init__(self, remote: Repository, observer: Observer) -> None:
        self._remote, self._observer = remote, observer
        self._paths: dict[str, str | None] = {}

    @property
    def has_failed(self) -> bool:
        return self._remote.failed

    def file(self, name: str) -> str | None:
        """Downloads a file, and returns its path. None if it is absent or out of reach."""
        if name not in self._paths:
            self._observer.begin(f"Fetching {name} of {self._remote.ref}", None, "files")
            try:
                self._paths[name] = self._remote.get(name)
            finally:
                self._observer.end()
        return self._paths[name]

    def sizes(self) -> dict[str, int] | None:
        """None where the hub is out of reach or, like many mirrors, lists no files."""
        if (sizes := self._remote.sizes()) is None:
            return None
        return {name: size for name, size in sizes.items() if _is_inside(name)}

    def is_unknown(self, name: str) -> bool:
        """Whether the hub could not be asked for a file that is not cached."""
        return self._remote.offline and self._remote.is_unknown(name)


ModelFolder = LocalFolder | HubFolder


def _is_inside(name: str) -> bool:
    """Whether a listed name stays inside its folder, and lies in no hidden one."""
    *folders, file = name.replace("\\", "/").split("/")
    return (
        ":" not in name and file not in ("", ".", "..") and all(f[:1] not in "." for f in folders)
    )


def _leads_down(path: str, seen: set[str]) -> bool:
    """False for a link back to a folder that is being walked, or to one above it."""
    real = os.path.join(os.path.realpath(path), "")
    return not os.path.islink(path) or not any((one + os.sep).startswith(real) for one in seen)


def _raise(error: OSError) -> None:
    raise error
