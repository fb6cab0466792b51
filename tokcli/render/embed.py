"""The views of `tokcli embed`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace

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
from tokcli.tools.common.results import identity
from tokcli.tools.embed.embedding import Embedding
from tokcli.tools.embed.positions import Scheme, Vectors
from tokcli.tools.embed.space import Analogy, EmbeddingSpace, Metric

# From below zero to above it. All are among the 256 colours of xterm.
_COLD = ("#5f87d7", "#5fafff", "#87d7ff", "#afd7ff")
_HEAT = (*_COLD, "#e4e4e4", "#ffd7af", "#ffaf87", "#ff875f", "#d75f00")
_BARS = "_▁▂▃▄▅▆▇█"
_SHOWN_TOKENS = 64
_SHOWN_PAIRS = 6
_MAX_TOKEN_WIDTH = 18
_SCHEMES = {
    "learned": "The model adds a learned row for each position to the token's own.",
    "sinusoidal": "A fixed wave for each position is added to the token's row, as in the first "
    "Transformer. This model may use another scheme.",
    "rope": "RoPE turns each pair of values by an angle that grows with the position. Real models "
    "rotate queries and keys inside attention, not these rows: this only shows the idea.",
}


@dataclass(frozen=True)
class Report:
    space: EmbeddingSpace
    metric: Metric
    positions: Scheme | None
    embedding: Embedding | None
    analogy: Analogy | None
    saved: str | None

    def as_json(self) -> dict[str, object]:
        model, vocabulary = self.space.model, self.space.tokenizer.vocabulary
        report: dict[str, object] = {
            **identity(self.space.tokenizer),
            "weights": model.name,
            "embeddings": {"tensor": model.embeddings.name} | asdict(self.space.size),
            "metric": self.metric,
            "positions": self.positions,
        }
        if found := self.embedding:
            tokens: list[dict[str, object]] = [
                {"id": i, "text": vocabulary.text(i)} for i in found.ids
            ]
            for token, id, vector in zip(tokens, found.ids, found.vectors, strict=True):
                if found.neighbors:
                    token["neighbors"] = [asdict(near) for near in found.neighbors[id]]
                if not self.saved:
                    token["vector"] = vector.tolist()
            report["tokens"] = tokens
            if found.mirrored is not None:
                report["cosine_when_reversed"] = found.mirror_cosines
                report["note"] = _SCHEMES[self.positions or "learned"]
            if found.similarity is not None:
                report["similarity"] = found.similarity.tolist()
        if self.analogy:
            report["analogy"] = asdict(self.analogy)
        return report | ({"path": self.saved} if self.saved else {})

    def lines(self, screen: Screen) -> Iterator[Text]:
        model = self.space.model
        yield from title(self.space.tokenizer, screen)
        yield from fact("Weights", [name_text(model.name, screen.indented().width)], screen)
        yield from fact("Tensor", visible(model.embeddings.name), screen)
        yield from embeddings(self.space.size, screen)
        if found := self.embedding:
            yield from self._vectors(found, screen)
            if found.mirrored is not None:
                yield from self._order(found, found.mirrored, screen)
            if found.neighbors:
                yield from self._neighbors(found, screen)
            if found.similarity is not None:
                yield from self._grid(found.ids, found.similarity, screen)
        if self.analogy:
            yield from self._analogy(self.analogy, screen)
        if found and self.saved:
            yield Text()
            shape = " × ".join(f"{size:,}" for size in found.vectors.shape)
            yield from fact("Vectors", f"{shape} in float32", screen)
            yield from saved_to([self.saved], screen)

    def _chip(self, id: int, index: int = 0) -> Text:
        vocabulary = self.space.tokenizer.vocabulary
        return clip(chip(vocabulary.bytes(id), index, vocabulary.kind(id)), _MAX_TOKEN_WIDTH)

    def _vectors(self, found: Embedding, screen: Screen) -> Iterator[Text]:
        ids = found.ids[:_SHOWN_TOKENS]
        note = f"with {self.positions} positions" if self.positions else "one row for each ID"
        yield from heading("Vectors", screen, f"{counted(len(found.ids), 'token')}, {note}")
        lengths = np.linalg.norm(found.vectors[: len(ids)], axis=1)
        labels: list[list[Cell]] = [
            [self._chip(id, at), Text(str(id), "accent"), f"{lengths[at]:.2f}"]
            for at, id in enumerate(ids)
        ]
        yield from _strips(labels, found.vectors[: len(ids)], ("Token", "ID", "Length"), screen)
        if len(found.ids) > len(ids):
            yield from remark(more(len(found.ids) - len(ids), "-o or --json"), screen)

    def _order(self, found: Embedding, mirrored: Vectors, screen: Screen) -> Iterator[Text]:
        yield from heading("Why order matters", screen)
        yield from remark(_SCHEMES[self.positions or "learned"], screen, "")
        count = len(found.ids)
        if count < 2:
            yield from remark('Give a few words, such as "dog bites man", to see it.', screen)
            return
        yield Text()
        for order in (range(count), range(count)[::-1]):
            chips = (self._chip(found.ids[at], at) for at in order[:_SHOWN_TOKENS])
            yield clip(Text(" ").join(chips), screen.width)
        yield Text()
        cosines, labels, vectors = found.mirror_cosines, list[list[Cell]](), []
        for at in range(min(count, _SHOWN_PAIRS)):
            labels.append([self._chip(found.ids[at], at), str(at), ""])
            labels.append(["", str(count - 1 - at), f"{cosines[at]:.2f}"])
            vectors += [found.vectors[at], mirrored[at]]
        yield from _strips(labels, np.stack(vectors), ("Token", "At", "Cosine"), screen)
        yield from remark(
            "Without positions both orders are the same set of vectors, and each cosine is 1. "
            "With them, a token that moves becomes another vector.",
            screen,
        )

    def _neighbors(self, found: Embedding, screen: Screen) -> Iterator[Text]:
        yield from heading("Nearest tokens", screen, f"by {self.metric}")
        shown = list(found.neighbors.items())[:_SHOWN_TOKENS]
        indent = max(cells(self._chip(id)) for id, _ in shown) + GAP
        beside = replace(screen.indented(indent), color=True)  # spaces part them, not dividers
        for id, nearest in shown:
            label = self._chip(id, found.ids.index(id))
            items = (
                Text.assemble(self._chip(near.id).plain, (f" {near.score:.2f}", "muted"))
                for near in nearest
            )
            for number, line in enumerate(flow(items, beside, " " * GAP)):
                yield clip(pad("" if number else label, indent) + line, screen.width)
        if len(found.neighbors) > len(shown):
            yield from remark(more(len(found.neighbors) - len(shown), "--json"), screen)

    def _grid(self, ids: list[int], grid: Vectors, screen: Screen) -> Iterator[Text]:
        yield from heading("Similarity", screen, f"by {self.metric}")
        labels = [
            Text.assemble((f"{at:>2} ", "muted"), self._chip(id, at))
            for at, id in enumerate(ids[:_SHOWN_TOKENS])
        ]
        indent = max(map(cells, labels)) + 1
        decimals = 2 if np.abs(grid).max() < 100 else 0
        width = max(len(f"{end:.{decimals}f}") for end in (grid.min(), grid.max())) + 2
        count = max(1, min(len(labels), (screen.width - indent) // width))
        nearness = grid.max() - grid if self.metric == "euclidean" else grid
        levels = _levels(nearness, float(np.abs(nearness).max()))
        yield Text(" " * indent + "".join(f"{at:>{width - 1}} " for at in range(count)), "muted")
        for row in range(count):
            line = pad(labels[row], indent)
            for value, level in zip(grid[row, :count], levels[row][:count], strict=True):
                line.append(f"{value:>{width - 1}.{decimals}f} ", f"{INK} on {_HEAT[level]}")
            yield line
        if count < len(ids):
            yield from remark(more(len(ids) - count, "--json"), screen)

    def _analogy(self, analogy: Analogy, screen: Screen) -> Iterator[Text]:
        yield from heading("Analogy", screen, visible(analogy.expression))
        largest = max((abs(near.score) for near in analogy.results), default=0) or 1
        rows: list[list[Cell]] = [
            [
                self._chip(n.id),
                Text(str(n.id), "accent"),
                f"{n.score:.2f}",
                bar(abs(n.score) / largest, 24),
            ]
            for n in analogy.results
        ]
        yield from table(rows, "<>><", screen, ("Token", "ID", self.metric.capitalize(), ""))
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
