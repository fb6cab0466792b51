"""A file's IDs as one NumPy array."""

from __future__ import annotations

import os
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tokcli._native import Engine
from tokcli.engine.streams.documents import Documents
from tokcli.engine.streams.encoding import encode_blocks
from tokcli.engine.streams.inputs import Inputs
from tokcli.engine.streams.sources import total_size

_LARGEST_GUESS = 1 << 28


def encode_to_array(
    engine: Engine,
    path: str | os.PathLike[str],
    *,
    threads: int | None = None,
    allow_special: bool = False,
    prefix: Sequence[int] = (),
    suffix: Sequence[int] = (),
) -> NDArray[np.uint32]:
    documents = Documents(Inputs([path]), threads=threads)
    # Pages that are never written cost nothing, so guess high: one ID for each byte.
    array = np.empty(min(total_size(documents.sources) or 0, _LARGEST_GUESS), np.uint32)
    length = 0
    for ids in encode_blocks(
        engine,
        documents,
        lambda encoded: np.frombuffer(encoded.ids, np.uint32),
        allow_special=allow_special,
        prefix=prefix,
        suffix=suffix,
    ):
        if length + len(ids) > len(array):
            array.resize((length + len(ids)) * 5 // 4, refcheck=False)
        array[length : length + len(ids)] = ids
        length += len(ids)
    array.resize(length, refcheck=False)
    return array
