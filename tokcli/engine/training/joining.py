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
    partials: Iterable[Counts], inputs: InputOptions, config: TrainConfig, observer: Observer
) -> TrainResult:
    """Gives what one pass over the whole corpus would. `inputs` says how to read `recipe.eval`."""
    counts = _joined(partials, config, observer)
    dev_sets = count_dev_sets([source.name for source in counts.sources], inputs, config, observer)
    return learn(counts, config, observer, dev_sets)


def _joined(partials: Iterable[Counts], config: TrainConfig, observer: Observer) -> Counts:
    total = Sum(config.splitting)
    if not config.keeps_sources_apart:
        partials = (
            replace(t, sources=tuple(replace(s, name="") for s in t.sources)) for t in partials
        )
    if config.memory is None:
        for partial in partials:
            total.add(partial)
        return total.take()

    from tokcli.engine.training.counting.spill import Spill

    with Spill() as spill:
        for partial in partials:
            total.add(replace(partial, sources=tuple(map(spill.take, partial.sources))))
            del partial  # its pieces are on disk, and the next file needs the room
        return spill.load(total.take(), config, config.memory, observer)
