"""Reads any spans of the runs' IDs in any order, with bounded memory and few, long reads."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

import numpy as np

from tokcli._native import JoinedBytes
from tokcli.engine.errors import TokcliError
from tokcli.engine.util.threads import ordered_map, thread_count

PIECE_TOKENS = 1 << 18  # copied in one native call
MAX_LOADED_PIECES = 112  # somewhat more than a window holds, so that one is seldom read in two
_MAX_THREADS = 4  # copying is bound by memory, and each thread holds a piece


@dataclass(frozen=True)
class Spans:
    """Ranges of tokens, such as documents, as two arrays of int64."""

    starts: np.ndarray
    lengths: np.ndarray

    @classmethod
    def joined(cls, parts: Iterable[Spans]) -> Spans:
        listed = [NO_SPANS, *parts]
        return cls(
            np.concatenate([part.starts for part in listed]),
            np.concatenate([part.lengths for part in listed]),
        )

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, chosen: slice | np.ndarray) -> Spans:
        return Spans(self.starts[chosen], self.lengths[chosen])

    def in_groups(self, tokens: int) -> Iterator[Spans]:
        """Groups of exactly `tokens`, but for the last. A span on a group's edge is cut in two."""
        ends = np.cumsum(self.lengths)
        total = int(ends[-1]) if len(self) else 0
        for start in range(0, total, tokens):
            stop = min(start + tokens, total)
            first, last = ends.searchsorted(start, "right"), ends.searchsorted(stop)
            starts, lengths = (one[first : last + 1].copy() for one in (self.starts, self.lengths))
            before = start - (ends[first] - lengths[0])
            starts[0] += before
            lengths[0] -= before
            lengths[-1] -= ends[last] - stop
            yield Spans(starts, lengths)


NO_SPANS = Spans(np.empty(0, np.int64), np.empty(0, np.int64))


def reordered(
    parts: Sequence[bytes], spans: Spans, width: int, threads: int | None
) -> Iterator[bytes]:
    """The `spans` of the joined `parts`, in pieces of `PIECE_TOKENS`."""
    joined = JoinedBytes(parts)

    def copy(piece: Spans) -> bytes:
        return joined.gather((piece.starts * width).tobytes(), (piece.lengths * width).tobytes())

    threads = min(thread_count(threads), _MAX_THREADS)
    return ordered_map(copy, spans.in_groups(PIECE_TOKENS), threads, lambda _: threads == 1)


class RunFiles:
    """Files of IDs or of index rows, each given as its path and how many it holds, which share one
    range of addresses.

    An unused address lies between two files, so that no range of used ones spans both.
    """

    def __init__(self, files: Sequence[tuple[str, int]], width: int, threads: int | None) -> None:
        self._paths = [path for path, _ in files]
        self._width, self._threads = width, threads
        self._bases = np.cumsum([0, *(tokens + 1 for _, tokens in files)])
        self.base_of = dict(zip(self._paths, self._bases.tolist(), strict=False))

    def read(self, spans: Spans) -> Iterator[bytes]:
        for group in spans.in_groups(MAX_LOADED_PIECES * PIECE_TOKENS):
            ranges = _covering(group)
            found = ranges.starts.searchsorted(group.starts, "right") - 1
            shifts = np.cumsum(ranges.lengths) - ranges.lengths - ranges.starts
            loaded = Spans(group.starts + shifts[found], group.lengths)
            yield from reordered(list(self.load(ranges)), loaded, self._width, self._threads)

    def load(self, ranges: Spans) -> Iterator[bytes]:
        """The bytes of each range. A large job has one in each of many files, so this is lean."""
        numbers = self._bases.searchsorted(ranges.starts, "right") - 1
        offsets = (ranges.starts - self._bases[numbers]) * self._width
        sizes = ranges.lengths * self._width
        reads = zip(numbers.tolist(), offsets.tolist(), sizes.tolist(), strict=True)
        for number, of_file in groupby(reads, itemgetter(0)):
            with open(self._paths[number], "rb", buffering=0) as file:
                for _, offset, size in of_file:
                    file.seek(offset)
                    data = file.read(size)
                    while len(data) < size:
                        if not (rest := file.read(size - len(data))):
                            raise TokcliError(
                                f"{file.name} was cut short during the job. Run the command again."
                            )
                        data += rest
                    yield data


def _covering(spans: Spans) -> Spans:
    """The fewest ranges that cover the spans and nothing else, in the order of their addresses."""
    # Where the nth start lies beyond the end before it, as many spans have ended as begun.
    starts, ends = np.sort(spans.starts), np.sort(spans.starts + spans.lengths)
    gaps = np.flatnonzero(starts[1:] > ends[:-1])
    starts, ends = starts[np.append(0, gaps + 1)], ends[np.append(gaps, -1)]
    return Spans(starts, ends - starts)
