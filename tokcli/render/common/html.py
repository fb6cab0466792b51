"""What the pages of `--html` are made of. They load nothing, and read fully without script.

A template in `data/pages/` extends `page.html`, fills its blocks `body` and `style`, and draws the
values of this module with the macros of the same names in `macros.html`:

    {% call section("Pairs", "the commonest first") %}{{ table(pairs) }}{% endcall %}
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from rich.text import Text

from tokcli.render.common.tokens import CACHED_TOKENS, glyphs, token_style

_WHITESPACE = {"·": (" ", "space"), "→": ("\t", "tab")}


class Span(NamedTuple):
    """Elements whose spans overlap are lit together. Each page chooses the unit."""

    document: int
    start: int
    end: int


class Chip(NamedTuple):
    """Text on a token's colour. With a span, it can be hovered, and then shows its tip."""

    style: str
    runs: Sequence[tuple[str, str]]  # text, and its class if it is a mark
    tokens: int = 1  # how many share this text
    span: Span | None = None
    tip: str = ""
    differs: bool = False  # another tokenizer cuts this text otherwise


class Bar(NamedTuple):
    fraction: float
    style: str = "series.0"


PageCell = str | Text | Bar | list[Chip]


class Row(NamedTuple):
    cells: Sequence[PageCell]
    span: Span | None = None


class Table(NamedTuple):
    """`align` has `<` or `>` for each column. Pass the user's strings through `visible` first."""

    header: Sequence[str]
    align: str
    rows: Sequence[Row]

    def used_columns(self) -> list[int]:
        """A column that is empty in every row is not drawn."""
        return [n for n in range(len(self.align)) if any(row.cells[n] for row in self.rows)]


def page_chip(token: str | bytes, index: int = 0, kind: str = "normal") -> Chip:
    """What `tokens.chip` is to a terminal."""
    return Chip(token_style(index, kind), _runs(token))


@lru_cache(CACHED_TOKENS)
def _runs(token: str | bytes) -> tuple[tuple[str, str], ...]:
    runs: list[tuple[str, str]] = []
    for is_mark, run in groupby(glyphs(token), key=lambda glyph: glyph[1]):
        if is_mark:
            runs += (_WHITESPACE.get(glyph, (glyph, "mark")) for glyph, _ in run)
        else:
            runs.append(("".join(glyph for glyph, _ in run), ""))
    return tuple(runs)
