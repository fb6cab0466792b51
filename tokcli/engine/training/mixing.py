"""Weighs the counts of a corpus's sources into the one table that a trainer learns from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from tokcli._native import Pretokens
from tokcli.engine.documents.mix import source_name
from tokcli.engine.errors import Message, Option, OptionError
from tokcli.engine.training.config import TrainConfig
from tokcli.engine.training.counting.counts import Counts, weighted_sum
from tokcli.engine.training.memory import SAMPLE_BYTES

# Weighted counts are multiplied by this, so that they stay whole numbers.
_SCALE = 1024
_LINE_SCALE = 16


class DevSet(NamedTuple):
    """The held-out text on which fair training compares a source with the others."""

    pretokens: Pretokens
    size: float  # what its tokens are divided by: 1 among translations, or else its bytes


class FairSource(NamedTuple):
    name: str
    pretokens: Pretokens
    dev_set: DevSet


def shares(counts: Counts, config: TrainConfig) -> list[float]:
    """Each source's share of the mix, by bytes."""
    mix = {source_name(path): weight for path, weight in config.mix.items()}
    power = 1 if config.balance is None else config.balance
    weights = [mix.get(s.name, 1.0) if mix else s.bytes**power for s in counts.sources]
    return [weight / sum(weights) for weight in weights]


@dataclass(frozen=True)
class Corpus:
    """What an algorithm learns from."""

    pretokens: Pretokens  # of all sources
    scale: int = 1  # the count that stands for one occurrence
    fair_sources: Sequence[FairSource] = ()  # only for fair training
    first_seen: Sequence[bytes] = ()  # only for textbook BPE
    threshold: int = 1  # pre-tokens with a lower count were dropped or sampled
    lines: Corpus | None = None  # only for phrases: a sample of the lines, where the rest is words

    def min_count(self, config: TrainConfig) -> int:
        """`config.min_count` in these counts. 1 keeps all, even what is weighted below 1."""
        return 1 if config.min_count == 1 else config.min_count * self.scale


def mix_sources(counts: Counts, config: TrainConfig, dev_sets: Mapping[str, DevSet]) -> Corpus:
    sources = counts.sources
    for source in sources:
        if not source.pretokens:
            what = "no text"
            if counts.threshold > 1:
                what = Message("only pre-tokens that {} drops", Option("memory"))
            raise OptionError("{} holds {} to learn from.", source.name or "The corpus", what)
    corpus = replace(_mix_pretokens(counts, config, dev_sets), threshold=counts.threshold)
    return replace(corpus, lines=mix_lines(counts, config)) if counts.splitting.phrases else corpus


def mix_lines(counts: Counts, config: TrainConfig) -> Corpus:
    """One sample of all sources' lines, in which each has room by its share of the mix."""
    weighted = []
    for source, share in zip(counts.sources, shares(counts, config), strict=True):
        assert source.lines is not None
        sample = source.lines.within(round(share * SAMPLE_BYTES))
        factor = _LINE_SCALE * share * counts.bytes / source.bytes
        weighted.append((sample.weighted(factor), 1))
    return Corpus(weighted_sum(weighted) if len(weighted) > 1 else weighted[0][0], _LINE_SCALE)


def _mix_pretokens(counts: Counts, config: TrainConfig, dev_sets: Mapping[str, DevSet]) -> Corpus:
    sources = counts.sources
    if len(sources) == 1:
        return Corpus(sources[0].pretokens, first_seen=counts.first_seen)
    if config.mix or config.balance is not None:
        factors = [
            max(1, round(_SCALE * share * counts.bytes / source.bytes))
            for source, share in zip(sources, shares(counts, config), strict=True)
        ]
        weighted = zip((source.pretokens for source in sources), factors, strict=True)
        return Corpus(weighted_sum(weighted), _SCALE)
    fair_sources = (
        [FairSource(s.name, s.pretokens, dev_sets[s.name]) for s in sources] if config.fair else []
    )
    return Corpus(
        weighted_sum((source.pretokens, 1) for source in sources), fair_sources=fair_sources
    )
