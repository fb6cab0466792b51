"""The IDs of a file, or of many texts, as one NumPy array."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from tokcli._native import Engine
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.reader import Documents
from tokcli.engine.documents.sources import total_size
from tokcli.engine.ids.encode import encode_blocks
from tokcli.engine.util.threads import ordered_map

if TYPE_CHECKING:
    from tokcli._native import AllowSpecial
    from tokcli.engine.runtime.encoding import EncodedBlock

Ids = NDArray[np.uint32]

_MAX_PREALLOCATED_IDS = 1 << 28
_COMPRESSION_RATIO = 4  # usual for text
# The calling thread does the copying for a block under this size, or for up to this many workers.
_SHORT_COPY, _FEW_THREADS = 1 << 14, 2


def encode_to_array(
    engine: Engine,
    path: str | os.PathLike[str],
    *,
    threads: int | None = None,
    allow_special: AllowSpecial = False,
    prefix: Sequence[int] = (),
    suffix: Sequence[int] = (),
) -> Ids:
    documents = Documents(InputOptions([path]), threads=threads)
    blocks = encode_blocks(
        engine,
        documents,
        lambda _, encoding: np.frombuffer(encoding.ids, np.uint32),
        allow_special=allow_special,
        prefix=prefix,
        suffix=suffix,
    )
    length, ids = 0, next(blocks, None)  # reading finds out whether the file is compressed
    # Pages that are never written cost nothing, so guess high: one ID for each byte of text.
    size = total_size(documents.sources) or 0
    if any(source.compressed for source in documents.sources):
        size *= _COMPRESSION_RATIO
    array = np.empty(min(size, _MAX_PREALLOCATED_IDS), np.uint32)

    def while_they_fit() -> Iterator[tuple[int, Ids]]:
        nonlocal length, ids
        while ids is not None and length + len(ids) <= len(array):
            yield length, ids
            length, ids = length + len(ids), next(blocks, None)

    def copy(placed: tuple[int, Ids]) -> None:
        start, block = placed
        array[start : start + len(block)] = block

    def inline(placed: tuple[int, Ids]) -> bool:
        return documents.threads <= _FEW_THREADS or len(placed[1]) < _SHORT_COPY

    # Filling fresh memory is a fifth of the work, so it must not be left to one thread.
    while ids is not None:
        if length + len(ids) > len(array):
            array.resize((length + len(ids)) * 3 // 2, refcheck=False)
        for _ in ordered_map(copy, while_they_fit(), documents.threads, inline):
            pass
    array.resize(length, refcheck=False)
    return array


def flatten(blocks: Iterable[EncodedBlock]) -> tuple[Ids, NDArray[np.int64]]:
    """The IDs of one or more blocks, and for each document the number of IDs up to its end."""
    ids, ends, length = [], [], 0
    for block in blocks:
        ids.append(np.frombuffer(block.to_bytes(), np.uint32))
        ends.append(np.add(block.ends, length, dtype=np.int64))
        length += len(block)
    return np.concatenate(ids), np.concatenate(ends)
