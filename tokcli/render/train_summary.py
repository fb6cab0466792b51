"""The summary that `train` ends with."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence

from rich.text import Text

from tokcli.engine.training.recipe import Recipe
from tokcli.engine.training.summary import Summary
from tokcli.render.escapes import visible
from tokcli.render.tables import Cell, Screen, bar, counted, heading, percent, ratio, remark, table
from tokcli.render.tokens import cells, chip, clip

_NAMES = {
    "wordpiece": "WordPiece",
    "unigram": "Unigram",
    "word": "a word tokenizer",
    "char": "a character tokenizer",
}
_SINGULAR = {"merges": "merge", "words": "word", "characters": "character"}
_LABEL_WIDTH = 15
_WIDEST_TOKEN = 24
_SPECIALS_SHOWN = 8
_BAR_WIDTH = 12


def size_text(size: int) -> str:
    for unit, scale in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= scale:
            return f"{size / scale:.1f} {unit}"
    return f"{size} B"


def fitting_row(items: Iterable[Text], width: int, gap: str = " ") -> Text:
    """As many items as fit."""
    line = Text()
    for item in items:
        if line and cells(line) + len(gap) + cells(item) > width:
            break
        line.append(gap * bool(line)).append(item)
    return line


def short_names(paths: Sequence[str]) -> list[str]:
    """Without the folder that they share, since a table cuts the end of a long name."""
    folder = paths[0].rpartition(os.sep)[0] + os.sep
    shared = all(path.startswith(folder) for path in paths)
    return [visible(path.removeprefix(folder * shared)) for path in paths]


def summary_view(
    summary: Summary,
    examples: tuple[list[bytes], list[bytes]],
    recipe: Recipe,
    path: str,
    seconds: float,
    screen: Screen,
) -> Iterator[Text]:
    name = _NAMES.get(summary.algo, "byte-level BPE" if recipe.uses_bytes else "character BPE")
    name += f" by {recipe.merge_score}" * (summary.algo == "wordpiece")
    yield from heading(f"Trained {name}", screen, f"in {seconds:.2f} s")

    beside = Screen(max(screen.width - _LABEL_WIDTH, 1), screen.color)
    facts = _facts(summary, recipe)
    labels = ("First learned", "Last learned")
    labels = labels if "merges" in summary.parts else ("Commonest", "Rarest")
    for label, tokens in zip(labels, examples, strict=True):
        chips = (clip(chip(token, index), _WIDEST_TOKEN) for index, token in enumerate(tokens))
        facts[label] = fitting_row(chips, beside.width)
    for label, fact in facts.items():
        for index, line in enumerate(remark(fact, beside, "") if fact else ()):
            yield Text.assemble((("" if index else label).ljust(_LABEL_WIDTH), "muted"), line)
    # Never clipped, since it may be copied.
    yield Text.assemble(("Saved to".ljust(_LABEL_WIDTH), "muted"), (visible(path), "accent"))
    if summary.sources:
        yield from _sources(summary, recipe, screen)


def _facts(summary: Summary, recipe: Recipe) -> dict[str, Cell]:
    parts = " + ".join(
        f"{count:,} {_SINGULAR.get(part, part) if count == 1 else part}"
        for part, count in summary.parts.items()
    )
    size = (counted(summary.vocab_size, "token"), "title")
    compression = (f"{ratio(summary.bytes_per_token)} bytes per token", "title")
    lossy = Text.assemble(("no", "warning"), ": ", "; ".join(summary.losses))
    return {
        "Corpus": f"{size_text(summary.bytes)} in {counted(summary.documents, 'document')}",
        "Threshold": f"pieces seen fewer than {summary.threshold:,} times were dropped"
        * (summary.threshold > 1),
        "Split": visible(summary.split) + ", with superwords" * recipe.superwords,
        "Vocabulary": Text.assemble(size, (f" = {parts}", "muted")),
        "Special": _specials(summary),
        "Compression": Text.assemble(compression, (" on the corpus", "muted"))
        if summary.bytes_per_token
        else "",
        "Lossless": Text("yes", "good") if summary.lossless else lossy,
    }


def _specials(summary: Summary) -> Text:
    entries = []
    for token, id in list(summary.special_tokens.items())[:_SPECIALS_SHOWN]:
        roles = "/".join(role for role, own in summary.roles.items() if own == id)
        note = f" {id}" + f" {roles}" * (roles not in token.lower())
        entries.append(Text.assemble(chip(token, kind="special"), (note, "muted")))
    if (more := len(summary.special_tokens) - _SPECIALS_SHOWN) > 0:
        entries.append(Text(f"and {more:,} more", "muted"))
    return Text(", ").join(entries)


def _sources(summary: Summary, recipe: Recipe, screen: Screen) -> Iterator[Text]:
    names = short_names([source.name for source in summary.sources])
    largest = max(source.share for source in summary.sources) or 1
    rows: list[list[Cell]] = [
        [
            name,
            size_text(source.bytes),
            percent(source.bytes / summary.bytes),
            percent(source.share),
            bar(source.share / largest, _BAR_WIDTH),
            ratio(source.bytes_per_token),
        ]
        for name, source in zip(names, summary.sources, strict=True)
    ]
    share = "of merges" if recipe.fair else "of mix"
    yield from heading("Sources", screen)
    yield from table(
        rows, "<>>><>", screen, ("source", "size", "of text", share, "", "bytes/token")
    )
