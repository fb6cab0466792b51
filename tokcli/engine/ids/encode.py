"""Streams a tokenizer over documents. Every command that does so comes through here."""

from __future__ import annotations

from tokcli.engine.errors import TokcliError
from tokcli.engine.util.threads import ordered_map

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Literal, TypeVar

    from tokcli._native import Engine
    from tokcli.engine.documents.blocks import Block
    from tokcli.engine.documents.reader import Documents
    from tokcli.engine.observer import Observer
    from tokcli.engine.tokenizer import Tokenizer

    Result = TypeVar("Result")

DEFAULT_SAMPLING = 0.1
_SEEDS = 1 << 63


class EncodedBlock:
    """The IDs of a block's documents. `ids` and `ends` are u32 buffers."""

    def __init__(self, block: Block, ids: bytes, ends: bytes) -> None:
        self.block = block
        self.ids = ids
        self.ends = ends  # for each document, the number of IDs up to its end
        self.unknown = 0
        self.dropped = 0
        self.offsets: list[bytes] | None = None  # each document's (start, end) pairs, less suffix
        self.unpadded: list[int] | None = None  # each document's length before padding

    def __len__(self) -> int:
        return len(self.ids) // 4

    def bounds(self) -> Iterator[tuple[int, int]]:
        """Each document's (start, end) among the IDs."""
        ends = memoryview(self.ends).cast("I").tolist()
        return zip([0, *ends], ends, strict=False)


def sampling(
    tokenizer: Tokenizer, seed: int, dropout: float | None, alpha: float | None
) -> tuple[float, int]:
    """The `sample` argument of `encode_blocks`, if the model can draw a segmentation."""
    if tokenizer.model not in ("bpe", "unigram"):
        raise TokcliError(
            f"--sample needs a BPE or Unigram model, and {tokenizer.name} is {tokenizer.model}."
        )
    is_bpe = tokenizer.model == "bpe"
    strength, other = (dropout, alpha) if is_bpe else (alpha, dropout)
    if other is not None:
        flags = "--dropout, not --alpha" if is_bpe else "--alpha, not --dropout"
        raise TokcliError(f"{tokenizer.name} is a {tokenizer.model} model, which takes {flags}.")
    # Documents count up from the seed, so seeds are spread out: 1 and 2 must share no draws.
    return DEFAULT_SAMPLING if strength is None else strength, seed * 0x9E3779B97F4A7C15 % _SEEDS


def encode_blocks(
    engine: Engine,
    documents: Documents,
    finish: Callable[[EncodedBlock], Result],
    *,
    allow_special: bool = False,
    prefix: Sequence[int] = (),
    suffix: Sequence[int] = (),
    whole: bool = False,
    offsets: Literal["chars", "bytes"] | None = None,
    sample: tuple[float, int] | None = None,
    stage: str | None = "Encoding",
) -> Iterator[Result]:
    """Encodes every block, calls `finish` on it in the same worker, and gives the results in order.

    A long document spans blocks, unless `whole`, `offsets` or `sample` holds it in one. At the end,
    one warning tells of any input that was dropped or unknown.
    """

    def work(block: Block) -> tuple[int, int, Result]:
        draw = sample and (sample[0], sample[1] + block.first_document)
        if offsets:
            encoded = _with_offsets(engine, block, offsets, allow_special, prefix, suffix, draw)
        elif len(block):
            native = engine.encode_block(
                block.data,
                block.documents,
                open_start=block.open_start,
                open_end=block.open_end,
                allow_special=allow_special,
                prefix=prefix,
                suffix=suffix,
                sample=draw,
            )
            encoded = EncodedBlock(block, native.ids, native.ends)
            encoded.unknown, encoded.dropped = native.unknown, native.dropped
        else:
            encoded = EncodedBlock(block, b"", b"")
        return encoded.unknown, encoded.dropped, finish(encoded)

    def last_cut(data: memoryview) -> int:
        return engine.last_cut(data, allow_special)

    if sample:
        # Seeds follow the documents' numbers, which blocks have only once they are in order.
        results = ordered_map(work, documents.blocks(None, stage), documents.threads)
    else:
        pairs = documents.map(work, None if whole or offsets else last_cut, stage)
        results = (result for _, result in pairs)
    all_unknown = all_dropped = 0
    for unknown, dropped, result in results:
        all_unknown += unknown
        all_dropped += dropped
        yield result
    warn_of_losses(documents.observer, all_unknown, all_dropped)


def warn_of_losses(observer: Observer, unknown: int, dropped: int) -> None:
    losses = []
    if unknown:
        losses.append(f"gave its unknown token {unknown:,} time{'s' * (unknown != 1)}")
    if dropped:
        losses.append(f"dropped {dropped:,} byte{'s' * (dropped != 1)} that it has no token for")
    if losses:
        observer.warning(f"The tokenizer {' and '.join(losses)}, so some text is lost.")


def _with_offsets(
    engine: Engine,
    block: Block,
    unit: Literal["chars", "bytes"],
    allow_special: bool,
    prefix: Sequence[int],
    suffix: Sequence[int],
    sample: tuple[float, int] | None,
) -> EncodedBlock:
    from array import array

    ids, ends, offsets = array("I"), array("I"), []
    unknown = dropped = 0
    for index, text in enumerate(block.texts()):
        draw = sample and (sample[0], sample[1] + index)
        native, spans = engine.spans(text, unit, allow_special=allow_special, sample=draw)
        ids.extend(prefix)
        ids.frombytes(native.ids)
        ids.extend(suffix)
        ends.append(len(ids))
        offsets.append(bytes(8 * len(prefix)) + spans)
        unknown, dropped = unknown + native.unknown, dropped + native.dropped
    encoded = EncodedBlock(block, ids.tobytes(), ends.tobytes())
    encoded.offsets, encoded.unknown, encoded.dropped = offsets, unknown, dropped
    return encoded
