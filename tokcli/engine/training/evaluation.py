"""Evaluates a new tokenizer on each held-out file, or each size of a sweep on all of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from tokcli.engine.documents.reader import Documents
from tokcli.engine.metrics import BoundTokenizer, Stats, measure
from tokcli.engine.spec import Spec
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.training.trainer import vocab_size


@dataclass(frozen=True)
class SweepRow:
    vocab_size: int
    embedding_parameters: int
    stats: Stats


def evaluate(spec: Spec, documents: Documents) -> dict[str, Stats]:
    """Each file's statistics. Special-token text is one token, as it was a boundary in training."""
    encoder = BoundTokenizer(Tokenizer.from_spec(spec), allow_special=True)
    totals: defaultdict[str, Stats] = defaultdict(Stats)
    for segment, _ in measure([encoder], documents, lambda segment: None):
        totals[segment.source.name] += segment.stats[0]
    return dict(totals)


def sweep(specs: Iterable[Spec], documents: Documents, dimension: int) -> list[SweepRow]:
    """A row for each distinct size. A small corpus may give the same one more than once."""
    by_size = {vocab_size(spec): spec for spec in specs}
    return [
        SweepRow(size, size * dimension, sum(evaluate(spec, documents).values(), Stats()))
        for size, spec in sorted(by_size.items())
    ]
