"""From arguments to the files, pipes and literal texts that they name."""

from __future__ import annotations

import os
import stat

from tokcli import _native
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.errors import Message, Option, OptionError, TokcliError
from tokcli.engine.observer import SILENT, Observer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from tokcli.engine.documents.options import Text

    Item = Text | os.PathLike[str]

STDIN = "<stdin>"
TEXT = "<text>"
TEXTS = "<texts>"
COMPRESSED = (".gz", ".zst", ".bz2", ".xz")
JSON_LINES = (".jsonl", ".ndjson")
PARQUET = ".parquet"
KEYBOARD_NOTICE = "Reading what you type; Ctrl-D ends it."

# Why a file in a folder is skipped, in the order in which the native walk counts them.
_UNMATCHED = Message("outside {}", Option("glob"))
_SKIPPED = ("hidden", "git-ignored", _UNMATCHED, "special", "binary")
_REMEDIES = {"hidden": Option("hidden", True), "git-ignored": Option("no_ignore", True)}


class MissingFile(TokcliError):
    """An argument names nothing. The command line adds how to give it as text."""

    def __init__(self, path: str) -> None:
        shown = path if len(path) <= 200 else f"{path[:60]}…"
        super().__init__(shown.replace("\n", "\\n") + ": no such file or folder.")
        self.path = path

    def __reduce__(self) -> tuple[type[MissingFile], tuple[str]]:
        return MissingFile, (self.path,)


class Source:
    """A file or a range of one, a pipe, literal `data`, or a stream of `texts`.

    It pickles, unless it has `texts`. Those can be read only once, and each ends a document.
    """

    __slots__ = (
        "compressed",
        "data",
        "extension",
        "field",
        "may_have_mark",
        "name",
        "path",
        "size",
        "start",
        "texts",
    )

    def __init__(
        self,
        name: str,
        path: str | None = None,
        size: int | None = None,
        *,
        start: int = 0,
        field: str | None = None,
        data: bytes | None = None,
        texts: Iterator[bytes] | None = None,
        exact: bool = False,
    ) -> None:
        self.name = name  # for messages and reports
        self.path = path  # None for stdin and for literal data
        self.size = size if data is None else len(data)  # bytes to read; None for a pipe
        self.start = start
        self.field = field  # where its records hold their text, if it has records
        self.data = data
        self.texts = texts
        self.may_have_mark = start == 0 and not exact  # a byte-order mark, which is not text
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
                    while (part := file.readline(1 << 20)) and not part.endswith(b"\n"):
                        pass
                    return file.tell()
                return 0

            start, stop = (min(line_start(offset), self.size) for offset in (start, stop))
        return Source(self.name, self.path, stop - start, start=start, field=self.field)


def text_source(text: Text, name: str = TEXT) -> Source:
    """A string is a command-line argument, whose stray bytes Python has escaped."""
    if isinstance(text, bytes):
        return Source(name, data=text, exact=True)
    return Source(name, data=text.encode(errors="surrogateescape"))


def exact_bytes(text: Text) -> bytes:
    """A Python caller's text. A lone surrogate is kept, to be reported as invalid UTF-8."""
    return text if isinstance(text, bytes) else text.encode(errors="surrogatepass")


def path_argument(path: os.PathLike[str]) -> str:
    """A path object is always a file or a folder, so one that is named "-" is not stdin."""
    name = os.fspath(path)
    return os.path.join(os.curdir, name) if name == "-" else name


def total_size(sources: list[Source]) -> int | None:
    """The bytes to be read, unless a pipe makes that unknown."""
    sizes = [source.size for source in sources if source.size is not None]
    return sum(sizes) if len(sizes) == len(sources) else None


def find_sources(inputs: InputOptions, observer: Observer = SILENT) -> list[Source]:
    """Lists everything before anything is read, so that a wrong name stops a job at once.

    The exception is `inputs.items`, which is listed only up to its first text. If a path follows
    that, the returned list grows while it is read. So do not copy it before reading.
    """
    if inputs.items is not None:
        sources = find_sources(inputs.replace(items=None), observer) if inputs.paths else []
        _list_items(iter(inputs.items), [], sources, inputs, observer)
        return sources
    sources = [] if inputs.text is None else [text_source(inputs.text)]
    paths = inputs.arguments
    if inputs.glob and not any(map(os.path.isdir, paths)):
        raise OptionError(
            "{} chooses among the files of a folder. Name a folder, or drop it.", Option("glob")
        )
    skipped = dict.fromkeys(_SKIPPED, 0)
    for path in paths:
        if path != "-" and os.path.isdir(path):
            sources += _folder(path, inputs, skipped)
        else:
            sources.append(named_source(path))
    if "-" in paths and os.isatty(0):
        observer.notice(KEYBOARD_NOTICE)
    if any(count for reason, count in skipped.items() if reason != _UNMATCHED):
        observer.notice(Message("Skipped {}.", _describe(skipped)))
    _choose_fields(sources, inputs, observer)
    return sources


def _list_items(
    items: Iterator[Item],
    paths: list[str],
    sources: list[Source],
    inputs: InputOptions,
    observer: Observer,
) -> None:
    """Appends the sources of `paths` and of the next paths in `items`, then one for the texts."""

    def texts(first: Text) -> Iterator[bytes]:
        yield exact_bytes(first)
        for item in items:
            if isinstance(item, str | bytes):
                yield exact_bytes(item)
            else:
                _list_items(items, [_item_path(item)], sources, inputs, observer)
                return

    first_text = None
    for item in items:
        if isinstance(item, str | bytes):
            first_text = item
            break
        paths.append(_item_path(item))
    if paths:
        sources += find_sources(inputs.with_paths(paths), observer)
    if first_text is not None:
        sources.append(Source(TEXTS, field=inputs.field, texts=texts(first_text)))


def _item_path(item: object) -> str:
    if not isinstance(item, os.PathLike):
        raise TypeError(f"an input is a string or a path object, not {type(item).__name__}")
    return path_argument(item)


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


def folder_files(folder: str, inputs: InputOptions) -> tuple[list[Source], dict[str, int]]:
    """The files to read, and how many were left out for each reason."""
    try:
        files, counts = _native.walk(folder, inputs.hidden, not inputs.no_ignore, inputs.glob)
    except TokcliError as error:
        if not str(error).startswith("glob: "):
            raise
        raise OptionError("{}{}", Option("glob"), str(error).removeprefix("glob")) from None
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
    sources, left_out = folder_files(folder, inputs)
    if not sources:
        reason = "It is empty"
        if any(left_out.values()):
            reason = Message("Skipped {}", _describe(left_out))
        matching = f" that matches {' or '.join(inputs.glob)}" if inputs.glob else ""
        raise TokcliError(Message("{} holds no file to read{}. {}.", folder, matching, reason))
    for reason, count in left_out.items():
        skipped[reason] += count
    return sources


def _describe(skipped: dict[str, int]) -> Message:
    phrases = []
    for reason, count in skipped.items():
        if count:
            remedy = Message(" (see {})", _REMEDIES[reason]) if reason in _REMEDIES else ""
            phrases.append(Message("{} {}{}", f"{count:,}", reason, remedy))
    return Message.joined(", ", phrases)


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
            Message(
                "{} is read as plain text, JSON and all. For its records, add {}.",
                plain.name,
                Option("field", metavar="NAME"),
            )
        )
