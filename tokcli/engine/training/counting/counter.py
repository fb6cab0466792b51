"""Makes the counts of a corpus: in one pass on all cores, or by adding up partial counts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial

from tokcli._native import Pipeline, PretokenCounts, last_fragment_end
from tokcli.engine.documents.blocks import Block
from tokcli.engine.documents.raw_blocks import BLOCK_SIZE
from tokcli.engine.documents.reader import Documents
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.training.config import TrainConfig
from tokcli.engine.training.counting.counts import Counts, SourceCounts, Sum
from tokcli.engine.training.counting.sample import LineSampler
from tokcli.engine.training.memory import SAMPLE_BYTES, sample_bytes, while_counting
from tokcli.engine.training.splitting import Splitting

_MAX_UNCUT_BYTES = BLOCK_SIZE // 2


def count_source(
    name: str,
    documents: Documents,
    splitting: Splitting | Pipeline,
    after_block: Callable[[PretokenCounts], None] = lambda table: None,
    on_block: Callable[[Block], None] = lambda block: None,
    max_sample_bytes: int = SAMPLE_BYTES,
    cuts_anywhere: bool = False,
) -> SourceCounts:
    """Counts one source.

    Text that has no safe cut is held whole, unless `cuts_anywhere` is set or only a sample of the
    lines is kept. It is then cut between two of the fragments in which long pre-tokens are sampled.
    """
    pipeline = words = splitting.pipeline() if isinstance(splitting, Splitting) else splitting
    table, size, sampler = PretokenCounts(), 0, None
    if isinstance(splitting, Splitting) and splitting.phrases:
        words, sampler = splitting.word_pipeline(), LineSampler(max_sample_bytes)

    def work(block: Block) -> int:
        if sampler:
            sampler.count(pipeline, block.data, block.spans, block.open_start, block.open_end)
        return table.count(words, block.data, block.spans, block.open_start, block.open_end)

    def last_cut(data: memoryview) -> int:
        cut = pipeline.last_cut(data, True)
        if cut or len(data) < _MAX_UNCUT_BYTES or not (cuts_anywhere or sampler):
            return cut
        start = _last_line_start(data) if sampler else 0
        return start + last_fragment_end(data[start:])

    for block, counted in documents.map(work, last_cut, "Counting"):
        size += counted
        on_block(block)
        after_block(table)
        if sampler:
            sampler.shrink()
    lines = sampler.take() if sampler else None
    return SourceCounts(name, table.take(), size, documents.count, lines)


def _last_line_start(data: memoryview) -> int:
    """Where the last line's text starts, after its indentation.

    A phrase starts there, and is sampled in fragments from there on. So a cut at the end of such a
    fragment leaves the sample as it would be without the cut.
    """
    text = str(data, errors="surrogateescape")[:-3].rstrip()  # the last character may be cut
    if (line_break := max(text.rfind("\n"), text.rfind("\r"))) < 0:
        return 0
    start = len(text) - len(text[line_break:].lstrip())
    return len(text[:start].encode(errors="surrogateescape"))


def count(
    corpus: Mapping[str, Documents], config: TrainConfig, observer: Observer = SILENT
) -> Counts:
    """Counts each named source. `config.memory` may drop or sample the rare pre-tokens."""
    splitting, names = config.splitting, sorted(corpus)
    if config.memory is None:
        return Counts(
            splitting, tuple(count_source(name, corpus[name], splitting) for name in names)
        )

    from tokcli.engine.training.counting.spill import Spill  # `tempfile` is slow to import

    def spill_if_full(name: str, limit: int, table: PretokenCounts) -> None:
        if table.size > limit:
            spill.write(name, table.take())

    with Spill() as spill:
        sources = []
        for name in names:
            documents = corpus[name]
            documents.threads, limit = while_counting(config, config.memory, documents.threads)
            source = count_source(
                name,
                documents,
                splitting,
                after_block=partial(spill_if_full, name, limit),
                max_sample_bytes=sample_bytes(config) // len(names),
                cuts_anywhere=True,
            )
            sources.append(spill.take(source))
            del source  # its pre-tokens are on disk, and the next source needs the memory
        return spill.load(Counts(splitting, tuple(sources)), config, config.memory, observer)


def join(partials: Iterable[Counts], config: TrainConfig, observer: Observer) -> Counts:
    """Adds up counts that were made apart, into what `count` gives for the whole corpus."""
    total = Sum(config.splitting, sample_bytes=sample_bytes(config))
    if not config.keeps_sources_apart:
        partials = map(_without_names, partials)
    if config.memory is None:
        for part in partials:
            total.add(part)
        return total.take()

    from tokcli.engine.training.counting.spill import Spill

    with Spill() as spill:
        for part in partials:
            total.add(replace(part, sources=tuple(map(spill.take, part.sources))))
            del part  # its pre-tokens are on disk, and the next file needs the memory
        return spill.load(total.take(), config, config.memory, observer)


def _without_names(counts: Counts) -> Counts:
    return replace(counts, sources=tuple(replace(source, name="") for source in counts.sources))
