"""Learns from counts that were made elsewhere: in files, or on Ray."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from tokcli._native import Tally
from tokcli.engine.errors import TokcliError
from tokcli.engine.observer import Observer
from tokcli.engine.streams.inputs import Inputs
from tokcli.engine.training.counts import Counts
from tokcli.engine.training.counts_file import Header, difference, read_counts
from tokcli.engine.training.learning import Learned, learn
from tokcli.engine.training.recipe import Recipe
from tokcli.engine.training.sources import count_judges, open_eval
from tokcli.engine.training.spreading import Sum


def fitted(recipe: Recipe, files: Mapping[str, Header], observer: Observer) -> Recipe:
    """`recipe` for these files. A splitting flag that was not given is taken from them."""
    path, header = next(iter(files.items()))
    counted, asked = header.cutting, recipe.cutting
    if counted != asked:
        changes = {
            name: getattr(counted, name)
            for name in ("normalize", "lowercase", "superwords")
            if not getattr(recipe, name)
        }
        if recipe.split is None and recipe.pattern is None:
            changes |= {"split": counted.split, "pattern": counted.pattern}
        recipe = replace(recipe, **changes)
        if change := difference(counted, recipe.cutting):
            raise TokcliError(
                f"{path} was split differently from what is asked now: {change}.\n"
                "Give the --algo, --special and splitting flags that it was counted with."
            )
        observer.notice(f"Splitting as {path} does, where {difference(counted, asked)}.")
    if recipe.keeps_sources_apart:
        names = {source.name for header in files.values() for source in header.sources}
        if "" in names or len(names) < 2:
            raise TokcliError(
                f"{path} does not keep its sources apart. "
                "Count with the same --mix, --balance or --fair."
            )
        if unknown := set(map(os.path.normpath, recipe.mix)) - names:
            raise TokcliError(
                f"--mix {min(unknown)} is not a source of these counts, "
                f"which has: {', '.join(sorted(names))}."
            )
    return recipe


def read_files(files: Mapping[str, Header], observer: Observer) -> Iterator[Counts]:
    observer.begin("Joining counts", len(files), "files")
    for path, header in files.items():
        yield read_counts(path, header)
        observer.advance(1)
    observer.end()


def learn_from(
    terms: Iterable[Counts], inputs: Inputs, recipe: Recipe, observer: Observer
) -> Learned:
    """Gives what one pass over the whole corpus would. `inputs` says how to read `recipe.eval`."""
    counts = _joined(terms, recipe, observer)
    names = [source.name for source in counts.sources]
    judges = (
        count_judges(names, open_eval(inputs, recipe), recipe, observer) if recipe.fair else None
    )
    return learn(counts, recipe, observer, judges)


def _joined(terms: Iterable[Counts], recipe: Recipe, observer: Observer) -> Counts:
    total = Sum(recipe.cutting)
    if not recipe.keeps_sources_apart:
        terms = (replace(t, sources=tuple(replace(s, name="") for s in t.sources)) for t in terms)
    if recipe.memory is None:
        for term in terms:
            total.add(term)
        return total.take()

    from tokcli.engine.training.spill import Spill

    with Spill() as spill:
        for term in terms:
            for source in term.sources:
                spill.write(source.name, source.pieces)
            term = replace(
                term, sources=tuple(replace(s, pieces=Tally().take()) for s in term.sources)
            )
            total.add(term)
        return spill.load(total.take(), recipe, recipe.memory, observer)
