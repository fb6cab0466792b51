"""A corpus's pre-tokens with their counts, which are all that training needs of it."""

from __future__ import annotations

import struct
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from tokcli._native import PretokenCounts, Pretokens
from tokcli.engine.training.counting.sample import LineSample, LineSampler
from tokcli.engine.training.memory import SAMPLE_BYTES
from tokcli.engine.training.splitting import Splitting


@dataclass(frozen=True)
class SourceCounts:
    name: str  # empty if the sources are not kept apart
    pretokens: Pretokens
    bytes: int
    documents: int
    lines: LineSample | None = None  # with `Splitting.phrases`, where `pretokens` are the words


@dataclass(frozen=True)
class Counts:
    """It pickles, and `Pretokens.to_bytes` gives the same bytes for the same text."""

    splitting: Splitting
    sources: tuple[SourceCounts, ...]  # sorted by name
    threshold: int = 1  # pre-tokens with a lower count were dropped or sampled
    first_seen: tuple[bytes, ...] = ()  # for `textbook`, the pre-tokens in the corpus's order

    @property
    def bytes(self) -> int:
        return sum(source.bytes for source in self.sources)

    @property
    def documents(self) -> int:
        return sum(source.documents for source in self.sources)


class Sum:
    """Adds counts in one table for each source, so that each addend is read only once."""

    def __init__(
        self, splitting: Splitting, names: Iterable[str] = (), sample_bytes: int = SAMPLE_BYTES
    ) -> None:
        self._lines: defaultdict[str, LineSampler] = defaultdict(lambda: LineSampler(sample_bytes))
        self._splitting = splitting
        self._sources = {name: (PretokenCounts(), 0, 0) for name in names}

    def add(self, counts: Counts) -> None:
        for source in counts.sources:
            table, size, documents = self._sources.get(source.name) or (PretokenCounts(), 0, 0)
            table.add(source.pretokens, 1)
            self._sources[source.name] = table, size + source.bytes, documents + source.documents
            if source.lines is not None:
                self._lines[source.name].add(source.lines)

    def take(self) -> Counts:
        counted = []
        for name, (table, size, documents) in sorted(self._sources.items()):
            lines = self._lines[name].take() if self._splitting.phrases else None
            counted.append(SourceCounts(name, table.take(), size, documents, lines))
        return Counts(self._splitting, tuple(counted))


def record(pretoken: bytes, count: int) -> bytes:
    """One entry, as `Pretokens` takes them."""
    return struct.pack("<QI", count, len(pretoken)) + pretoken


def weighted_sum(weighted: Iterable[tuple[Pretokens, int]]) -> Pretokens:
    table = PretokenCounts()
    for pretokens, factor in weighted:
        table.add(pretokens, factor)
    return table.take()


def total_length(pretokens: Pretokens) -> int:
    """The bytes of all pre-tokens, each as often as it occurs."""
    return sum(count * length for count, (_, length) in pretokens.histogram().items())
