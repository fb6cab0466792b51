"""Walks files that are not on disk, in the order and by the rules of a local folder."""

from __future__ import annotations

import posixpath

from tokcli import _native
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.sources import Source
from tokcli.engine.documents.streams import peek
from tokcli.engine.util.frozen import Frozen

_IGNORE_FILES = (".ignore", ".gitignore")  # the first that mentions a path decides
_MAX_IGNORE_BYTES = 1 << 20
_MAX_LINKS = 40  # in a row, as on Linux


class Link(Frozen):
    target: str  # from the root


TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    Entries = Mapping[str, Source | Link | None]  # by path; None is a device or a pipe


def sort_key(path: str) -> list[bytes]:
    return path.encode(errors="surrogateescape").split(b"/")


def walk(
    entries: Entries, inputs: InputOptions
) -> tuple[list[tuple[str, Source]], list[tuple[str, int, str]]]:
    """The files as (path, source), and what is left out as (path, size, reason), both sorted."""
    rules = Rules(entries, inputs)
    folders = {folder for path in entries for folder in _folders_above(path)}
    files, skipped = [], {}
    for path in sorted(entries, key=sort_key):
        target, source = _followed(path, entries)
        if left_out := rules.left_out(path, is_folder=False):
            outermost, reason = left_out
            skipped[outermost] = (source.size or 0) if source and outermost == path else 0, reason
        elif source:
            files.append((path, source))
        else:
            skipped[path] = 0, "linked-folder" if target in folders else "special"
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


class Rules:
    """Leaves out what is hidden, outside the globs, or named by an ignore file among `entries`."""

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
        self._folders: dict[str, tuple[str, str] | None] = {"": None}  # `left_out` of each so far

    def left_out(self, path: str, *, is_folder: bool) -> tuple[str, str] | None:
        """The outermost of `path` and its folders that is left out, and why."""
        folder = posixpath.dirname(path)
        if folder not in self._folders:
            self._folders[folder] = self.left_out(folder, is_folder=True)
        if outer := self._folders[folder]:
            return outer
        reason = self._reason(path, is_folder) if path else None
        return (path, reason) if reason else None

    def _reason(self, path: str, is_folder: bool) -> str | None:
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
