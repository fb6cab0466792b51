"""Work units: a data set divided by its files' names and sizes alone, so all machines agree."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from tokcli.engine.documents.detect import settle
from tokcli.engine.documents.line_counts import LineCounts
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.raw_blocks import CUT_CONTEXT
from tokcli.engine.documents.reader import Documents
from tokcli.engine.documents.sources import Source
from tokcli.engine.documents.streams import find_compression, open_source
from tokcli.engine.errors import Message, Option, OptionError, TokcliError, counted
from tokcli.engine.observer import Observer

if TYPE_CHECKING:
    from tokcli.engine.documents.raw_blocks import LastCut

Item = TypeVar("Item")

UNIT_SIZE = 10**9
MAX_UNITS = 1_000_000
_WINDOW = 1 << 16  # bytes of a long document that are searched for a safe cut at a time


@dataclass(frozen=True)
class Unit:
    """Neighbouring whole files, or one range of a large file."""

    number: int
    sources: tuple[Source, ...]
    span: tuple[int, int] | None = None  # in bytes; reading moves each end to a boundary near it

    @property
    def size(self) -> int:
        """In stored bytes. A pipe counts as none."""
        if self.span:
            return self.span[1] - self.span[0]
        return sum(source.size or 0 for source in self.sources)

    def cuts_text(self, inputs: InputOptions) -> bool:
        """Whether it is a range of one long document, and so ends where the tokenizer allows."""
        source = self.sources[0]
        return bool(self.span) and not (source.format == "parquet" or source.field or inputs.lines)

    def ranges(self) -> list[Source]:
        """What to read of a unit that cuts no text: whole files, lines or row groups."""
        if not self.span:
            return list(self.sources)
        [whole] = self.sources
        part = whole.between if whole.format == "parquet" else whole.lines_between
        return [source for source in [part(*self.span)] if source.size]

    def documents(
        self, inputs: InputOptions, last_cut: LastCut, threads: int | None, observer: Observer
    ) -> Documents:
        if self.span and self.cuts_text(inputs):
            [whole] = self.sources
            start, stop = (_cut_near(whole, offset, last_cut) for offset in self.span)
            sources = [whole.between(start, stop)] if start < stop else []
            open_start, open_end = start > 0, stop != whole.size
        else:
            sources, open_start, open_end = self.ranges(), False, False
        return Documents(
            inputs,
            sources=sources,
            threads=threads,
            observer=observer,
            open_start=open_start,
            open_end=open_end,
        )


@dataclass(frozen=True)
class Part:
    """Part I of N: the units whose number is I modulo N."""

    index: int = 0
    count: int = 1

    def __post_init__(self) -> None:
        if not 0 <= self.index < self.count:
            raise TokcliError(f"There is no part {self}: I counts from 0, and is less than N.")

    def __str__(self) -> str:
        return f"{self.index}/{self.count}"

    def of(self, units: Sequence[Item], observer: Observer) -> Sequence[Item]:
        chosen = units[self.index :: self.count]
        if not chosen:
            observer.notice(
                Message(
                    "Part {} has nothing to do: the work is {}. A smaller {} would spread it.",
                    self,
                    counted(len(units), "unit"),
                    Option("unit_size"),
                )
            )
        return chosen


class WithinUnit(Observer):
    """Forwards a unit's progress and notices. Warnings are dropped: the job gives their totals."""

    def __init__(self, whole: Observer) -> None:
        self._whole = whole

    def notice(self, message: str) -> None:
        self._whole.notice(message)

    def advance(self, amount: int) -> None:
        self._whole.advance(amount)


def plan_units(
    sources: Sequence[Source], inputs: InputOptions, size: int, *, cut_documents: bool
) -> list[Unit]:
    """Units of at most about `size` bytes. `cut_documents` lets one long text span several."""
    if sum(source.size or 0 for source in sources) > size * MAX_UNITS:
        raise OptionError(
            "This would be over {} work units. Raise {}.", f"{MAX_UNITS:,}", Option("unit_size")
        )
    # With `skip_bad`, one bad byte drops a whole document, so a single unit must read all of it.
    groups = _groups(sources, inputs, size, cut_documents and not inputs.skip_bad)
    return [Unit(number, tuple(group), span) for number, (group, span) in enumerate(groups)]


def require_files(sources: Sequence[Source]) -> None:
    """Makes the paths absolute, and refuses a pipe or texts, which other processes cannot read."""
    for source in sources:
        if not source.is_file:
            raise OptionError(
                "{} and {} need files that every machine can read, and {} is not one. "
                "Save it as a file.",
                Option("part"),
                Option("ray"),
                source.name,
            )
        source.make_absolute()


def _groups(
    sources: Sequence[Source], inputs: InputOptions, size: int, cut_documents: bool
) -> Iterator[tuple[list[Source], tuple[int, int] | None]]:
    group: list[Source] = []
    filled = 0
    for source in sources:
        length = source.size or 0
        if group and filled + length > size:
            yield group, None
            group, filled = [], 0
        if length > size and _divisible(source, inputs, cut_documents):
            source.line_counts = LineCounts(inputs.newlines)
            count = -(-length // size)
            for index in range(count):
                yield [source], (length * index // count, length * (index + 1) // count)
        else:
            group.append(source)
            filled += length
    if group:
        yield group, None


def _divisible(source: Source, inputs: InputOptions, cut_documents: bool) -> bool:
    if source.path is None:
        return False
    find_compression(source)
    if source.compressed or (source.store and not source.store.can_seek()):
        return False
    settle(source)
    if source.format not in ("text", "jsonl"):
        return source.format == "parquet"
    if inputs.charset or inputs.separator:
        return False
    if source.field or source.format == "jsonl" or inputs.lines:
        return True
    return cut_documents and inputs.newlines == "keep"


def _cut_near(source: Source, offset: int, last_cut: LastCut) -> int:
    """The last safe cut in the window that holds `offset`, or in the next window that has one.

    Windows lie on a fixed grid, so a later offset never gives an earlier cut.
    """
    size = source.size or 0
    if offset in (0, size):
        return offset
    with open_source(source) as file:
        for start in range(offset - offset % _WINDOW, size, _WINDOW):
            first = file.seek(max(0, start - CUT_CONTEXT))
            cut = last_cut(memoryview(file.read(min(start + _WINDOW, size) - first)))
            if cut > CUT_CONTEXT:
                return first + cut
    return size
