"""The entries of a folder, in sorted order, with those that are skipped."""

from __future__ import annotations

import os

from tokcli import _native
from tokcli.engine.documents.binaries import SNIFF_BYTES
from tokcli.engine.documents.locations import archive_kind, at_url, named_source
from tokcli.engine.documents.sources import JSON_LINES, PARQUET, BadInput, Source
from tokcli.engine.documents.streams import find_compression, peek
from tokcli.engine.documents.urls import Url
from tokcli.engine.errors import Option, OptionError, TokcliError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tokcli.engine.documents.options import InputOptions

_REQUESTS_AT_ONCE = 16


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


def list_folder(location: str | Source, inputs: InputOptions) -> tuple[list[Source], list[Skipped]]:
    """The files of a folder, and the entries that are skipped.

    Each file has its `relative` path. Binary files are listed too, with `is_binary` set.
    """
    try:
        if isinstance(location, Source):
            return _list_archive(location, inputs)
        if isinstance(location, Url):
            if not isinstance(found := at_url(location, inputs), Source):
                return _list_remote(location, found, inputs)
        elif location != "-" and os.path.isdir(location):
            return _list_local(location, inputs)
        return _list_archive(named_source(location, inputs), inputs)
    except TokcliError as error:
        if not str(error).startswith("glob: "):
            raise
        raise OptionError("{}{}", Option("glob"), str(error).removeprefix("glob")) from None


def _list_local(folder: str, inputs: InputOptions) -> tuple[list[Source], list[Skipped]]:
    files, skipped = _native.walk_folder(
        folder, inputs.hidden, not inputs.no_ignore, inputs.patterns
    )
    here, root = os.curdir + os.sep, len(os.path.join(folder, ""))
    sources = []
    for path, size, is_binary in files:
        source = Source(path.removeprefix(here), path, size)
        source.relative = path[root:].replace(os.sep, "/")
        if is_binary:  # as all compressed data is
            examine(source, inputs)
        sources.append(source)
    return sources, [Skipped(why, path.removeprefix(here), size) for path, size, why in skipped]


def _list_archive(file: Source, inputs: InputOptions) -> tuple[list[Source], list[Skipped]]:
    from tokcli.engine.documents.folders import tree
    from tokcli.engine.documents.folders.archives import Archive

    archive = Archive(file, is_zip=archive_kind(file) == "zip")
    entries = {}
    try:
        for path, entry in archive.entries():
            if isinstance(entry, Source):
                examine(entry, inputs)  # now, while the pass over the archive is at this member
            if entry != tree.Link(target=path):  # as tar stores a file that it was given twice
                entries[path] = entry  # the last of one name counts, as it does on extraction
    except BadInput as error:
        if not inputs.skip_bad:
            raise
        damaged = file.copy()  # it is counted and named when it is read, as any bad file is
        damaged.error, damaged.is_binary = BadInput(*error.args), False
        damaged.relative = os.path.basename(file.name)
        return [damaged], []
    files, skipped = tree.walk(entries, inputs)
    top = tree.common_folder(entries)
    sources = []
    for path, found in files:
        source = found if found is entries[path] else archive.link(path, found)
        source.relative = path.removeprefix(top)
        sources.append(source)
    return sources, [Skipped(why, f"{file.name}/{path}", size) for path, size, why in skipped]


def _list_remote(
    url: Url, entries: dict[str, Source], inputs: InputOptions
) -> tuple[list[Source], list[Skipped]]:
    from concurrent.futures import ThreadPoolExecutor

    from tokcli.engine.documents.folders import tree

    def examined(file: tuple[str, Source]) -> Source:
        source = file[1].copy()
        source.relative = file[0]
        if source.extension in (*JSON_LINES, PARQUET):  # spares a request for each shard
            source.may_be_compressed = not inputs.raw
            source.is_binary = source.extension == PARQUET
        else:
            examine(source, inputs)
        return source

    files, skipped = tree.walk(entries, inputs)
    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
        sources = list(pool.map(examined, files))
    root = next((file.name.removesuffix(path) for path, file in entries.items()), url)
    return sources, [Skipped(why, root + path, size) for path, size, why in skipped]


def examine(source: Source, inputs: InputOptions) -> None:
    """Finds the compression of a folder's file, and whether its content is binary."""
    is_named_compressed = source.compressed
    source.may_be_compressed = not inputs.raw
    try:
        find_compression(source)
        source.is_binary = b"\0" in peek(source, SNIFF_BYTES)
    except BadInput:
        # Reading reports the cause in its turn, unless the file only began like compressed data.
        source.is_binary = source.compressed and not is_named_compressed
