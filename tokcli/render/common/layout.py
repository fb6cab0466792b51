"""What every report is laid out with, as lines that stay straight in any script."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.style import Style, StyleType
from rich.text import Span, Text

from tokcli.render.common.escapes import command_guard, visible, without_commands
from tokcli.render.common.numbers import size_text
from tokcli.render.common.table import GAP as GAP
from tokcli.render.common.table import LABEL_WIDTH as LABEL_WIDTH
from tokcli.render.common.table import (
    MAX_REPORT_WIDTH,
    MIN_COLUMN_WIDTH,
    bar_text,
    fit_columns,
)
from tokcli.render.common.tokens import cells, clip, name_text

if TYPE_CHECKING:
    from tokcli.engine.runtime.base import BaseTokenizer
    from tokcli.engine.weights.size import MatrixSize

Cell = str | Text

_MAX_NAMES = 12


@dataclass(frozen=True)
class Screen:
    """The room that a view has."""

    width: int
    color: bool

    def indented(self, columns: int = LABEL_WIDTH) -> Screen:
        """The room that is left beside a margin, by default that of a `fact`'s label."""
        return Screen(max(self.width - columns, MIN_COLUMN_WIDTH), self.color)


class Drawing:
    """Lets a console print a view: a function from a `Screen` to lines that fit in it."""

    def __init__(self, view: Callable[[Screen], Iterable[Text]], margin: int = 1) -> None:
        self._view, self._margin = view, margin

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        room = min(options.max_width, MAX_REPORT_WIDTH) - 2 * self._margin
        width = max(room, 2 * MIN_COLUMN_WIDTH)

        @cache
        def combined(styles: tuple[StyleType, ...]) -> Style:
            null = Style.null()
            return sum((console.get_style(one, default=null) for one in styles), null)

        for line in self._view(Screen(width, color=bool(console.color_system))):
            yield Segment(command_guard(line.plain).rjust(self._margin) if line else "")
            if console.color_system:
                for text, styles in styled_runs(line):
                    yield Segment(without_commands(text), combined(styles))
            else:
                yield Segment(without_commands(line.plain))
            yield Segment.line()


def styled_runs(text: Text) -> Iterator[tuple[str, tuple[StyleType, ...]]]:
    """The text, cut at both ends of each span, with its styles from the lowest up.

    `Text.render` does this too, but it looks up and combines the styles again for each line.
    """
    plain, spans = text.plain, text.spans
    cuts = sorted({0, len(plain), *(span.start for span in spans), *(span.end for span in spans)})
    styles: list[tuple[StyleType, ...]] = [(text.style,)] * (len(cuts) - 1)
    for start, end, style in spans:
        for run in range(bisect_left(cuts, start), bisect_left(cuts, end)):
            styles[run] += (style,)
    return zip([plain[start:end] for start, end in pairwise(cuts)], styles, strict=True)


def heading(title: Cell, screen: Screen, note: str = "") -> Iterator[Text]:
    """An empty line, then a title on a rule."""
    line = Text.assemble(Text(title, "title") if isinstance(title, str) else title)
    line.append(f"  {note}" if note else "", "muted")
    line = clip(line, screen.width)
    rest = screen.width - cells(line) - 1
    yield Text()
    yield line.append(" " + "─" * rest if rest > 0 else "", "muted")


def remark(sentence: Cell, screen: Screen, style: str = "muted") -> Iterator[Text]:
    """Prose, wrapped at its spaces."""
    text = Text(sentence, style) if isinstance(sentence, str) else sentence
    line = Text()
    for word in text.split(" "):
        if line and cells(line) + 1 + cells(word) > screen.width:
            yield line
            line = Text()
        line.append(" " if line else "").append(clip(word, screen.width))
    yield line


def fact(label: str, value: Cell | Iterable[Text], screen: Screen) -> Iterator[Text]:
    """A value beside its label. Prose is wrapped, and lines stay as they are."""
    if isinstance(value, Cell):
        value = remark(value, screen.indented(), "") if value else ()
    for index, line in enumerate(value):
        yield Text.assemble(pad(Text("" if index else label, "muted"), LABEL_WIDTH), line)


def saved_to(paths: Iterable[str], screen: Screen) -> Iterator[Text]:
    """How a report that wrote files ends. They are never clipped, since they may be copied."""
    return fact("Saved to", [Text(visible(path), "accent") for path in paths], screen)


def fitting_row(items: Iterable[Text], width: int, gap: str = " ") -> Text:
    """As many items as fit on one line."""
    line = Text()
    for item in items:
        if line and cells(line) + len(gap) + cells(item) > width:
            break
        line.append(gap if line else "").append(item)
    return clip(line, width)


def pad(cell: Cell, width: int, align: str = "<") -> Text:
    text = clip(Text(cell) if isinstance(cell, str) else cell, width)
    room = " " * (width - cells(text))
    return Text.assemble(room, text) if align == ">" else Text.assemble(text, room)


def column_widths(rows: Iterable[Sequence[Cell]]) -> list[int]:
    return [max(map(cells, column)) for column in zip(*rows, strict=True)]


def table(
    rows: Sequence[Sequence[Cell]],
    align: str,
    screen: Screen,
    header: Sequence[str] = (),
    gap: int = GAP,
) -> Iterator[Text]:
    """`align` has `<` or `>` for each column. Empty columns vanish, and only `<` ones are cut."""
    used = [any(column) for column in zip(*rows, strict=True)]
    if not used:
        return
    rows = [[Text(title, "muted") for title in header], *rows] if header else rows
    widths = [width if use else 0 for width, use in zip(column_widths(rows), used, strict=True)]
    widths = fit_columns(widths, align, screen.width, gap)
    for row in rows:
        yield clip(_row(row, widths, align, gap), screen.width)


def _row(row: Sequence[Cell], widths: list[int], align: str, gap: int) -> Text:
    """One `Text` and no more, since making them is most of what a long table costs."""
    line, owed = "", 0  # the spaces before the next cell
    spans: list[Span] = []
    for cell, width, side in zip(row, widths, align, strict=True):
        if width:
            if (room := width - cells(cell)) < 0:
                cell, room = pad(cell, width), 0
            before, after = (room, 0) if side == ">" else (0, room)
            line += " " * (owed + before)
            at, owed = len(line), after + gap
            line += str(cell)
            if isinstance(cell, Text) and len(line) > at:
                if cell.style:
                    spans.append(Span(at, len(line), cell.style))
                for start, end, style in cell.spans:
                    spans.append(Span(at + start, at + end, style))
    text = Text(line, spans=spans)
    if line[-1:].isspace():
        text.rstrip()
    return text


def bar(fraction: float, width: int, style: str = "series.0") -> Text:
    return Text(bar_text(fraction, width), style)


_MODEL_NAMES = {"bpe": "BPE", "unigram": "Unigram", "wordpiece": "WordPiece", "word": "word-level"}


def subtitle(tokenizer: BaseTokenizer) -> str:
    return f"{_MODEL_NAMES[tokenizer.model]}, vocabulary of {tokenizer.vocab_size:,}"


def title(tokenizer: BaseTokenizer, screen: Screen) -> Iterator[Text]:
    """How a report on one tokenizer starts."""
    name = name_text(tokenizer.name, screen.width // 2, "title")
    return heading(name, screen, subtitle(tokenizer))


def embeddings(size: MatrixSize, screen: Screen) -> Iterator[Text]:
    shape = f"{size.rows:,} × {size.dim:,}"
    rest = f" in {size.dtype}, {size.parameters:,} parameters"
    yield from fact("Embeddings", Text.assemble((shape, "title"), rest), screen)
    memory = Text(size_text(size.bytes))
    if size.bytes >= 2**20:  # also in the unit that GPUs are sized in
        memory.append(f" ({size.bytes / 2**20:,.1f}".removesuffix(".0") + " MiB)", "muted")
    yield from fact("Memory", memory, screen)


def name_list(names: Sequence[str], show: Callable[[str], str], screen: Screen) -> Iterator[Text]:
    """The first few with commas, as `show` spells them, and how many more the JSON has."""
    if names:
        yield from remark(", ".join(map(show, names[:_MAX_NAMES])), screen, "")
    if len(names) > _MAX_NAMES:
        yield from remark(more(len(names) - _MAX_NAMES, "--json"), screen)


def more(count: int, where: str) -> Text:
    """Ends a list that is cut short, and names the flag that gives the rest."""
    return Text(f"… and {count:,} more: {where}", "muted")
