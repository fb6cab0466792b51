"""One input: a file or a range of one, a pipe, a text, or a run of strings."""

from __future__ import annotations

import io
import os
import stat

from tokcli._native import to_utf8
from tokcli.engine.errors import TokcliError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from tokcli.engine.documents.options import Text
    from tokcli.engine.documents.stores import Store

STDIN = "<stdin>"
TEXT = "<text>"
TEXTS = "<texts>"
_COMPRESSIONS = {".gz": "gz", ".zst": "zst", ".zstd": "zst", ".bz2": "bz2", ".xz": "xz"}
COMPRESSED = tuple(_COMPRESSIONS)
JSON_LINES = (".jsonl", ".ndjson")
PARQUET = ".parquet"
# As a table's field, it makes each row a JSON object of all its columns. No argument holds a NUL.
# For CSV a column's name may follow it, by which the header is told from any titles above it.
WHOLE_ROW = "\0"
KEYBOARD_NOTICE = "Reading what you type; Ctrl-D ends it."


class BadInput(TokcliError):
    """A file or record that cannot be read, which `skip_bad` would pass over."""


def damaged(name: str, reason: object) -> BadInput:
    return BadInput(f"{name} is damaged or cut short ({reason}). Get it again.")


def shrank(name: str) -> BadInput:
    return BadInput(f"{name} shrank while it was being read. Run again.")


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
        "compression",
        "data",
        "detector",
        "error",
        "extension",
        "field",
        "first_text",
        "format",
        "is_binary",
        "line_counts",
        "may_be_compressed",
        "may_have_mark",
        "name",
        "path",
        "relative",
        "size",
        "start",
        "store",
        "texts",
    )

    def __init__(
        self,
        name: str,
        path: str | None = None,
        size: int | None = None,
        *,
        field: str | None = None,
        data: bytes | None = None,
        texts: Iterator[bytes] | None = None,
        exact: bool = False,
        store: Store | None = None,
    ) -> None:
        self.name = name  # for messages and reports
        self.path = path  # None for stdin and for literal data
        self.size = size if data is None else len(data)  # bytes to read; None for a pipe
        self.start = 0  # of its range in the file
        self.field = field  # where its records hold their text, if it has records
        self.first_text: bytes | None = None  # how its first document starts, once that is read
        self.format = "jsonl" if field else "text"  # an input format, or "binary" to refuse it
        self.detector: Any = None  # set until `format` and `field` are read from the content
        self.error: BadInput | None = None  # what listing it found, and reading it will raise
        self.data = data
        self.texts = texts
        self.may_have_mark = not exact  # a byte-order mark, which is not text
        self.store = store  # if it is set, `path` only names the source, and cannot be opened
        self.relative = ""  # its path in the folder that listed it, with forward slashes
        self.is_binary = False  # known only for the files of a folder
        self.line_counts: Any = None  # a `LineCounts`, which the ranges of a file share
        self.may_be_compressed = False  # its first bytes must still be checked for that
        self.compression: str | None = None  # as xopen names it
        stem = (path or "").lower()
        if stem.endswith(COMPRESSED):
            stem, dot, ending = stem.rpartition(".")
            self.compression = _COMPRESSIONS[dot + ending]
        _, dot, ending = stem.rpartition(os.sep)[2].rpartition(".")
        self.extension = dot and dot + ending  # `.jsonl` for `a.JSONL.gz`

    def __repr__(self) -> str:
        return f"Source({self.name!r}, size={self.size}, start={self.start})"

    @property
    def compressed(self) -> bool:
        return self.compression is not None

    @property
    def is_pipe(self) -> bool:
        """Whether it is stdin, a named pipe or a device, which can be read only once."""
        return self.size is None and self.store is None and self.texts is None

    @property
    def is_file(self) -> bool:
        """Whether any process can read it, as often as it likes. A pipe or a text is no file."""
        return self.path is not None and self.size is not None

    @property
    def is_local_file(self) -> bool:
        """Whether opening `path` gives its content, of which there is some."""
        return bool(self.path and self.size) and not (self.store or self.compressed)

    @property
    def seeks_quickly(self) -> bool:
        """Whether any part of its content can be read without reading what comes before."""
        if self.compressed or self.is_pipe:
            return False
        return self.store is None or self.store.seeks_quickly()

    def version(self) -> object:
        """A JSON value that changes whenever the content may have, or None if there is none."""
        if self.path is None or self.size is None:
            return None
        return self.store.version() if self.store else os.stat(self.path).st_mtime_ns

    def changed_since(self, moment: int) -> bool:
        """Whether the content may have changed since this time, in nanoseconds."""
        if self.path is None or self.size is None:
            return True
        if self.store:
            return self.store.changed_since(moment)
        return os.stat(self.path).st_ctime_ns > moment

    def make_absolute(self) -> None:
        """Makes it readable from another working folder."""
        if self.store:
            self.store.make_absolute()
        elif self.path:
            self.path = os.path.abspath(self.path)

    def copy(self) -> Source:
        import copy

        return copy.copy(self)

    def between(self, start: int, stop: int) -> Source:
        """This byte range of the file that the source is, or is a range of."""
        part = self.copy()
        part.start, part.size, part.may_have_mark = start, stop - start, start == 0
        return part

    def lines_between(self, start: int, stop: int) -> Source:
        """The lines that start in this byte range of a plain file. Adjacent ranges tile it."""
        if self.path is None or self.size is None or self.compressed or self.start:
            raise ValueError(f"{self.name} cannot be read in ranges")
        stored = self.store.open() if self.store else io.FileIO(self.path)
        with io.BufferedReader(stored) as file:

            def line_start(offset: int) -> int:
                if offset > 0:
                    file.seek(offset - 1)
                    while (part := file.readline(1 << 20)) and not part.endswith(b"\n"):
                        pass
                    return file.tell()
                return 0

            return self.between(*(min(line_start(offset), self.size) for offset in (start, stop)))


def text_source(text: Text, name: str = TEXT) -> Source:
    """A string is a command-line argument, whose stray bytes Python has escaped."""
    if isinstance(text, bytes):
        return Source(name, data=text, exact=True)
    return Source(name, data=text.encode(errors="surrogateescape"))


def exact_bytes(text: Text) -> bytes:
    """A Python caller's text. A lone surrogate is U+FFFD, as it is for `Tokenizer.encode`."""
    return text if isinstance(text, bytes) else to_utf8(text)


def path_argument(path: os.PathLike[str]) -> str:
    """A path object is always a file or a folder, so one that is named "-" is not stdin."""
    name = os.fspath(path)
    return os.path.join(os.curdir, name) if name == "-" else name


def total_size(sources: list[Source]) -> int | None:
    """The bytes to be read, unless a pipe makes that unknown."""
    sizes = [source.size for source in sources if source.size is not None]
    return sum(sizes) if len(sizes) == len(sources) else None


def local_source(path: str) -> Source:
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
