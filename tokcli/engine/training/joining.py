"""Learns from counts that were made elsewhere: in files, or on Ray."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from tokcli.engine.documents.options import InputOptions
from tokcli.engine.observer import Observer
from tokcli.engine.training.config import TrainConfig
from tokcli.engine.training.corpus import count_dev_sets
from tokcli.engine.training.counting.counts import Counts, Sum
from tokcli.engine.training.trainer import TrainResult, learn


def learn_from(
    terms: Iterable[Counts], inputs: InputOptions, recipe: TrainConfig, observer: Observer
) -> TrainResult:
    """Gives what one pass over the whole corpus would. `inputs` says how to read `recipe.eval`."""
    counts = _joined(terms, recipe, observer)
    judges = count_dev_sets([source.name for source in counts.sources], inputs, recipe, observer)
    return learn(counts, recipe, observer, judges)


def _joined(terms: Iterable[Counts], recipe: TrainConfig, observer: Observer) -> Counts:
    total = Sum(recipe.splitting)
    if not recipe.keeps_sources_apart:
        terms = (replace(t, sources=tuple(replace(s, name="") for s in t.sources)) for t in terms)
    if recipe.memory is None:
        for term in terms:
            total.add(term)
        return total.take()

    from tokcli.engine.training.counting.spill import Spill

    with Spill() as spill:
        for term in terms:
            total.add(replace(term, sources=tuple(map(spill.take, term.sources))))
            del term  # its pieces are on disk, and the next file needs the room
        return spill.load(total.take(), recipe, recipe.memory, observer)
