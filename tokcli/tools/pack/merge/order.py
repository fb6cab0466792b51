"""Lists the documents of some runs in the order in which they are written, from the indexes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tokcli.tools.pack.merge.gather import RunFiles, Spans
from tokcli.tools.pack.merge.runs import INDEX_ROW_BYTES, KEY, LENGTH, START

_MAX_KEY = 2**63 - 1
_SPARE_DEVIATIONS = 8  # read beyond the rows expected of a run, so that one read nearly always does


class Index(NamedTuple):
    path: str
    base: int  # the address of the first ID in its file of IDs
    sizes: Sequence[int]  # the documents of each run


def in_input_order(indexes: Sequence[Index], batch_size: int) -> Iterator[Spans]:
    files = _files(indexes)
    for index in indexes:
        whole = Spans(np.array([files.base_of[index.path]]), np.array([sum(index.sizes)]))
        for batch in whole.in_groups(batch_size):
            rows = _read_rows(files, batch)
            yield Spans(rows[:, START] + index.base, rows[:, LENGTH])


def in_key_order(indexes: Sequence[Index], batch_size: int) -> Iterator[Spans]:
    """Merges the runs, one range of keys at a time.

    The keys are uniform, so each range holds about `batch_size` documents. They are also
    independent, so every order of the documents is equally likely.
    """
    files = _files(indexes)
    runs = Spans.joined(_runs(index, files.base_of[index.path]) for index in indexes)
    bases = np.array([index.base for index in indexes for _ in index.sizes], np.int64)
    count = -(-int(runs.lengths.sum()) // batch_size)
    expected = runs.lengths // max(count, 1)
    for number in range(1, count + 1):
        rows, taken = _up_to(files, runs, _MAX_KEY * number // count, expected)
        rows[:, START] += bases.repeat(taken)
        runs = Spans(runs.starts + taken, runs.lengths - taken)
        order = np.argsort(rows[:, KEY], kind="stable")
        yield Spans(rows[order, START], rows[order, LENGTH])


def _files(indexes: Sequence[Index]) -> RunFiles:
    return RunFiles([(index.path, sum(index.sizes)) for index in indexes], INDEX_ROW_BYTES, 1)


def _runs(index: Index, address: int) -> Spans:
    sizes = np.array(index.sizes, np.int64)
    return Spans(address + np.cumsum(sizes) - sizes, sizes)


def _up_to(
    files: RunFiles, runs: Spans, last_key: int, expected: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The first rows of all runs, whose keys are at most `last_key`, and how many each run gave."""
    counts = expected + _SPARE_DEVIATIONS * np.sqrt(expected + 1).astype(np.int64) + 1
    while True:
        counts = np.minimum(counts, runs.lengths)
        rows = _read_rows(files, Spans(runs.starts, counts)[counts > 0])
        found = np.flatnonzero(rows[:, KEY] <= last_key)
        taken = np.diff(found.searchsorted(np.cumsum(counts)), prepend=0)
        may_have_more = (taken == counts) & (counts < runs.lengths)
        if not may_have_more.any():
            return rows[found], taken
        counts[may_have_more] *= 2


def _read_rows(files: RunFiles, ranges: Spans) -> np.ndarray:
    return np.frombuffer(b"".join(files.load(ranges)), np.int64).reshape(-1, 3)
