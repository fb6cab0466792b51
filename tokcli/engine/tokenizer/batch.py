"""Python's own collections of texts and IDs, on their way to the engine."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain, pairwise
from typing import TYPE_CHECKING, Any

from tokcli.engine.errors import TokcliError
from tokcli.engine.util.threads import ordered_map

if TYPE_CHECKING:
    from typing_extensions import Buffer

    from tokcli.engine.tokenizer import Tokenizer

_GROUP_BYTES = 1 << 18


def encode_batch(
    tokenizer: Tokenizer,
    texts: Iterable[str | bytes],
    add_special: bool,
    allow_special: bool,
    max_length: int | None,
    pad: bool,
    threads: int | None,
) -> list[list[int]]:
    if isinstance(texts, str | bytes):
        raise TypeError("encode_batch takes several texts; use encode for one")
    prefix, suffix = tokenizer.frame(add_special)
    framing = len(prefix) + len(suffix)
    if max_length is not None and max_length < framing:
        raise TokcliError(f"max_length must be at least {framing}, and it is {max_length}.")
    if pad and "pad" not in tokenizer.roles:
        raise TokcliError(f"{tokenizer.name} has no PAD token, so it cannot pad.")

    def encode(group: list[bytes]) -> list[list[int]]:
        spans = array("I", chain(*pairwise(accumulate(map(len, group), initial=0))))
        encoded = tokenizer.engine.encode_block(b"".join(group), spans, allow_special=allow_special)
        ids, ends = memoryview(encoded.ids).cast("I"), memoryview(encoded.ends).cast("I")
        return [ids[start:end].tolist() for start, end in pairwise([0, *ends])]

    def is_small(group: list[bytes]) -> bool:
        return sum(map(len, group)) < _GROUP_BYTES

    rows = list(chain.from_iterable(ordered_map(encode, _groups(texts), threads, is_small)))
    if framing or max_length is not None:
        room = None if max_length is None else max_length - framing
        rows = [[*prefix, *row[:room], *suffix] for row in rows]
    if pad:
        width = max(map(len, rows), default=0) if max_length is None else max_length
        rows = [row + [tokenizer.roles["pad"]] * (width - len(row)) for row in rows]
    return rows


def _groups(texts: Iterable[str | bytes]) -> Iterator[list[bytes]]:
    group, size = [], 0
    for text in texts:
        group.append(text.encode() if isinstance(text, str) else text)
        size += len(group[-1])
        if size >= _GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group


def pack_ids(ids: Any) -> Buffer:
    """Any sequence of integers as u32s. A NumPy array of them is used as it is."""
    if getattr(ids, "ndim", 1) != 1:
        raise TokcliError("The IDs must be one flat sequence. Decode one row at a time.")
    if hasattr(ids, "astype") and ids.dtype.kind in "iu":
        packed: Buffer = ids.astype("=u4", order="C", copy=False)
        if packed is ids or (packed == ids).all():
            return packed
    listed = ids if isinstance(ids, list) else list(ids)
    try:
        return array("I", listed)
    except OverflowError:
        position, id = next(pair for pair in enumerate(listed, 1) if not 0 <= pair[1] < 1 << 32)
        raise TokcliError(f"ID {id} at position {position} is not in this tokenizer.") from None
