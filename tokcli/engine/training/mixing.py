"""Weighs the counts of a corpus's sources into the one table that a trainer learns from."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tokcli._native import Pretokens
from tokcli.engine.errors import TokcliError
from tokcli.engine.training.config import TrainConfig
from tokcli.engine.training.counting.counts import Counts, weighted_sum

# Reweighed counts are whole numbers of this fraction of an occurrence.
_RESOLUTION = 1024


def shares(counts: Counts, config: TrainConfig) -> list[float]:
    """Each source's part of the mix, by bytes."""
    mix = {os.path.normpath(path): weight for path, weight in config.mix.items()}
    power = 1 if config.balance is None else config.balance
    weights = [mix.get(s.name, 1.0) if mix else s.bytes**power for s in counts.sources]
    return [weight / sum(weights) for weight in weights]


@dataclass(frozen=True)
class Corpus:
    """What an algorithm learns from."""

    pretokens: Pretokens  # of all sources
    unit: int = 1  # the count that stands for one occurrence
    # For `--fair`: each source's name and pieces, and its judge's pieces and amount of content.
    fair_sources: Sequence[tuple[str, Pretokens, tuple[Pretokens, float]]] = ()

    def least(self, config: TrainConfig) -> int:
        """`--min-count` in these counts. At 1 it keeps all, even what weighs less than once."""
        return 1 if config.min_count == 1 else config.min_count * self.unit


def mixed(
    counts: Counts, config: TrainConfig, dev_sets: Mapping[str, tuple[Pretokens, float]]
) -> Corpus:
    sources = counts.sources
    for source in sources:
        if not source.pretokens:
            what = "only pieces that --memory drops" if counts.threshold > 1 else "no text"
            raise TokcliError(f"{source.name or 'The corpus'} holds {what} to learn from.")
    if len(sources) == 1:
        return Corpus(sources[0].pretokens)
    if config.mix or config.balance is not None:
        factors = [
            max(1, round(_RESOLUTION * share * counts.bytes / source.bytes))
            for source, share in zip(sources, shares(counts, config), strict=True)
        ]
        partials = zip((source.pretokens for source in sources), factors, strict=True)
        return Corpus(weighted_sum(partials), _RESOLUTION)
    fair_sources = [(s.name, s.pretokens, dev_sets[s.name]) for s in sources] if config.fair else []
    return Corpus(
        weighted_sum((source.pretokens, 1) for source in sources), fair_sources=fair_sources
    )
