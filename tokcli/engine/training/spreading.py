"""Counts a corpus by work units: all of them or one part, here or on Ray."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import xxhash

from tokcli._native import Tally
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.streams.documents import Documents, warn_of_skipped
from tokcli.engine.streams.inputs import Inputs
from tokcli.engine.streams.sources import total_size
from tokcli.engine.streams.units import Part, Unit, WithinUnit, plan_units, require_files
from tokcli.engine.training.counting import count_source
from tokcli.engine.training.counts import Counts, SourceCounts
from tokcli.engine.training.counts_file import Origin
from tokcli.engine.training.cutting import Cutting

Work = tuple[str, Unit]  # a source's name, and one of its units


@dataclass(frozen=True)
class Counted:
    counts: Counts
    skipped: int = 0
    first_skipped: str | None = None


@dataclass(frozen=True)
class Counter:
    """Counts one unit. This is all that a Ray task does."""

    cutting: Cutting
    inputs: Inputs
    threads: int | None

    def count(self, work: Work, observer: Observer = SILENT) -> Counted:
        name, unit = work
        pipeline = self.cutting.pipeline()
        documents = unit.documents(
            self.inputs, lambda data: pipeline.last_cut(data, True), self.threads, observer
        )
        counts = Counts(self.cutting, (count_source(name, documents, pipeline),))
        return Counted(counts, documents.skipped, documents.first_skipped)


class Sum:
    """Adds counts in one table for each source, so that a term is not read more than once."""

    def __init__(self, cutting: Cutting, names: Iterable[str] = ()) -> None:
        self._cutting = cutting
        self._sources = {name: (Tally(), 0, 0) for name in names}

    def add(self, counts: Counts) -> None:
        for source in counts.sources:
            tally, size, documents = self._sources.get(source.name) or (Tally(), 0, 0)
            tally.add(source.pieces, 1)
            self._sources[source.name] = tally, size + source.bytes, documents + source.documents

    def take(self) -> Counts:
        sources = sorted(self._sources.items())
        counted = (SourceCounts(name, tally.take(), *rest) for name, (tally, *rest) in sources)
        return Counts(self._cutting, tuple(counted))


def count_units(
    corpus: Mapping[str, Documents],
    cutting: Cutting,
    unit_size: int,
    part: Part | None,
    ray: str | None,
    threads: int | None,
    observer: Observer,
) -> tuple[Counts, Origin]:
    sources = [source for documents in corpus.values() for source in documents.sources]
    inputs = next(iter(corpus.values())).inputs
    if part or ray:
        require_files(sources)
    # In the order of their names, so that parts agree however the arguments were ordered.
    files = {name: sorted(corpus[name].sources, key=lambda s: s.name) for name in sorted(corpus)}
    plan = [
        (name, unit)
        for name, own in files.items()
        for unit in plan_units(own, inputs, unit_size, cut_documents=True)
    ]
    works = part.of(plan, observer) if part else plan
    size = None if total_size(sources) is None else sum(unit.size for _, unit in works)
    counter, total = Counter(cutting, inputs, threads), Sum(cutting, corpus)
    try:
        if ray and works:
            counted = _on_ray(ray, counter, works, size, observer)
            total.add(counted.counts)
            counted = replace(counted, counts=total.take())
        else:
            observer.begin("Counting", size, "B")
            counted = _add_up(total, (counter.count(work, WithinUnit(observer)) for work in works))
    finally:
        observer.end()
    warn_of_skipped(observer, counted.skipped, counted.first_skipped)

    listing: list[object] = [*sorted((source.name, source.size or 0) for source in sources)]
    if any(source.path is None or source.size is None for source in sources):
        # Pipes share their name, so they are told apart by what they hold.
        listing += [_digest(source.pieces.to_bytes()) for source in counted.counts.sources]
    reading = [inputs.field, inputs.lines, inputs.separator, inputs.charset, inputs.raw]
    division = [list(files), unit_size, *reading, inputs.newlines, inputs.skip_bad]
    part = part or Part()
    digests = (_digest(ascii(facts).encode()) for facts in (listing, division))
    return counted.counts, Origin(next(digests), next(digests), part.index, part.count)


def _on_ray(
    address: str, counter: Counter, works: Sequence[Work], size: int | None, observer: Observer
) -> Counted:
    from tokcli.engine.cluster import connect

    threads = counter.threads or 1
    with connect(address, threads) as cluster:
        observer.begin("Counting", size, "B")
        return cluster.reduce(
            Counter.count,
            replace(counter, threads=threads),
            works,
            _join,
            lambda work: observer.advance(work[1].size),
        )


def _join(*terms: Counted) -> Counted:
    return _add_up(Sum(terms[0].counts.cutting), terms)


def _add_up(total: Sum, terms: Iterable[Counted]) -> Counted:
    skipped, firsts = 0, []
    for term in terms:
        total.add(term.counts)
        skipped += term.skipped
        firsts += [term.first_skipped] if term.first_skipped else []
    return Counted(total.take(), skipped, min(firsts, default=None))


def _digest(data: bytes) -> str:
    return xxhash.xxh3_128_hexdigest(data)
