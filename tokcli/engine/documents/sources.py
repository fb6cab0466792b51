"""From arguments to the files, pipes and literal texts that they name."""

from __future__ import annotations

import os
import stat

from tokcli import _native
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.errors import TokcliError
from tokcli.engine.observer import SILENT, Observer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

STDIN = "<stdin>"
TEXT = "<text>"
COMPRESSED = (".gz", ".zst", ".bz2", ".xz")
JSON_LINES = (".jsonl", ".ndjson")
PARQUET = ".parquet"
KEYBOARD_NOTICE = "Reading what you type; Ctrl-D ends it."

_SKIPPED = ("hidden", "git-ignored", "outside --glob", "special", "binary")
_REMEDIES = {"hidden": "--hidden", "git-ignored": "--no-ignore"}


class MissingFile(TokcliError):
    """An argument names nothing. The command line adds how to give it as text."""

    def __init__(self, path: str) -> None:
        shown = path if len(path) <= 200 else f"{path[:60]}…"
        super().__init__(shown.replace("\n", "\\n") + ": no such file or folder.")
        self.path = path

    def __reduce__(self) -> tuple[type[MissingFile], tuple[str]]:
        return MissingFile, (self.path,)


class Source:
    """A file or a range of one, a pipe, or literal `data`. It pickles."""

    __slots__ = ("compressed", "data", "extension", "field", "name", "path", "size", "start")

    def __init__(
        self,
        name: str,
        path: str | None = None,
        size: int | None = None,
        *,
        start: int = 0,
        field: str | None = None,
        data: bytes | None = None,
    ) -> None:
        self.name = name  # for messages and reports
        self.path = path  # None for stdin and for literal data
        self.size = size if data is None else len(data)  # bytes to read; None for a pipe
        self.start = start
        self.field = field  # where its records hold their text, if it has records
        self.data = data
        stem = (path or "").lower()
        self.compressed = stem.endswith(COMPRESSED)
        if self.compressed:
            stem = stem.rpartition(".")[0]
        _, dot, ending = stem.rpartition(os.sep)[2].rpartition(".")
        self.extension = dot and dot + ending  # `.jsonl` for `a.JSONL.gz`

    def __repr__(self) -> str:
        return f"Source({self.name!r}, size={self.size}, start={self.start})"

    def lines_between(self, start: int, stop: int) -> Source:
        """The lines that start in this byte range of a plain file. Adjacent ranges tile it."""
        if self.path is None or self.size is None or self.compressed or self.start:
            raise ValueError(f"{self.name} cannot be read in ranges")
        with open(self.path, "rb") as file:

            def line_start(offset: int) -> int:
                if offset > 0:
                    file.seek(offset - 1)
                    while (piece := file.readline(1 << 20)) and not piece.endswith(b"\n"):
                        pass
                    return file.tell()
                return 0

            start, stop = (min(line_start(offset), self.size) for offset in (start, stop))
        return Source(self.name, self.path, stop - start, start=start, field=self.field)


def text_source(text: str, name: str = TEXT) -> Source:
    return Source(name, data=text.encode(errors="surrogateescape"))


def total_size(sources: list[Source]) -> int | None:
    """The bytes to be read, unless a pipe makes that unknown."""
    sizes = [source.size for source in sources if source.size is not None]
    return sum(sizes) if len(sizes) == len(sources) else None


def find_sources(inputs: InputOptions, observer: Observer = SILENT) -> list[Source]:
    """Lists everything before anything is read, so that a wrong name stops a job at once."""
    sources = [] if inputs.text is None else [text_source(inputs.text)]
    paths = inputs.arguments
    if inputs.globs and not any(map(os.path.isdir, paths)):
        raise TokcliError("--glob chooses among the files of a folder. Name a folder, or drop it.")
    skipped = dict.fromkeys(_SKIPPED, 0)
    for path in paths:
        if path != "-" and os.path.isdir(path):
            sources += _folder(path, inputs, skipped)
        else:
            sources.append(named_source(path))
    if "-" in paths and os.isatty(0):
        observer.notice(KEYBOARD_NOTICE)
    if any(count for reason, count in skipped.items() if reason != "outside --glob"):
        observer.notice(f"Skipped {_describe(skipped)}.")
    _choose_fields(sources, inputs, observer)
    return sources


def check_not_input(target: str, paths: Iterable[str], inputs: InputOptions | None = None) -> None:
    """Refuses to replace a file that `paths` name or hold. Folders are walked as `inputs` says."""
    if not os.path.isfile(target):
        return
    status, real = os.stat(target), os.path.realpath(target)
    for path in paths:
        if path == "-" or os.path.isfile(path):
            read = 0 if path == "-" else path
            if os.path.exists(read) and os.path.samestat(status, os.stat(read)):
                raise TokcliError(
                    f"{target} is also an input, and would be replaced. Write elsewhere."
                )
        elif real.startswith(os.path.join(os.path.realpath(path), "")):
            files, _ = _files(path, inputs or InputOptions())
            if any(os.path.realpath(file.path or "") == real for file in files):
                raise TokcliError(
                    f"{target} is also an input, as part of {path}, and would be replaced.\n"
                    "Write elsewhere, or delete it first."
                )


def named_source(path: str) -> Source:
    if path == "-":
        return Source(STDIN)
    try:
        status = os.stat(path)
    except PermissionError:
        return Source(path, path, 0)  # reading it reports the cause, in its turn
    except (OSError, ValueError):
        raise MissingFile(path) from None
    # The files of /proc and /sys take no space, and their stated sizes mean nothing.
    sized = stat.S_ISREG(status.st_mode) and not path.startswith(("/proc/", "/sys/"))
    return Source(path, path, status.st_size if sized else None)


def _files(folder: str, inputs: InputOptions) -> tuple[list[Source], dict[str, int]]:
    """The files to read, and how many were left out for each reason."""
    files, counts = _native.walk(folder, inputs.hidden, not inputs.no_ignore, inputs.globs)
    # UTF-16 and UTF-32 are full of the zero bytes that mark other files as binary.
    any_bytes = inputs.raw or b"\0" in "a".encode(inputs.charset or "utf-8")
    packed = (*COMPRESSED, PARQUET) if inputs.field or inputs.default_field else COMPRESSED
    here = os.curdir + os.sep
    sources = [
        Source(path.removeprefix(here), path, size)
        for path, size, binary in files
        if not binary or any_bytes or path.lower().endswith(packed)
    ]
    return sources, dict(zip(_SKIPPED, (*counts, len(files) - len(sources)), strict=True))


def _folder(folder: str, inputs: InputOptions, skipped: dict[str, int]) -> list[Source]:
    sources, left_out = _files(folder, inputs)
    if not sources:
        reason = f"Skipped {_describe(left_out)}" if any(left_out.values()) else "It is empty"
        matching = f" that matches {' or '.join(inputs.globs)}" if inputs.globs else ""
        raise TokcliError(f"{folder} holds no file to read{matching}. {reason}.")
    for reason, count in left_out.items():
        skipped[reason] += count
    return sources


def _describe(skipped: dict[str, int]) -> str:
    return ", ".join(
        f"{count:,} {reason}" + (f" (see {_REMEDIES[reason]})" if reason in _REMEDIES else "")
        for reason, count in skipped.items()
        if count
    )


def _choose_fields(sources: list[Source], inputs: InputOptions, observer: Observer) -> None:
    plain = None
    for source in sources:
        source.field = inputs.field
        if inputs.field is None and (extension := source.extension) in (*JSON_LINES, PARQUET):
            if inputs.default_field and (extension == PARQUET or inputs.delimiter is None):
                source.field = inputs.default_field
            elif extension != PARQUET:
                plain = plain or source
    if plain and not inputs.raw:
        observer.notice(
            f"{plain.name} is read as plain text, JSON and all. For its records, add --field NAME."
        )
