"""Lists the documents of some runs in the order in which they are written, from the indexes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import BinaryIO, NamedTuple

import numpy as np

from tokcli.tools.pack.merge.gather import Spans, read_range
from tokcli.tools.pack.merge.runs import INDEX_ROW_BYTES, KEY, LENGTH, START

_MAX_KEY = 2**63 - 1


class Index(NamedTuple):
    path: str
    base: int  # the address of the first ID in its file of IDs
    sizes: Sequence[int]  # the documents of each run


def in_input_order(indexes: Sequence[Index], batch_size: int) -> Iterator[Spans]:
    for index in indexes:
        total = sum(index.sizes)
        for first in range(0, total, batch_size):
            with open(index.path, "rb") as file:
                rows = _read_rows(file, first, min(batch_size, total - first))
            yield Spans(rows[:, START] + index.base, rows[:, LENGTH])


def in_key_order(indexes: Sequence[Index], batch_size: int) -> Iterator[Spans]:
    """Merges the runs, one range of keys at a time.

    The keys are uniform, so each range holds about `batch_size` documents. They are also
    independent, so every order of the documents is equally likely.
    """
    count = -(-sum(sum(index.sizes) for index in indexes) // batch_size)
    cursors = [[0] * len(index.sizes) for index in indexes]
    for number in range(1, count + 1):
        last_key, found = _MAX_KEY * number // count, []
        for index, taken in zip(indexes, cursors, strict=True):
            with open(index.path, "rb") as file:
                first = 0
                for run, size in enumerate(index.sizes):
                    rows = _up_to(file, first + taken[run], first + size, last_key, size // count)
                    rows[:, START] += index.base
                    found.append(rows)
                    taken[run] += len(rows)
                    first += size
        rows = np.concatenate(found)
        order = np.argsort(rows[:, KEY], kind="stable")
        yield Spans(rows[order, START], rows[order, LENGTH])


def _up_to(file: BinaryIO, first: int, stop: int, last_key: int, expected: int) -> np.ndarray:
    """Those of the rows `first:stop` whose keys are at most `last_key`."""
    count = expected + expected // 8 + 16
    while True:
        rows = _read_rows(file, first, min(count, stop - first))
        if first + count >= stop or rows[-1, KEY] > last_key:
            return rows[: rows[:, KEY].searchsorted(last_key, "right")].copy()
        count *= 2


def _read_rows(file: BinaryIO, first: int, count: int) -> np.ndarray:
    data = read_range(file, first * INDEX_ROW_BYTES, count * INDEX_ROW_BYTES)
    return np.frombuffer(data, np.int64).reshape(-1, 3)
