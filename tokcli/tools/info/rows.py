"""Reads a matrix as float32, a block at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from tokcli.engine.weights.tensors import Tensor

Rows = NDArray[np.float32]

_BLOCK_ROWS = 4096


def ids_with_rows(ids: Iterable[int], matrix: Tensor) -> list[int]:
    """A few special tokens may lie past the matrix."""
    return [id for id in ids if id < matrix.shape[0]]


def blocks(matrix: Tensor) -> Iterator[Rows]:
    ids = range(matrix.shape[0])
    for start in ids[::_BLOCK_ROWS]:
        yield matrix.vectors(ids[start : start + _BLOCK_ROWS])


def lengths(rows: Rows) -> Rows:
    found: Rows = np.sqrt(np.einsum("...i,...i", rows, rows))
    return found
