"""What is known of a corpus once it has been read."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from tokcli._native import Pieces, Tally
from tokcli.engine.errors import TokcliError
from tokcli.engine.training.cutting import Cutting


@dataclass(frozen=True)
class SourceCounts:
    name: str  # empty if the sources are not kept apart
    pieces: Pieces
    bytes: int
    documents: int


@dataclass(frozen=True)
class Counts:
    """It pickles, and `Pieces.to_bytes` gives the same bytes for the same text."""

    cutting: Cutting
    sources: tuple[SourceCounts, ...]  # sorted by name
    threshold: int = 1  # pieces with a lower count were dropped

    @property
    def bytes(self) -> int:
        return sum(source.bytes for source in self.sources)

    @property
    def documents(self) -> int:
        return sum(source.documents for source in self.sources)

    def __add__(self, other: Counts) -> Counts:
        """The counts of both corpora. Sources of the same name become one."""
        if self.cutting != other.cutting:
            raise TokcliError("These counts were split differently, so they cannot be joined.")
        if self.threshold > 1 or other.threshold > 1:
            raise TokcliError("These counts lack their rare pieces, so they cannot be joined.")
        sources = {source.name: source for source in self.sources}
        for new in other.sources:
            if (old := sources.get(new.name)) is not None:
                pieces = weighted_sum([(old.pieces, 1), (new.pieces, 1)])
                new = SourceCounts(
                    new.name, pieces, old.bytes + new.bytes, old.documents + new.documents
                )
            sources[new.name] = new
        return Counts(self.cutting, tuple(sources[name] for name in sorted(sources)))


def weighted_sum(terms: Iterable[tuple[Pieces, int]]) -> Pieces:
    tally = Tally()
    for pieces, factor in terms:
        tally.add(pieces, factor)
    return tally.take()


def total_length(pieces: Pieces) -> int:
    """The bytes of all pieces, each as often as it occurs."""
    return sum(count * length for count, (_, length) in pieces.histogram().items())
