"""Counts a corpus by work units: all of them or one part, here or on Ray."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import xxhash

from tokcli import _native
from tokcli.engine.distributed.units import Part, Unit, WithinUnit, plan_units, require_files
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.reader import Documents, warn_of_skipped
from tokcli.engine.documents.sources import Source, total_size
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.training.counting.counter import count_source
from tokcli.engine.training.counting.counts import Counts, Sum
from tokcli.engine.training.counting.counts_file import Origin
from tokcli.engine.training.splitting import Splitting
from tokcli.engine.util.versioned_json import digest

Work = tuple[str, Unit]  # a source's name, and one of its units


@dataclass(frozen=True)
class PartialCounts:
    counts: Counts
    skipped: int = 0
    first_skipped: tuple[str, int, str] | None = None  # its source's name, its unit, and its error


@dataclass(frozen=True)
class UnitCounter:
    """Counts one unit. This is all that a Ray task does."""

    splitting: Splitting
    inputs: InputOptions
    threads: int | None

    def count(self, work: Work, observer: Observer = SILENT) -> PartialCounts:
        name, unit = work
        pipeline = self.splitting.pipeline()
        documents = unit.documents(
            self.inputs, lambda data: pipeline.last_cut(data, True), self.threads, observer
        )
        counts = Counts(self.splitting, (count_source(name, documents, self.splitting),))
        error = documents.first_skipped
        first = (name, unit.number, error) if error else None
        return PartialCounts(counts, documents.skipped, first)


def count_units(
    corpus: Mapping[str, Documents],
    splitting: Splitting,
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
    counter, total = UnitCounter(splitting, inputs, threads), Sum(splitting, corpus)
    try:
        if ray and works:
            result = _on_ray(ray, counter, works, size, observer)
            total.add(result.counts)
            result = replace(result, counts=total.take())
        else:
            observer.begin("Counting", size, "B")
            result = _add_up(total, (counter.count(work, WithinUnit(observer)) for work in works))
    finally:
        observer.end()
    if result.first_skipped:
        warn_of_skipped(observer, result.skipped, result.first_skipped[2])
    return result.counts, _origin(result.counts, sources, inputs, unit_size, part or Part())


def _origin(
    counts: Counts, sources: Sequence[Source], inputs: InputOptions, unit_size: int, part: Part
) -> Origin:
    listing: list[object] = [*sorted((s.name.replace(os.sep, "/"), s.size or 0) for s in sources)]
    if not all(source.is_file for source in sources):
        # Pipes share their name, so they are told apart by what they hold.
        listing += [xxhash.xxh3_128_hexdigest(s.pretokens.to_bytes()) for s in counts.sources]
    names = [source.name.replace(os.sep, "/") for source in counts.sources]
    reading = [inputs.field, inputs.lines, inputs.separator, inputs.charset, inputs.raw]
    # Another version may end a unit elsewhere, and its parts would then overlap or leave a gap.
    version = _native.__version__ if part.count > 1 else None
    division = [names, unit_size, *reading, inputs.newlines, inputs.skip_bad, version]
    if inputs.input_format != "auto":
        division.append(inputs.input_format)
    return Origin(digest(listing), digest(division), part.index, part.count)


def _on_ray(
    address: str, counter: UnitCounter, works: Sequence[Work], size: int | None, observer: Observer
) -> PartialCounts:
    from tokcli.engine.distributed.ray_backend import connect

    threads = counter.threads or 1
    with connect(address, threads) as cluster:
        observer.begin("Counting", size, "B")
        return cluster.reduce(
            UnitCounter.count,
            replace(counter, threads=threads),
            works,
            _join,
            lambda work: observer.advance(work[1].size),
        )


def _join(*partials: PartialCounts) -> PartialCounts:
    return _add_up(Sum(partials[0].counts.splitting), partials)


def _add_up(total: Sum, partials: Iterable[PartialCounts]) -> PartialCounts:
    skipped, firsts = 0, []
    for partial in partials:
        total.add(partial.counts)
        skipped += partial.skipped
        if partial.first_skipped:
            firsts.append(partial.first_skipped)
    return PartialCounts(total.take(), skipped, min(firsts, default=None))
