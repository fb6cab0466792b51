"""Keeps counts on disk as sorted runs, and loads as much of their sum as fits in memory.

All runs are in one temporary file that has no name, so even a killed process leaves nothing behind.
"""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from io import DEFAULT_BUFFER_SIZE
from itertools import starmap
from tempfile import TemporaryFile, gettempdir
from typing import IO

from tokcli._native import Pretokens, SortedRuns
from tokcli.engine.errors import Message, Option
from tokcli.engine.observer import Observer
from tokcli.engine.training.config import TrainConfig
from tokcli.engine.training.counting.counts import Counts, SourceCounts, record
from tokcli.engine.training.memory import Histogram, can_drop, sample_bytes_to_learn, threshold
from tokcli.engine.util.temporary import needing_room

# A source's runs are merged into one at the first number if the file has doubled since the last
# merge, which keeps the copying linear. The second bounds the read buffers, of 8 KB for each run.
_MERGE_AT_RUNS, _MAX_RUNS = 64, 512


@dataclass
class _RunReader:
    file: IO[bytes]
    offset: int
    end: int

    def read(self, size: int = DEFAULT_BUFFER_SIZE, /) -> bytes:
        self.file.seek(self.offset)
        data = self.file.read(min(size, self.end - self.offset))
        self.offset += len(data)
        return data


class Spill:
    """A context that holds each source's runs."""

    def __enter__(self) -> Spill:
        with _naming_the_folder():
            self._file: IO[bytes] = TemporaryFile()
        self._runs: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
        self._merged_size = 0
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # on a full disk, closing tries the failed write again
            self._file.close()

    def write(self, source: str, pretokens: Pretokens) -> None:
        with _naming_the_folder():
            runs, start = self._runs[source], self._file.seek(0, os.SEEK_END)
            pretokens.write(self._file)
            self._file.flush()
            runs.append((start, self._file.tell()))
            has_doubled = self._file.tell() >= 2 * self._merged_size
            if len(runs) >= (_MERGE_AT_RUNS if has_doubled else _MAX_RUNS):
                self._merge_runs()

    def take(self, source: SourceCounts) -> SourceCounts:
        """Moves a source's pre-tokens to disk, and gives back its totals."""
        self.write(source.name, source.pretokens)
        return replace(source, pretokens=Pretokens([]))

    def load(self, counts: Counts, config: TrainConfig, memory: int, observer: Observer) -> Counts:
        """Gives `counts` its pre-tokens. If not all fit, the rare ones are dropped or sampled."""
        observer.begin("Joining counts", None, "B")
        by_source = [_total(self._histograms(source, observer)) for source in self._runs]
        observer.end()
        histogram = _total(by_source)
        lowest = threshold(config, memory, histogram, sampled=False)
        drops = lowest > 1 and can_drop(by_source, lowest)
        if not drops:
            lowest = threshold(config, memory, histogram)
        if lowest > 1:
            rare = sum(pretokens for count, (pretokens, _) in histogram.items() if count < lowest)
            observer.notice(
                Message(
                    "To stay within {}, the threshold is {}: of the {} pre-tokens that occur "
                    "less often, {} is learned from.",
                    Option("memory"),
                    f"{lowest:,}",
                    f"{rare:,}",
                    "none" if drops else "only a sample",
                )
            )
        room = sample_bytes_to_learn(config, memory, histogram) // len(counts.sources)
        sources = tuple(
            replace(
                source,
                pretokens=(
                    self._common(source.name, lowest)
                    if drops
                    else self._thinned(source.name, lowest, config)
                ),
                lines=source.lines and source.lines.within(room),
            )
            for source in counts.sources
        )
        return Counts(counts.splitting, sources, lowest)

    def _histograms(self, source: str, observer: Observer) -> Iterator[Histogram]:
        for records in self._sum(source):
            yield Pretokens([records]).histogram()
            observer.advance(len(records))

    def _common(self, source: str, threshold: int) -> Pretokens:
        chunks = []
        for records in self._sum(source):
            pretokens = Pretokens([records])
            kept = sum(n for count, (n, _) in pretokens.histogram().items() if count >= threshold)
            chunks.append(b"".join(starmap(record, sorted(pretokens.most_common(kept)))))
        return Pretokens(chunks)

    def _thinned(self, source: str, threshold: int, config: TrainConfig) -> Pretokens:
        """A character that the sample misses is added alone, so that the alphabet stays whole."""
        as_words = config.algo == "word"
        needs_characters = threshold > 1 and not (config.uses_bytes or as_words)
        chunks, characters = [], Counter[str]()
        for records in self._sum(source):
            pretokens = Pretokens([records])
            chunks.append(pretokens.thinned(threshold, as_words))
            if needs_characters:
                characters.update({one: count for one, count, _ in pretokens.characters()})
        if needs_characters:
            for one, _, _ in Pretokens(chunks).characters():
                del characters[one]
            chunks += (record(one.encode(), count) for one, count in characters.items())
        return Pretokens(chunks)

    def _sum(self, source: str) -> SortedRuns:
        return SortedRuns([_RunReader(self._file, *run) for run in self._runs[source]])

    def _merge_runs(self) -> None:
        """Moves to a new file with one run for each source."""
        with Spill() as new:
            for source in self._runs:
                start = new._file.tell()
                new._file.writelines(self._sum(source))
                new._runs[source].append((start, new._file.tell()))
            new._file.flush()
            self._runs, self._merged_size = new._runs, new._file.tell()
            self._file, new._file = new._file, self._file  # so that the old one is closed


def _total(histograms: Iterable[Histogram]) -> Histogram:
    total: defaultdict[int, tuple[int, int]] = defaultdict(lambda: (0, 0))
    for histogram in histograms:
        for count, (pretokens, length) in histogram.items():
            total[count] = total[count][0] + pretokens, total[count][1] + length
    return total


def _naming_the_folder() -> AbstractContextManager[None]:
    advice = "Make room there, or name another folder in TMPDIR."
    return needing_room(f"Cannot keep counts in {gettempdir()}", advice)
