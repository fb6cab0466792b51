"""The one pass over a corpus, on all cores."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from tokcli._native import Pipeline, PretokenCounts
from tokcli.engine.documents.blocks import Block
from tokcli.engine.documents.reader import Documents
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.training.config import TrainConfig
from tokcli.engine.training.counting.counts import Counts, SourceCounts
from tokcli.engine.training.memory import while_counting
from tokcli.engine.training.splitting import Splitting


def count_source(
    name: str,
    documents: Documents,
    splitting: Splitting | Pipeline,
    after_block: Callable[[PretokenCounts], None] = lambda table: None,
    on_block: Callable[[Block], None] = lambda block: None,
) -> SourceCounts:
    pipeline = splitting.pipeline() if isinstance(splitting, Splitting) else splitting
    table, size = PretokenCounts(), 0

    def work(block: Block) -> int:
        return table.count(pipeline, block.data, block.spans, block.open_start, block.open_end)

    def last_cut(data: memoryview) -> int:
        return pipeline.last_cut(data, True)

    for block, counted in documents.map(work, last_cut, "Counting"):
        size += counted
        on_block(block)
        after_block(table)
    return SourceCounts(name, table.take(), size, documents.count)


def count(
    corpus: Mapping[str, Documents], config: TrainConfig, observer: Observer = SILENT
) -> Counts:
    """Counts each named source. Under `recipe.memory`, the rarest pieces may be dropped."""
    splitting, names = config.splitting, sorted(corpus)
    if config.memory is None:
        return Counts(
            splitting, tuple(count_source(name, corpus[name], splitting) for name in names)
        )

    from tokcli.engine.training.counting.spill import Spill

    with Spill() as spill:
        sources = []
        for name in names:
            documents = corpus[name]
            documents.threads, limit = while_counting(config.memory, documents.threads)
            when_full = spill.when_above(limit, name)
            sources.append(spill.take(count_source(name, documents, splitting, when_full)))
        return spill.load(Counts(splitting, tuple(sources)), config, config.memory, observer)
