"""The summaries that `train` ends with."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.text import Text

from tokcli.render.common.escapes import visible
from tokcli.render.common.layout import (
    Cell,
    Screen,
    bar,
    fact,
    fitting_row,
    heading,
    saved_to,
    table,
)
from tokcli.render.common.numbers import counted, percent, ratio, size_text
from tokcli.render.common.tokens import chip, clip

if TYPE_CHECKING:
    from tokcli.engine.training.config import TrainConfig
    from tokcli.engine.training.counting.counts import Counts
    from tokcli.engine.training.counting.counts_file import Origin
    from tokcli.engine.training.summary import Summary

_NAMES = {
    "wordpiece": "WordPiece",
    "unigram": "Unigram",
    "word": "a word tokenizer",
    "char": "a character tokenizer",
}
_SINGULAR = {"merges": "merge", "words": "word", "characters": "character"}
_MAX_TOKEN_WIDTH = 24
_SPECIALS_SHOWN = 8
_BAR_WIDTH = 12


def short_names(paths: Sequence[str]) -> list[str]:
    """Without the folder that they share, since a table cuts the end of a long name."""
    folder = paths[0].rpartition(os.sep)[0] + os.sep
    shared = all(path.startswith(folder) for path in paths)
    return [visible(path.removeprefix(folder * shared)) for path in paths]


def summary_view(
    summary: Summary,
    examples: tuple[list[bytes], list[bytes]],
    config: TrainConfig,
    path: str,
    seconds: float,
    screen: Screen,
) -> Iterator[Text]:
    name = _NAMES.get(summary.algo, "byte-level BPE" if config.uses_bytes else "character BPE")
    name += f" by {config.merge_score}" * (summary.algo == "wordpiece")
    yield from heading(f"Trained {name}", screen, f"in {seconds:.2f} s")

    fields = _fields(summary, config)
    labels = ("First learned", "Last learned")
    labels = labels if "merges" in summary.composition else ("Commonest", "Rarest")
    for label, tokens in zip(labels, examples, strict=True):
        chips = (clip(chip(token, index), _MAX_TOKEN_WIDTH) for index, token in enumerate(tokens))
        fields[label] = fitting_row(chips, screen.indented().width)
    for label, value in fields.items():
        yield from fact(label, value, screen)
    yield from saved_to([path], screen)
    if summary.sources:
        yield from _sources(summary, config, screen)


def counted_view(counts: Counts, origin: Origin, path: str, screen: Screen) -> Iterator[Text]:
    """For `--save-counts`."""
    part = f"part {origin.part}/{origin.parts}" if origin.parts > 1 else ""
    pretokens, files = (
        sum(len(s.pretokens) for s in counts.sources),
        "every part" if part else "this file",
    )
    yield from heading("Counted", screen, part)
    yield from fact("Corpus", _corpus(counts), screen)
    yield from fact("Pieces", f"{pretokens:,} distinct", screen)
    yield from saved_to([path], screen)
    yield from fact("Next", f"tokcli train --counts, with {files}", screen)


def _corpus(read: Summary | Counts) -> str:
    return f"{size_text(read.bytes)} in {counted(read.documents, 'document')}"


def _fields(summary: Summary, config: TrainConfig) -> dict[str, Cell]:
    parts = " + ".join(
        f"{count:,} {_SINGULAR.get(part, part) if count == 1 else part}"
        for part, count in summary.composition.items()
    )
    size = (counted(summary.vocab_size, "token"), "title")
    compression = (f"{ratio(summary.bytes_per_token)} bytes per token", "title")
    lossy = Text.assemble(("no", "warning"), ": ", "; ".join(summary.losses))
    return {
        "Corpus": _corpus(summary),
        "Threshold": f"pieces seen fewer than {summary.threshold:,} times were dropped"
        * (summary.threshold > 1),
        "Split": visible(summary.split or summary.pattern or "")
        + ", with superwords" * config.superwords,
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


def _sources(summary: Summary, config: TrainConfig, screen: Screen) -> Iterator[Text]:
    names = short_names([source.path for source in summary.sources])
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
    share = "Of merges" if config.fair else "Of mix"
    yield from heading("Sources", screen)
    yield from table(
        rows, "<>>><>", screen, ("Source", "Size", "Of text", share, "", "Bytes/token")
    )
