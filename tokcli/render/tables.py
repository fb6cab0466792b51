"""Headings, columns and bars, as lines that stay straight in any script."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.text import Text

from tokcli.render import figures
from tokcli.render.figures import counted as counted
from tokcli.render.tokens import cells, clip

Cell = str | Text

GAP = 2
_WIDEST = 140
_NARROWEST_COLUMN = 8


@dataclass(frozen=True)
class Screen:
    """The room that a view has."""

    width: int
    color: bool


class Drawing:
    """Lets a console print a view: a function from a `Screen` to lines that fit in it."""

    def __init__(self, view: Callable[[Screen], Iterable[Text]], margin: int = 1) -> None:
        self._view, self._margin = view, margin

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        width = max(min(options.max_width, _WIDEST) - 2 * self._margin, 2 * _NARROWEST_COLUMN)
        for line in self._view(Screen(width, color=bool(console.color_system))):
            yield from Text.assemble(" " * self._margin if line else "", line).render(console)
            yield Segment.line()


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
    widths = [width * use for width, use in zip(column_widths(rows), used, strict=True)]
    texts = [index for index, side in enumerate(align) if side == "<"]
    excess = sum(widths) + gap * (sum(used) - 1) - screen.width
    for _ in range(excess if texts else 0):
        widest = max(texts, key=widths.__getitem__)
        widths[widest] -= widths[widest] > _NARROWEST_COLUMN
    for row in rows:
        filled = zip(row, widths, align, strict=True)
        line = Text(" " * gap).join(pad(cell, width, side) for cell, width, side in filled if width)
        line.rstrip()
        yield clip(line, screen.width)


def bar(fraction: float, width: int, style: str = "series.0") -> Text:
    """Anything above zero is seen."""
    halves = max(round(2 * width * fraction), int(fraction > 0))
    return Text("━" * (halves // 2) + "╸" * (halves % 2), style)


def ratio(value: float | None) -> str:
    return "–" if value is None else f"{value:,.2f}"


def percent(share: float | None) -> str:
    if share in (0, 1):
        return f"{share:.0%}"
    if share and 0.9995 < share < 1:
        return ">99.9%"
    return "–" if share is None else figures.percent(share)
