"""How a new tokenizer does on the `--eval` texts, and how that changes over a `--sweep`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from rich.text import Text

from tokcli.engine.metrics import Stats
from tokcli.engine.training.evaluation import SweepRow
from tokcli.render.common.layout import Cell, Screen, bar, heading, table
from tokcli.render.common.numbers import percent, ratio
from tokcli.render.train.summary import short_names

_BAR_WIDTH = 12
_MAX_PLOT_WIDTH, _PLOT_HEIGHT = 64, 10
_MARGIN = 9  # for the labels of the upright axis
# A braille cell is two dots wide and four high. These are their bits, by column and row.
_DOTS = ((0x01, 0x02, 0x04, 0x40), (0x08, 0x10, 0x20, 0x80))


def _unknown(stats: Stats) -> Text:
    return Text(percent(stats.unknown_share) if stats.unknown else "", "warning")


def eval_view(texts: Mapping[str, Stats], screen: Screen) -> Iterator[Text]:
    max_tokens = max((stats.tokens for stats in texts.values()), default=0) or 1
    rows: list[list[Cell]] = [
        [
            name,
            f"{stats.tokens:,}",
            bar(stats.tokens / max_tokens, _BAR_WIDTH) if len(texts) > 1 else "",
            ratio(stats.bytes_per_token),
            ratio(stats.tokens_per_word),
            _unknown(stats),
        ]
        for name, stats in zip(short_names(list(texts)), texts.values(), strict=True)
    ]
    header = "Text", "Tokens", "", "Bytes/token", "Tokens/word", "Unknown"
    yield from heading("On the --eval text", screen)
    yield from table(rows, "<><>>>", screen, header)


def sweep_view(sizes: Sequence[SweepRow], held_out: bool, screen: Screen) -> Iterator[Text]:
    by_word = sizes[0].stats.tokens_per_word is not None
    unit = "word" if by_word else "char"
    costs = [(s.stats.tokens_per_word if by_word else s.stats.tokens_per_char) or 0 for s in sizes]
    rows: list[list[Cell]] = [
        [
            f"{size.vocab_size:,}",
            Text(f"{cost:.3f}", "title"),
            Text(f"{cost / before - 1:+.1%}" if before else "", "muted"),
            ratio(size.stats.bytes_per_token),
            f"{size.embedding_parameters / 1e6:,.1f} M",
            _unknown(size.stats),
        ]
        for size, cost, before in zip(sizes, costs, [0, *costs], strict=False)
    ]
    embedding = f"Embedding (×{sizes[0].embedding_parameters // sizes[0].vocab_size:,})"
    header = "Vocabulary", f"Tokens/{unit}", "Change", "Bytes/token", embedding, "Unknown"
    where = "on held-out text" if held_out else "on the corpus itself"
    yield from heading(f"Tokens per {unit} by vocabulary size", screen, where)
    yield from table(rows, ">" * len(header), screen, header)
    if len(sizes) > 1:
        points = [(size.vocab_size, cost) for size, cost in zip(sizes, costs, strict=True)]
        yield Text()
        yield from _plot(points, min(_MAX_PLOT_WIDTH, screen.width - _MARGIN - 4))


def _plot(points: Sequence[tuple[int, float]], width: int) -> Iterator[Text]:
    """A curve through `points`. Sizes run linearly, as the embedding's parameters do."""
    low, high = min(y for _, y in points), max(y for _, y in points)
    first, last = points[0][0], points[-1][0]
    dots = [
        (
            round((x - first) / (last - first) * (2 * width - 1)),
            round((high - y) / (high - low or 1) * (4 * _PLOT_HEIGHT - 1)),
        )
        for x, y in points
    ]
    grid = [[0] * width for _ in range(_PLOT_HEIGHT)]
    for (x0, y0), (x1, y1) in pairwise(dots):
        steps = max(x1 - x0, abs(y1 - y0), 1)
        for step in range(steps + 1):
            x, y = round(x0 + (x1 - x0) * step / steps), round(y0 + (y1 - y0) * step / steps)
            grid[y // 4][x // 2] |= _DOTS[x % 2][y % 4]
    marks = {(y // 4, x // 2) for x, y in dots}
    labels = {y // 4: f"{cost:.3f} ┤" for (_, y), (_, cost) in zip(dots, points, strict=True)}
    for row, line in enumerate(grid):
        curve = "".join(
            "●" if (row, column) in marks else _braille(bits) for column, bits in enumerate(line)
        )
        yield Text.assemble(
            (labels.get(row, "│").rjust(_MARGIN), "muted"), (curve.rstrip(), "series.0")
        )
    yield from _axis({x // 2: size for (x, _), (size, _) in zip(dots, points, strict=True)}, width)


def _braille(bits: int) -> str:
    return chr(0x2800 + bits) if bits else " "


def _axis(ticks: Mapping[int, int], width: int) -> Iterator[Text]:
    """The line under the plot, with each size that has room."""
    labels = ""
    for column, size in ticks.items():
        label = f"{size // 1000}k" if size % 1000 == 0 else f"{size:,}"
        if (start := _MARGIN + column - len(label) // 2) > len(labels):
            labels = labels.ljust(start) + label
    line = "".join("┬" if column in ticks else "─" for column in range(width))
    yield Text("└".rjust(_MARGIN) + line, "muted")
    yield Text(labels, "muted")
