"""The views of `tokcli embed`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from rich.text import Text

from tokcli.render.common.escapes import visible
from tokcli.render.common.layout import (
    GAP,
    Cell,
    Screen,
    bar,
    embeddings,
    fact,
    heading,
    more,
    pad,
    remark,
    saved_to,
    table,
    title,
)
from tokcli.render.common.numbers import counted
from tokcli.render.common.theme import INK
from tokcli.render.common.token_text import flow
from tokcli.render.common.tokens import cells, chip, clip, name_text
from tokcli.tools.embed.positions import SCHEME_NOTES, Scheme, Vectors
from tokcli.tools.embed.result import EmbedResult
from tokcli.tools.embed.space import Analogy

# From below zero to above it. All are among the 256 colours of xterm.
_COLD = ("#5f87d7", "#5fafff", "#87d7ff", "#afd7ff")
_HEAT = (*_COLD, "#e4e4e4", "#ffd7af", "#ffaf87", "#ff875f", "#d75f00")
_BARS = "_▁▂▃▄▅▆▇█"
_SHOWN_TOKENS = 64
_SHOWN_PAIRS = 6
_MAX_TOKEN_WIDTH = 18


def report(result: EmbedResult, screen: Screen) -> Iterator[Text]:
    yield from title(result.tokenizer, screen)
    yield from fact("Weights", [name_text(result.weights, screen.indented().width)], screen)
    yield from fact("Tensor", visible(result.tensor), screen)
    yield from embeddings(result.size, screen)
    if result.ids:
        yield from _vectors(result, screen)
    if result.positions and result.reversed_vectors is not None:
        yield from _order(result, result.positions, result.reversed_vectors, screen)
    if result.neighbors:
        yield from _neighbors(result, screen)
    if result.similarity is not None:
        yield from _grid(result, result.similarity, screen)
    if result.analogy:
        yield from _analogy(result, result.analogy, screen)
    if result.path:
        yield Text()
        shape = " × ".join(f"{size:,}" for size in result.vectors.shape)
        yield from fact("Vectors", f"{shape} in float32", screen)
        yield from saved_to([result.path], screen)


def _chip(result: EmbedResult, id: int, index: int = 0) -> Text:
    vocabulary = result.tokenizer.vocabulary
    return clip(chip(vocabulary.bytes(id), index, vocabulary.kind(id)), _MAX_TOKEN_WIDTH)


def _vectors(result: EmbedResult, screen: Screen) -> Iterator[Text]:
    ids = result.ids[:_SHOWN_TOKENS]
    note = f"with {result.positions} positions" if result.positions else "one row for each ID"
    yield from heading("Vectors", screen, f"{counted(len(result.ids), 'token')}, {note}")
    lengths = np.linalg.norm(result.vectors[: len(ids)], axis=1)
    labels: list[list[Cell]] = [
        [_chip(result, id, at), Text(str(id), "accent"), f"{lengths[at]:.2f}"]
        for at, id in enumerate(ids)
    ]
    yield from _strips(labels, result.vectors[: len(ids)], ("Token", "ID", "Length"), screen)
    if len(result.ids) > len(ids):
        yield from remark(more(len(result.ids) - len(ids), "-o or --json"), screen)


def _order(
    result: EmbedResult, scheme: Scheme, reversed_vectors: Vectors, screen: Screen
) -> Iterator[Text]:
    yield from heading("Why order matters", screen)
    yield from remark(SCHEME_NOTES[scheme], screen, "")
    count = len(result.ids)
    if count < 2:
        yield from remark('Give a few words, such as "dog bites man", to see it.', screen)
        return
    yield Text()
    for order in (range(count), range(count)[::-1]):
        chips = (_chip(result, result.ids[at], at) for at in order[:_SHOWN_TOKENS])
        yield clip(Text(" ").join(chips), screen.width)
    yield Text()
    cosines, labels, vectors = result.cosine_when_reversed, list[list[Cell]](), []
    for at in range(min(count, _SHOWN_PAIRS)):
        labels.append([_chip(result, result.ids[at], at), str(at), ""])
        labels.append(["", str(count - 1 - at), f"{cosines[at]:.2f}"])
        vectors += [result.vectors[at], reversed_vectors[at]]
    yield from _strips(labels, np.stack(vectors), ("Token", "At", "Cosine"), screen)
    yield from remark(
        "Without positions both orders are the same set of vectors, and each cosine is 1. "
        "With them, a token that moves becomes another vector.",
        screen,
    )


def _neighbors(result: EmbedResult, screen: Screen) -> Iterator[Text]:
    yield from heading("Nearest tokens", screen, f"by {result.metric}")
    by_id = dict(zip(result.ids, result.neighbors, strict=True))
    shown = list(by_id.items())[:_SHOWN_TOKENS]
    indent = max(cells(_chip(result, id)) for id, _ in shown) + GAP
    beside = replace(screen.indented(indent), color=True)  # so that no dividers are drawn
    for id, nearest in shown:
        label = _chip(result, id, result.ids.index(id))
        items = (
            Text.assemble(_chip(result, near.id).plain, (f" {near.score:.2f}", "muted"))
            for near in nearest
        )
        for number, line in enumerate(flow(items, beside, " " * GAP)):
            yield clip(pad("" if number else label, indent) + line, screen.width)
    if len(by_id) > len(shown):
        yield from remark(more(len(by_id) - len(shown), "--json"), screen)


def _grid(result: EmbedResult, grid: Vectors, screen: Screen) -> Iterator[Text]:
    yield from heading("Similarity", screen, f"by {result.metric}")
    labels = [
        Text.assemble((f"{at:>2} ", "muted"), _chip(result, id, at))
        for at, id in enumerate(result.ids[:_SHOWN_TOKENS])
    ]
    indent = max(map(cells, labels)) + 1
    decimals = 2 if np.abs(grid).max() < 100 else 0
    width = max(len(f"{end:.{decimals}f}") for end in (grid.min(), grid.max())) + 2
    count = max(1, min(len(labels), (screen.width - indent) // width))
    nearness = grid.max() - grid if result.metric == "euclidean" else grid
    levels = _levels(nearness, float(np.abs(nearness).max()))
    yield Text(" " * indent + "".join(f"{at:>{width - 1}} " for at in range(count)), "muted")
    for row in range(count):
        line = pad(labels[row], indent)
        for value, level in zip(grid[row, :count], levels[row][:count], strict=True):
            line.append(f"{value:>{width - 1}.{decimals}f} ", f"{INK} on {_HEAT[level]}")
        yield line
    if count < len(result.ids):
        yield from remark(more(len(result.ids) - count, "--json"), screen)


def _analogy(result: EmbedResult, analogy: Analogy, screen: Screen) -> Iterator[Text]:
    yield from heading("Analogy", screen, visible(analogy.expression))
    largest = max((abs(near.score) for near in analogy.results), default=0) or 1
    rows: list[list[Cell]] = [
        [
            _chip(result, n.id),
            Text(str(n.id), "accent"),
            f"{n.score:.2f}",
            bar(abs(n.score) / largest, 24),
        ]
        for n in analogy.results
    ]
    yield from table(rows, "<>><", screen, ("Token", "ID", result.metric.capitalize(), ""))
    for term in (term for term in analogy.terms if len(term.ids) > 1):
        several = f"{visible(term.word)} is {len(term.ids)} tokens, whose mean stands for it."
        yield from remark(several, screen)


def _levels(values: Vectors, limit: float) -> list[list[int]]:
    middle = len(_HEAT) // 2
    steps = np.rint(np.clip(values / (limit or 1), -1, 1) * middle).astype(int)
    levels: list[list[int]] = (steps + middle).tolist()
    return levels


def _strips(
    labels: list[list[Cell]], vectors: Vectors, header: tuple[str, ...], screen: Screen
) -> Iterator[Text]:
    """A table with a heat strip after each row, of as many values as fit, and then its key."""
    head, *lines = table(labels, "<>>", screen, header)
    indent = max(map(cells, (head, *lines))) + GAP
    shown = vectors[:, : max(1, screen.width - indent)]
    limit = float(np.quantile(np.abs(shown), 0.95))  # a few outliers would pale the rest

    def strip(levels: list[int]) -> Text:
        if not screen.color:
            return Text("".join(_BARS[level] for level in levels))
        return Text.assemble(*(("▇", _HEAT[level]) for level in levels))

    note = Text(f"Values 1–{shown.shape[1]} of {vectors.shape[1]:,}", "muted")
    yield clip(pad(head, indent) + note, screen.width)
    for line, levels in zip(lines, _levels(shown, limit), strict=True):
        yield pad(line, indent) + strip(levels)
    ends = (f"{-limit:.2f} ", "muted"), (f" {limit:+.2f}", "muted")
    key = Text.assemble(" " * indent, ends[0], strip([*range(len(_HEAT))]), ends[1])
    yield clip(key, screen.width)
