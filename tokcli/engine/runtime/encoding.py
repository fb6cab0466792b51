"""Calls the native encoder, and gives what it returns one type: `EncodedBlock`."""

from __future__ import annotations

from tokcli import _native
from tokcli.engine.errors import counted
from tokcli.engine.util.buffers import u32_bytes, u32_view

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence
    from typing import Literal

    from typing_extensions import Buffer

    from tokcli.engine.observer import Observer

    Unit = Literal["chars", "bytes"]
    # BPE's dropout or Unigram's smoothing, and a seed. Document `i` is drawn with `seed + i`.
    Sampling = tuple[float, int]


class Losses:
    """Text that a tokenizer could not represent. Losses add up with `+`."""

    __slots__ = ("dropped", "unknown")

    def __init__(self, unknown: int = 0, dropped: int = 0) -> None:
        self.unknown = unknown  # how often the model gave its unknown token
        self.dropped = dropped  # bytes that it has no token for

    def __add__(self, other: Losses) -> Losses:
        return Losses(self.unknown + other.unknown, self.dropped + other.dropped)

    def __bool__(self) -> bool:
        return bool(self.unknown or self.dropped)

    def warn(self, observer: Observer) -> None:
        """Gives one warning, if any text was lost."""
        causes = []
        if self.unknown:
            causes.append(f"gave its unknown token {counted(self.unknown, 'time')}")
        if self.dropped:
            causes.append(f"dropped {counted(self.dropped, 'byte')} that it has no token for")
        if causes:
            observer.warning(f"The tokenizer {' and '.join(causes)}, so some text is lost.")


NO_LOSSES = Losses()


class EncodedBlock:
    """The IDs of one or more documents. Its arrays are u32 views of the engine's own buffers.

    With `open_start` the first document began in an earlier block, and with `open_end` the last
    continues in a later one.
    """

    __slots__ = ("_ends", "_ids", "_offsets", "losses", "open_end", "open_start", "padding")

    def __init__(
        self,
        ids: bytes,
        ends: bytes,
        losses: Losses = NO_LOSSES,
        *,
        offsets: bytes | None = None,
        padding: Sequence[tuple[int, int]] | None = None,
        open_start: bool = False,
        open_end: bool = False,
    ) -> None:
        self._ids, self._ends, self._offsets = ids, ends, offsets
        self.losses = losses
        self.padding = padding  # how many IDs pad each document on its left and right, if any do
        self.open_start, self.open_end = open_start, open_end

    def __len__(self) -> int:
        return len(self._ids) // 4

    @property
    def ids(self) -> memoryview:
        return u32_view(self._ids)

    @property
    def ends(self) -> memoryview:
        """For each document, the number of IDs up to its end."""
        return u32_view(self._ends)

    @property
    def has_offsets(self) -> bool:
        return self._offsets is not None

    @property
    def offsets(self) -> memoryview:
        """Each token's start and end in turn, if they were asked for; otherwise it is empty.

        A token that stands for no text, such as an added BOS or padding, has (0, 0).
        """
        return u32_view(self._offsets or b"")

    def bounds(self) -> Iterator[tuple[int, int]]:
        """Each document's (start, end) among the IDs."""
        ends = self.ends.tolist()
        return zip([0, *ends], ends, strict=False)

    @staticmethod
    def to_lists(blocks: Iterable[EncodedBlock]) -> list[list[int]]:
        """Each document's IDs. Between two native calls, the collector would walk them all."""
        return _native.split_ids([(block._ids, block._ends) for block in blocks])

    def to_bytes(self, width: int = 4) -> bytes:
        """The IDs as little-endian integers of 2 or 4 bytes."""
        return _native.narrow_ids(self._ids) if width == 2 else self._ids

    def to_decimal(self, head: bytes, separator: bytes, tail: bytes) -> bytes:
        """The IDs as text: each document between `head` and `tail`, unless that end is open."""
        marks = head, separator, tail
        return _native.print_ids(self._ids, self._ends, marks, self.open_start, self.open_end)


def encode_documents(
    engine: _native.Engine,
    data: Buffer,
    spans: Buffer | None = None,
    *,
    open_start: bool = False,
    open_end: bool = False,
    allow_special: _native.AllowSpecial = False,
    prefix: Sequence[int] = (),
    suffix: Sequence[int] = (),
    sampling: Sampling | None = None,
) -> EncodedBlock:
    """Encodes the documents at the (start, end) `spans` of `data`, or all of it as one.

    `prefix` and `suffix` are put around each document, except at an end that is open.
    """
    native = engine.encode_block(
        data,
        spans,
        open_start=open_start,
        open_end=open_end,
        allow_special=allow_special,
        prefix=prefix,
        suffix=suffix,
        sample=sampling,
    )
    losses = Losses(native.unknown, native.dropped)
    return EncodedBlock(native.ids, native.ends, losses, open_start=open_start, open_end=open_end)


def encode_with_offsets(
    engine: _native.Engine,
    data: Buffer | list[bytes],
    unit: Unit,
    *,
    open_start: bool = False,
    open_end: bool = False,
    allow_special: _native.AllowSpecial = False,
    prefix: Sequence[int] = (),
    suffix: Sequence[int] = (),
    sampling: Sampling | None = None,
) -> EncodedBlock:
    """Encodes one document, or a list of them, as `encode_documents` does.

    It also finds each token's offsets within its own document, in characters or in bytes.
    """
    texts = data if isinstance(data, list) else [data]
    head, tail = u32_bytes(prefix), u32_bytes(suffix)
    ids: list[bytes] = []
    offsets: list[bytes] = []
    ends, size, unknown, dropped = [], 0, 0, 0
    for index, text in enumerate(texts):
        starts_open, ends_open = open_start and index == 0, open_end and index == len(texts) - 1
        native, found = engine.spans(
            text,
            unit,
            open_start=starts_open,
            open_end=ends_open,
            allow_special=allow_special,
            sample=sampling and (sampling[0], sampling[1] + index),
        )
        before, after = b"" if starts_open else head, b"" if ends_open else tail
        ids += before, native.ids, after
        offsets += bytes(2 * len(before)), found, bytes(2 * len(after))
        size += len(before) + len(native.ids) + len(after)
        ends.append(size // 4)
        unknown, dropped = unknown + native.unknown, dropped + native.dropped
    return EncodedBlock(
        b"".join(filter(None, ids)),  # joining a single part makes no copy
        u32_bytes(ends),
        Losses(unknown, dropped),
        offsets=b"".join(filter(None, offsets)),
        open_start=open_start,
        open_end=open_end,
    )
