"""Encodes a Python collection of texts, a group of them in each native call."""

from __future__ import annotations

from tokcli._native import TextGroup
from tokcli.engine.errors import check_size
from tokcli.engine.ids.padding import PadTruncate, check_sides, choose_pad_id
from tokcli.engine.runtime.encoding import EncodedBlock, Losses
from tokcli.engine.util.threads import ordered_map

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

    from tokcli._native import AllowSpecial, Engine
    from tokcli.engine.ids.padding import Side
    from tokcli.engine.runtime.base import BaseTokenizer

_GROUP_BYTES = 1 << 18  # of text in one native call


def encode_texts(
    engine: Engine,
    texts: Iterable[str | bytes],
    allow_special: AllowSpecial,
    prefix: Sequence[int],
    suffix: Sequence[int],
    threads: int | None,
) -> Iterator[EncodedBlock]:
    """The IDs of `texts`, in order. There is at least one block, which may be empty."""
    if isinstance(texts, str | bytes):
        raise TypeError("a batch is several texts; use encode for one")

    def groups() -> Iterator[TextGroup]:
        remaining, is_full = iter(texts), True
        while is_full:
            yield (group := TextGroup(remaining, _GROUP_BYTES))
            is_full = group.is_full

    def encode(group: TextGroup) -> EncodedBlock:
        native = engine.encode_group(group, allow_special, prefix, suffix)
        return EncodedBlock(native.ids, native.ends, Losses(native.unknown, native.dropped))

    def is_inline(group: TextGroup) -> bool:
        return threads == 1 or not group.is_full

    caller_reads = not isinstance(texts, list | tuple)  # any thread may read those
    return ordered_map(encode, groups(), threads, is_inline, caller_reads=caller_reads)


def encode_batch(
    tokenizer: BaseTokenizer,
    texts: Iterable[str | bytes],
    *,
    add_special: bool,
    allow_special: AllowSpecial,
    max_length: int | str | None,
    truncate_side: Side,
    pad: bool,
    pad_id: int | None,
    pad_side: Side,
    threads: int | None,
) -> list[list[int]]:
    check_sides(truncate_side, pad_side)
    length = check_size("max_length", max_length, 0)
    prefix, suffix = tokenizer.frame(add_special)
    pad_id = choose_pad_id(tokenizer, pad, pad_id)
    is_fitted = length is not None or pad  # the fitter then adds the suffix
    blocks: Iterable[EncodedBlock] = encode_texts(
        tokenizer.engine, texts, allow_special, prefix, () if is_fitted else suffix, threads
    )
    if pad and length is None:
        blocks = list(blocks)
        lengths = (end - start for block in blocks for start, end in block.bounds())
        length = max(lengths, default=len(prefix)) + len(suffix)
    if is_fitted:
        fitter = PadTruncate(length, prefix, suffix, pad_id, truncate_side, pad_side)
        blocks = map(fitter.fit, blocks)
    return EncodedBlock.to_lists(blocks)
