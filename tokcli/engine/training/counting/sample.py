"""An even, bounded sample of a corpus's lines, for the recipes whose tokens span words.

Nearly every line is distinct, so counting them all would take ten times the corpus's size. Instead
each line has a rank that is made from its hash, and a sample holds the lines of lowest rank that
fit in a given size, each with its whole count. That depends on the content alone, so threads, parts
and Ray all give the same sample. A "line" here is a pre-token of the phrase pattern, so a group
of digits also ends one. A line of over 1 KB is sampled in fragments of that size.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from tokcli._native import Pipeline, PretokenCounts, Pretokens
from tokcli.engine.training.memory import SAMPLE_BYTES

if TYPE_CHECKING:
    from typing_extensions import Buffer

NO_LIMIT = 1 << 50  # above every rank


@dataclass(frozen=True)
class LineSample:
    pretokens: Pretokens
    limit: int = NO_LIMIT  # it holds every line of the corpus with a lower rank

    def within(self, max_bytes: int) -> LineSample:
        return LineSample(*self.pretokens.sample(self.limit, max_bytes))

    def weighted(self, factor: float) -> Pretokens:
        """The lines, with counts that stand for `factor` times the whole corpus."""
        return self.pretokens.weighted(self.limit, factor)


class LineSampler:
    """Builds a sample from blocks of text, on any number of threads, or from other samples."""

    def __init__(self, max_bytes: int = SAMPLE_BYTES) -> None:
        self._table, self._limit, self._max_bytes = PretokenCounts(), NO_LIMIT, max_bytes
        self._shrinks_at = 2 * max_bytes

    def count(
        self, pipeline: Pipeline, data: Buffer, spans: Buffer, open_start: bool, open_end: bool
    ) -> None:
        self._table.count(pipeline, data, spans, open_start, open_end, self._limit)

    def add(self, sample: LineSample) -> None:
        self._limit = min(self._limit, sample.limit)
        self._table.add(sample.pretokens, 1)
        self.shrink()

    def shrink(self) -> None:
        """Lowers the limit if the table has grown large. Other threads may go on counting."""
        if self._table.size > self._shrinks_at:
            self._table.add(self.take().pretokens, 1)
            # Short lines take several times their bytes in the table, so no fixed size would do.
            self._shrinks_at = self._table.size + self._max_bytes

    def take(self) -> LineSample:
        sample = LineSample(self._table.take(), self._limit).within(self._max_bytes)
        self._limit = sample.limit
        return sample
