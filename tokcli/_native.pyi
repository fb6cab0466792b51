"""The Rust extension. IDs, ends and spans cross as native-endian u32 buffers."""

from collections.abc import Sequence
from typing import Literal, Self, final

from typing_extensions import Buffer

__version__: str

# Running a tokenizer

def digest(parts: Sequence[Buffer]) -> str:
    """A fast 128-bit hash in hex, for cache keys."""

def compile_image(
    pipeline: str,
    model: object,
    surfaces: Sequence[bytes | None],
    special: Sequence[int],
    facts: bytes,
) -> bytes: ...

@final
class Pipeline:
    """The steps before the model: added tokens, normalizers and splitters."""

    def __new__(cls, plan: str) -> Self: ...
    def last_cut(self, data: Buffer, allow_special: bool) -> int:
        """The last offset where cutting a document changes no piece, or 0 if none is proven."""

    def normalize(self, data: Buffer) -> bytes: ...
    def pieces(self, data: Buffer, allow_special: bool) -> list[tuple[bytes, int | None, int, int]]:
        """What the model is given: (text, added token's ID or None, start, end) in bytes."""

@final
class Encoded:
    @property
    def ids(self) -> bytes: ...
    @property
    def ends(self) -> bytes:
        """For each document, the number of IDs up to its end."""

    @property
    def unknown(self) -> int:
        """How often the model gave its unknown token."""

    @property
    def dropped(self) -> int:
        """How many bytes the tokenizer had no token for."""

@final
class Engine:
    """A compiled tokenizer. It is immutable, and releases the GIL for all but short texts."""

    def __new__(cls, image: bytes | str) -> Self:
        """Opens an image, or maps the file of one."""

    @property
    def facts(self) -> bytes: ...
    @property
    def pipeline(self) -> Pipeline: ...
    def last_cut(self, data: Buffer, allow_special: bool) -> int:
        """The last offset where cutting a document changes no ID, or 0 if none is proven."""

    def encode(self, text: str | bytes, allow_special: bool) -> list[int]: ...
    def count(self, text: str | bytes, allow_special: bool) -> int: ...
    def encode_block(
        self,
        data: Buffer,
        documents: Buffer | None = None,
        *,
        open_start: bool = False,
        open_end: bool = False,
        allow_special: bool = False,
        prefix: Sequence[int] = ...,
        suffix: Sequence[int] = ...,
        sample: tuple[float, int] | None = None,
    ) -> Encoded:
        """Encodes the (start, end) `documents` of `data`, or all of it as one.

        `open_start` says that the first document began before a `last_cut`, and `open_end` that
        the last goes on after one; `prefix` and `suffix` go only on ends that are not open.
        `sample` is (dropout or smoothing, seed); document `i` is drawn with `seed + i`.
        """

    def spans(
        self,
        data: Buffer,
        unit: Literal["chars", "bytes"],
        *,
        open_start: bool = False,
        open_end: bool = False,
        allow_special: bool = False,
        sample: tuple[float, int] | None = None,
    ) -> tuple[Encoded, bytes]:
        """Encodes one document, and gives each token's (start, end) in it."""

    def gather(self, ids: Buffer, position: int = 0, skip_special: bool = False) -> bytes:
        """Joins what each token reads as mid-text. An error counts `ids[0]` as `position`."""

    def is_skipped(self, id: int) -> bool:
        """Whether `skip_special` leaves this token out."""

    def merges(self) -> list[tuple[int, int, int]]:
        """The (left, right, joined) IDs of a BPE model, in the order in which they apply."""

    def unreachable(self) -> list[int]:
        """The tokens that the model does not give for their own text."""

# Streams

def walk(
    folder: str, hidden: bool, ignore_files: bool, globs: Sequence[str]
) -> tuple[list[tuple[str, int, bool]], list[int]]:
    """Files as (path, size, binary), and how many were hidden, ignored, unmatched, special."""

def complete_records(data: bytes, delimiter: bytes) -> tuple[int, int]:
    """How many delimiters `data` holds, and where the last one ends."""

def find_documents(
    data: bytes,
    ends: Sequence[int],
    *,
    delimiter: bytes | None,
    lines: bool,
    field: str | None,
    line_feeds: bool,
    raw: bool,
    open_start: bool,
    open_end: bool,
) -> tuple[bytes | None, bytes, bytes, list[tuple[list[int], str | None]]]:
    """Cuts the parts of `data`, which end at `ends`, into documents.

    It gives the text of the JSON fields, if any; each document's (start, end) in that text, or
    else in `data`; its origin as (part, record in the part, offset in the part); and the origin of
    each bad record with its fault, where None is a byte that is not UTF-8.
    """

def print_ids(
    ids: bytes,
    ends: bytes,
    marks: tuple[bytes, bytes, bytes],
    open_start: bool = False,
    open_end: bool = False,
) -> bytes:
    """Decimal IDs. `marks` go before a document, between its IDs (1 or 2 bytes), and after it."""

def narrow_ids(ids: bytes) -> bytes:
    """IDs as little-endian u16. One that does not fit is an error."""

def widen_ids(ids: bytes) -> bytes: ...

@final
class IdParser:
    """Reads IDs from text, into (IDs, how many of them come before each end of a document)."""

    def feed(self, text: bytes) -> tuple[bytes, bytes]: ...
    def finish(self) -> tuple[bytes, bytes]: ...

def silence_panics() -> None:
    """Stops Rust from printing a panic, which Python receives as an exception anyway."""

# Training
