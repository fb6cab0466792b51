r"""The one table renderer: it sizes, pads and styles columns of plain strings.

It imports no rich, whose import takes longer than most commands do, and which needs most of a
minute for 50,000 rows. `layout.table` draws rich `Text` cells, and sizes its columns here too.

A table is drawn in two steps. `pad_columns` makes the cells of each column equally wide, and
`join_rows` styles them and joins them into lines:

>>> header, *body = pad_columns([("ID", "Token", "Kind"), ("464", "The", "normal")], "><<")
>>> lines = [
...     *join_rows([header], ["muted"] * 3, colored=False),
...     *join_rows(body, ["accent", "", "muted"], colored=False),
... ]
>>> print("\n".join(lines))
 ID  Token  Kind
464  The    normal

`align` has a `<` (left) or `>` (right) for each column. A style is a key of `STYLES`, or "" for
none. Cells are printed as they are, so pass the user's text through `escapes.visible` first.
"""

from __future__ import annotations

import os

from tokcli.render.common.escapes import command_guard, visible

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

GAP = 2  # between columns
LABEL_WIDTH = 15  # of a fact's label
MIN_COLUMN_WIDTH = 8
MAX_REPORT_WIDTH = 140
_DEFAULT_REPORT_WIDTH = 80

# The escape codes of the styles that `theme.THEME` has under the same names.
STYLES = {"title": "1", "muted": "2", "accent": "36", "good": "32", "warning": "33", "bad": "1;31"}


def paint(text: str, style: str, colored: bool) -> str:
    return f"\x1b[{STYLES[style]}m{text}\x1b[0m" if colored and style else text


def column_width(lengths: Sequence[int], max_width: int | None = None) -> int:
    """The width of a column whose cells, the header first, have these lengths.

    It is that of the longest cell. With `max_width`, it fits the header and 99% of the cells, up to
    that width, so that a rare long cell pushes out its own row and not the whole column.
    """
    if max_width is None:
        return max(lengths)
    typical = sorted(lengths)[len(lengths) * 99 // 100]
    return max(lengths[0], min(typical, max_width))


def fit_columns(widths: Sequence[int], align: str, room: int, gap: int = GAP) -> list[int]:
    """Narrows the widest left-aligned columns until the table fits in `room`, if it can.

    Numbers are never cut. A column of width 0 is not drawn, and takes no gap.

    >>> fit_columns([30, 0, 12, 10], "<<><", 40)
    [14, 0, 12, 10]
    """
    fitted = list(widths)
    texts = [index for index, side in enumerate(align) if side == "<"]
    drawn = [width for width in widths if width]
    for _ in range(sum(drawn) + gap * (len(drawn) - 1) - room):
        widest = max(texts, key=fitted.__getitem__, default=None)
        if widest is None or fitted[widest] <= MIN_COLUMN_WIDTH:
            break
        fitted[widest] -= 1
    return fitted


def pad_columns(
    rows: Iterable[Sequence[str]],
    align: str,
    *,
    measure: Callable[[str], int] = len,
    max_width: int | None = None,
) -> list[tuple[str, ...]]:
    """Pads each cell to the width of its column. Nothing is cut, and no line ends in padding.

    Args:
        rows: The header, if there is one, and then the body.
        measure: A cell's width on the screen. Text of any script needs `tokens.cells`.
        max_width: For left-aligned columns, as in `column_width`.
    """
    columns: list[Sequence[str]] = []
    for cells, side in zip(zip(*rows, strict=True), align, strict=False):
        if side == "<" and len(columns) == len(align) - 1:
            columns.append(cells)
            continue
        lengths = list(map(measure, cells))
        width = column_width(lengths, max_width if side == "<" else None)
        spaces = [" " * (width - length) for length in lengths]
        left, right = (cells, spaces) if side == "<" else (spaces, cells)
        columns.append(list(map(str.__add__, left, right)))
    return list(zip(*columns, strict=True))


def join_rows(
    rows: Iterable[Sequence[str]],
    styles: Sequence[str],
    colored: bool,
    *,
    indent: int = 0,
    gap: int = GAP,
) -> list[str]:
    """A line for each row of padded cells, with no line end. `styles` has one for each column."""
    template = " " * indent + (" " * gap).join(paint("%s", style, colored) for style in styles)
    lines = (template % tuple(row) for row in rows)
    return [command_guard(line) + line for line in lines]


def bar_text(fraction: float, width: int) -> str:
    """A bar in steps of half a cell, not padded. Anything above zero is seen.

    >>> bar_text(0.25, 10)
    '━━╸'
    """
    halves = round(2 * width * fraction)
    if fraction > 0:
        halves = max(halves, 1)
    return "━" * (halves // 2) + "╸" * (halves % 2)


def fact_sheet(title: str, note: str, facts: Iterable[tuple[str, str, str]], colored: bool) -> str:
    """A title on a rule, then labelled values: the look of `layout.heading` and `layout.fact`.

    Each fact is a label, a value and the value's style. Values are made `visible` here, and are
    never clipped or wrapped, since they may be copied. The rule spans stdout's terminal.
    """
    columns = os.get_terminal_size(1).columns if os.isatty(1) else 0
    width = min(columns or _DEFAULT_REPORT_WIDTH, MAX_REPORT_WIDTH) - 2  # a margin on each side
    rule = (f"  {note} " if note else " ").ljust(width - len(title), "─").rstrip()
    lines = join_rows([(title, rule)], ("title", "muted"), colored, indent=1, gap=0)
    for label, value, style in facts:
        row = label.ljust(LABEL_WIDTH), visible(value)
        lines += join_rows([row], ("muted", style), colored, indent=1, gap=0)
    return "\n".join(["", *lines, ""])
