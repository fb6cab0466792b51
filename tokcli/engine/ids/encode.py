"""Streams documents through a tokenizer, a block at a time."""

from __future__ import annotations

from tokcli.engine.runtime.encoding import (
    NO_LOSSES,
    EncodedBlock,
    encode_documents,
    encode_with_offsets,
)
from tokcli.engine.util.threads import ordered_map

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import TypeVar

    from tokcli._native import AllowSpecial, Engine
    from tokcli.engine.documents.blocks import Block
    from tokcli.engine.documents.reader import Documents
    from tokcli.engine.runtime.encoding import Losses, Sampling, Unit

    Result = TypeVar("Result")


def encode_blocks(
    engine: Engine,
    documents: Documents,
    finish: Callable[[Block, EncodedBlock], Result],
    *,
    allow_special: AllowSpecial = False,
    prefix: Sequence[int] = (),
    suffix: Sequence[int] = (),
    whole: bool = False,
    offsets: Unit | None = None,
    sampling: Sampling | None = None,
    stage: str | None = "Encoding",
) -> Iterator[Result]:
    """Encodes every block, calls `finish` on it in the same worker, and gives the results in order.

    A long document spans several blocks, unless `whole`, `offsets` or `sampling` holds it in one.
    At the end, one warning tells of any text that was lost.
    """

    def sampling_from(document: int) -> Sampling | None:
        return sampling and (sampling[0], sampling[1] + document)

    def encode(block: Block) -> EncodedBlock:
        if not len(block):
            return EncodedBlock(b"", b"")
        if offsets:
            return encode_with_offsets(
                engine,
                block.texts(),
                offsets,
                allow_special=allow_special,
                prefix=prefix,
                suffix=suffix,
                sampling=sampling_from(block.first_document),
            )
        return encode_documents(
            engine,
            block.data,
            block.spans,
            open_start=block.open_start,
            open_end=block.open_end,
            allow_special=allow_special,
            prefix=prefix,
            suffix=suffix,
            sampling=sampling_from(block.first_document),
        )

    def work(block: Block) -> tuple[Losses, Result]:
        encoding = encode(block)
        return encoding.losses, finish(block, encoding)

    def last_cut(data: memoryview) -> int:
        return engine.last_cut(data, allow_special)

    if sampling:
        # A document's seed depends on its number, which is known only once blocks are in order.
        blocks = documents.blocks(None, stage)
        results = ordered_map(work, blocks, documents.threads, lambda block: block.is_early)
    else:
        pairs = documents.map(work, None if whole or offsets else last_cut, stage)
        results = (result for _, result in pairs)
    total = NO_LOSSES
    for losses, result in results:
        total += losses
        yield result
    total.warn(documents.observer)
