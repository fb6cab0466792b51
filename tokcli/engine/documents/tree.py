"""Walks files that are not on disk, in the order and by the rules of a local folder."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass

from tokcli import _native
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.sources import Source
from tokcli.engine.documents.streams import peek

_IGNORE_FILES = (".ignore", ".gitignore")  # the first that mentions a path decides
_MAX_IGNORE_BYTES = 1 << 20
_MAX_LINKS = 40  # in a row, as on Linux


@dataclass(frozen=True)
class Link:
    target: str  # from the root


Entries = Mapping[str, Source | Link | None]  # by path; None is a device or a pipe


def sort_key(path: str) -> list[bytes]:
    return path.encode(errors="surrogateescape").split(b"/")


def walk(
    entries: Entries, inputs: InputOptions
) -> tuple[list[tuple[str, Source]], list[tuple[str, int, str]]]:
    """The files as (path, source), and what is left out as (path, size, reason), both sorted."""
    rules = _Rules(entries, inputs)
    files, skipped = [], {}
    for path in sorted(entries, key=sort_key):
        if left_out := rules.folder_left_out(posixpath.dirname(path)):
            skipped[left_out[0]] = 0, left_out[1]
            continue
        target, source = _followed(path, entries)
        if reason := rules.reason(path, is_folder=False):
            skipped[path] = (source.size or 0) if source else 0, reason
        elif source:
            files.append((path, source))
        else:
            skipped[path] = 0, "linked-folder" if target in rules.folders else "special"
    return files, [(path, size, reason) for path, (size, reason) in skipped.items()]


def common_folder(entries: Entries) -> str:
    """`data/`, if that holds all that is not hidden, as it does after `tar cf data.tar data`."""
    tops = {"".join(path.partition("/")[:2]) for path in entries}
    shown = [top for top in tops if not top.startswith((".", "__MACOSX/"))]
    return shown[0] if len(shown) == 1 and shown[0].endswith("/") else ""


def _followed(path: str, entries: Entries) -> tuple[str, Source | None]:
    for _ in range(_MAX_LINKS):
        entry = entries.get(path)
        if not isinstance(entry, Link):
            return path, entry
        path = posixpath.normpath(entry.target)
    return path, None


class _Rules:
    def __init__(self, entries: Entries, inputs: InputOptions) -> None:
        self._hidden = inputs.hidden
        self._globs = _native.PathRules.globs(inputs.patterns) if inputs.glob else None
        self._ignore_files = {
            path: _native.PathRules.ignore_file(
                peek(entry, _MAX_IGNORE_BYTES).decode("utf-8-sig", "replace").splitlines()
            )
            for path, entry in entries.items()
            if not inputs.no_ignore and isinstance(entry, Source)
            if posixpath.basename(path) in _IGNORE_FILES
        }
        self.folders = {folder for path in entries for folder in _folders_above(path)}
        self._left_out: dict[str, tuple[str, str] | None] = {"": None}

    def folder_left_out(self, folder: str) -> tuple[str, str] | None:
        """The outermost folder on this path that is left out, and why."""
        if folder not in self._left_out:
            path = [*reversed(_folders_above(folder)[:-1]), folder]
            reasons = ((each, self.reason(each, is_folder=True)) for each in path)
            self._left_out[folder] = next(((each, why) for each, why in reasons if why), None)
        return self._left_out[folder]

    def reason(self, path: str, *, is_folder: bool) -> str | None:
        if self._ignore_files and self._is_ignored(path, is_folder):
            return "git-ignored"
        name = posixpath.basename(path)
        if name == ".git" or (not self._hidden and (name.startswith(".") or name == "__MACOSX")):
            return "hidden"
        if self._globs and self._globs.excludes(path, is_folder):
            return "outside-glob"
        return None

    def _is_ignored(self, path: str, is_folder: bool) -> bool:
        for name in _IGNORE_FILES:
            for folder in _folders_above(path):
                if rules := self._ignore_files.get(posixpath.join(folder, name)):
                    verdict = rules.excludes(path[len(folder) :].lstrip("/"), is_folder)
                    if verdict is not None:
                        return verdict
        return False


def _folders_above(path: str) -> list[str]:
    """`["a/b", "a", ""]` for `a/b/c`."""
    names = path.split("/")
    return ["/".join(names[:count]) for count in reversed(range(len(names)))]
