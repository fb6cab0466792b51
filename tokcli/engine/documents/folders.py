"""The entries of a folder, in sorted order, with those that are skipped."""

from __future__ import annotations

import os

from tokcli import _native
from tokcli.engine.documents.sources import BadInput, Source
from tokcli.engine.documents.streams import find_compression, peek
from tokcli.engine.errors import Option, OptionError, TokcliError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tokcli.engine.documents.options import InputOptions

_BINARY_BYTES = 8000  # a file is binary if this much of its start holds a zero, which is git's rule


class Skipped:
    """A file, or a folder with all that it holds, that is left out for a `reason`.

    That is one of `skipped.REASONS`.
    """

    __slots__ = ("kind", "name", "reason", "size")

    def __init__(self, reason: str, name: str, size: int, kind: str | None = None) -> None:
        self.reason = reason
        self.kind = kind  # of a binary file that may hold text, as `binary_kind` tells it
        self.name = name
        self.size = size  # 0 for what is not a file


def is_folder(location: str | Source, inputs: InputOptions | None = None) -> bool:
    """Whether `list_folder` can list this argument, or this file of another folder."""
    return isinstance(location, str) and location != "-" and os.path.isdir(location)


def list_folder(location: str | Source, inputs: InputOptions) -> tuple[list[Source], list[Skipped]]:
    """The files of a folder, and the entries that are skipped.

    Each file has its `relative` path. Binary files are listed too, with `is_binary` set.
    """
    assert isinstance(location, str)
    try:
        files, skipped = _native.walk_folder(
            location, inputs.hidden, not inputs.no_ignore, inputs.patterns
        )
    except TokcliError as error:
        if not str(error).startswith("glob: "):
            raise
        raise OptionError("{}{}", Option("glob"), str(error).removeprefix("glob")) from None
    here, root = os.curdir + os.sep, len(os.path.join(location, ""))
    sources = []
    for path, size, is_binary in files:
        source = Source(path.removeprefix(here), path, size)
        source.relative = path[root:].replace(os.sep, "/")
        if is_binary:  # as all compressed data is
            _examine(source, inputs)
        sources.append(source)
    return sources, [Skipped(why, path.removeprefix(here), size) for path, size, why in skipped]


def _examine(source: Source, inputs: InputOptions) -> None:
    """Finds the compression of a folder's file, and whether its content is binary."""
    is_named_compressed = source.compressed
    source.may_be_compressed = not inputs.raw
    try:
        find_compression(source)
        source.is_binary = b"\0" in peek(source, _BINARY_BYTES)
    except BadInput:
        # Reading reports the cause in its turn, unless the file only began like compressed data.
        source.is_binary = source.compressed and not is_named_compressed
