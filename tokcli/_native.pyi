"""The Rust extension. IDs, ends and spans cross as native-endian u32 buffers."""

from collections.abc import Sequence
from typing import Any, Literal, Self, final

from typing_extensions import Buffer

__version__: str

# Running a tokenizer

def digest(parts: Sequence[Buffer]) -> str:
    """A fast 128-bit hash in hex, for cache keys."""

def compile_image(
    pipeline: str, model: dict[str, Any], surfaces: Sequence[bytes | None], facts: bytes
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

    def gather(self, ids: Buffer, position: int = 0) -> bytes:
        """Joins what each token reads as mid-text. An error counts `ids[0]` as `position`."""

    def merges(self) -> list[tuple[int, int, int]]:
        """The (left, right, joined) IDs of a BPE model, in the order in which they apply."""

    def unreachable(self) -> list[int]:
        """The tokens that the model does not give for their own text."""

# Streams

# Training
