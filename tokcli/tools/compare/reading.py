"""Reads the inputs once, and measures each of them under each tokenizer."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal

from tokcli.engine.documents.reader import Documents
from tokcli.engine.documents.sources import TEXTS, Source
from tokcli.engine.errors import Option, OptionError
from tokcli.engine.metrics.measure import BoundTokenizer, EncodedSegment, measure
from tokcli.engine.metrics.stats import Stats, divide
from tokcli.engine.pricing import Pricing, is_proxy_tokenizer
from tokcli.tools.compare.difference import DifferenceFinder
from tokcli.tools.compare.excerpts import PAGE, SCREEN, Excerpts
from tokcli.tools.compare.metrics import UsedIds, tokenizer_metrics
from tokcli.tools.compare.result import CompareResult, Measurement


@dataclass
class _Counts:
    """One tokenizer's counts of one input."""

    stats: Stats = field(default_factory=Stats)
    lengths: Counter[int] = field(default_factory=Counter)  # documents by their number of tokens
    open_length: int = 0  # the tokens so far of an open document
    vocab_used: int | None = None  # distinct IDs, if they are counted

    def __add__(self, other: _Counts) -> _Counts:
        return _Counts(self.stats + other.stats, self.lengths + other.lengths)

    def add_ids(self, used: UsedIds, bound: BoundTokenizer, ids: memoryview, number: int) -> None:
        """`number` is this input's."""
        prefix, suffix = bound.special_affixes()
        new = used.add(ids, number) + used.add(prefix + suffix, number)
        self.vocab_used = (self.vocab_used or 0) + new

    def add_lengths(self, bound: BoundTokenizer, segment: EncodedSegment, which: int) -> None:
        for _, ids, open_start, open_end in segment.ids_by_document(which):
            prefix, suffix = bound.special_affixes(open_start, open_end)
            self.open_length += len(prefix) + len(ids) + len(suffix)
            if not open_end:
                self.lengths[self.open_length] += 1
                self.open_length = 0


def compare_documents(
    bound_tokenizers: Sequence[BoundTokenizer],
    documents: Documents,
    pricings: Sequence[Pricing | None] = (),
    *,
    relative_to: str | None = None,
    aligns_all: bool = False,
    for_page: bool = False,
    with_metrics: bool = False,
) -> CompareResult:
    """`pricings` has an item for each tokenizer, or is empty."""
    pricings = pricings or [None] * len(bound_tokenizers)
    # A wrong name should stop the job at once, but a lazy iterable is only listed as it is read.
    is_listed = all(source.texts is None for source in documents.sources)
    reference = _find_reference(relative_to, documents.sources) if is_listed else None

    counts: defaultdict[Source, list[_Counts]]
    none_used = 0 if with_metrics else None
    counts = defaultdict(lambda: [_Counts(vocab_used=none_used) for _ in bound_tokenizers])
    used = [UsedIds(bound.tokenizer) for bound in bound_tokenizers if with_metrics]
    rooms = [SCREEN, PAGE] if for_page and not aligns_all else [SCREEN]
    excerpts = [Excerpts(bound_tokenizers, room, aligns_all) for room in rooms]
    finder = DifferenceFinder(bound_tokenizers)
    for segment, _ in measure(bound_tokenizers, documents, lambda _: None):
        for which, own in enumerate(counts[segment.source]):
            own.stats += segment.stats[which]
            if pricings[which]:
                own.add_lengths(bound_tokenizers[which], segment, which)
            if used:
                ids = segment.encodings[which].ids
                own.add_ids(used[which], bound_tokenizers[which], ids, len(counts))
        for one in excerpts:
            one.add(segment)
        finder.add(segment)

    sources = documents.sources or [Source(TEXTS)]  # an empty iterable is one empty input
    reference = reference or _find_reference(relative_to, sources)
    reference_counts = counts[reference] if reference else None
    if reference_counts and not all(own.stats.tokens for own in reference_counts):
        raise OptionError(
            "{} has no tokens. Name another input.", Option("relative_to", relative_to)
        )
    by_input = tuple(
        _measurements(source.name, bound_tokenizers, counts[source], reference_counts, pricings)
        for source in sources
        if counts[source][0].stats.documents or not documents.skipped
    )
    if not by_input:
        raise OptionError("Nothing is left to compare after {}.", Option("skip_bad", True))
    sums = [sum(column, _Counts()) for column in zip(*counts.values(), strict=True)]
    metrics = []
    for which, own_ids in enumerate(used):
        sums[which].vocab_used = total = own_ids.total
        inputs = [row[which].stats for row in by_input]
        tokenizer = bound_tokenizers[which].tokenizer
        metrics.append(tokenizer_metrics(tokenizer, total, inputs, is_parallel=bool(reference)))
    aligned = [one.align() for one in excerpts]
    return CompareResult(
        tokenizers=tuple(bound.tokenizer for bound in bound_tokenizers),
        by_input=by_input,
        totals=_measurements("total", bound_tokenizers, sums, None, pricings),
        first_difference=finder.found,
        aligned_documents=aligned[0].documents,
        is_aligned_whole=aligned[0].is_whole,
        page_excerpt=aligned[-1],
        reference=reference.name if reference else None,
        metrics=tuple(metrics),
    )


def _measurements(
    name: str,
    bound_tokenizers: Sequence[BoundTokenizer],
    counts: list[_Counts],
    reference: list[_Counts] | None,
    pricings: Sequence[Pricing | None],
) -> tuple[Measurement, ...]:
    """Ranks and prices each tokenizer's counts of the input called `name`."""
    fewest = min((own.stats.tokens for own in counts if own.stats.lossless), default=None)
    first = counts[0].stats.tokens
    row = []
    for which, (bound, own) in enumerate(zip(bound_tokenizers, counts, strict=True)):
        stats, pricing = own.stats, pricings[which]
        measurement = Measurement(
            bound.tokenizer,
            name,
            stats,
            drift=divide(stats.tokens - first, first),
            best=stats.lossless and stats.tokens == fewest,
            premium=stats.tokens / reference[which].stats.tokens if reference else None,
            is_priced=any(pricings),
            vocab_used=own.vocab_used,
        )
        row.append(_priced(measurement, own.lengths, pricing) if pricing else measurement)
    return tuple(row)


def _priced(measurement: Measurement, lengths: Counter[int], pricing: Pricing) -> Measurement:
    cost = None
    if pricing.has_price:
        cost = sum((pricing.cost(length) * n for length, n in lengths.items()), Decimal(0))
    return replace(
        measurement,
        pricing=pricing,
        cost=cost,
        context_share=pricing.context_share(max(lengths, default=0)),
        is_estimate=is_proxy_tokenizer(pricing, measurement.tokenizer.name),
    )


def _find_reference(name: str | None, sources: list[Source]) -> Source | None:
    """The source with this name or path, or else this file name, with or without its extension."""
    if name is None:
        return None

    def is_same_file(source: Source) -> bool:
        paths = (name, source.path or "")
        return all(map(os.path.exists, paths)) and os.path.samefile(*paths)

    def has_file_name(source: Source) -> bool:
        base = os.path.basename(source.path or "")
        return name in (base, base.partition(".")[0])

    exact = [source for source in sources if source.name == name or is_same_file(source)]
    found = exact[:1] or list(filter(has_file_name, sources))
    if len(found) == 1:
        return found[0]
    raise OptionError(
        "{} {}.\nName one of them, such as {}.",
        Option("relative_to", name),
        "matches several inputs" if found else "is not among the inputs",
        ", ".join(source.name for source in (found or sources)[:4]) or TEXTS,
    )
