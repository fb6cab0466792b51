"""One input: a file or a range of one, a pipe, a text, or a run of strings."""

from __future__ import annotations

import os
import stat

from tokcli.engine.errors import TokcliError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from tokcli.engine.documents.options import Text

STDIN = "<stdin>"
TEXT = "<text>"
TEXTS = "<texts>"
COMPRESSED = (".gz", ".zst", ".bz2", ".xz")
JSON_LINES = (".jsonl", ".ndjson")
PARQUET = ".parquet"
KEYBOARD_NOTICE = "Reading what you type; Ctrl-D ends it."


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
