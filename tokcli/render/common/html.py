"""What the pages of `--html` are made of. They load nothing, and read fully without script.

A template in `data/pages/` extends `page.html`, fills its blocks `body` and `style`, and draws the
values of this module with the macros of the same names in `macros.html`:

    {% call section("Pairs", "the commonest first") %}{{ table(pairs) }}{% endcall %}
"""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from hashlib import sha256
from importlib.resources import files
from itertools import groupby
from typing import Any, NamedTuple

from rich.text import Text

from tokcli.render.common import theme
from tokcli.render.common.tokens import glyphs, token_style

_WHITESPACE = {"·": (" ", "space"), "→": ("\t", "tab")}


class Span(NamedTuple):
    """Elements whose spans overlap are lit together. Each page chooses the unit."""

    document: int
    start: int
    end: int


class Chip(NamedTuple):
    """Text on a token's colour. With a span, it can be hovered, and then shows its tip."""

    style: str
    runs: list[tuple[str, str]]  # text, and its class if it is a mark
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
    runs: list[tuple[str, str]] = []
    for is_mark, run in groupby(glyphs(token), key=lambda glyph: glyph[1]):
        if is_mark:
            runs += (_WHITESPACE.get(glyph, (glyph, "mark")) for glyph, _ in run)
        else:
            runs.append(("".join(glyph for glyph, _ in run), ""))
    return Chip(token_style(index, kind), runs)


def _styled(cell: str | Text) -> Iterator[tuple[str, str]]:
    """The runs of a terminal's text, each with the names of its styles."""
    if isinstance(cell, str):
        yield cell, ""
        return

    def styles(at: int) -> list[object]:
        return [cell.style, *(span.style for span in cell.spans if span.start <= at < span.end)]

    for names, run in groupby(range(len(cell)), key=styles):
        yield "".join(cell.plain[at] for at in run), " ".join(filter(None, map(str, names)))


def render_page(template: str, *, scripts: Sequence[str] = (), **values: Any) -> str:
    """Fills a template, which needs at least `title` and `subtitle`.

    `scripts` names files of `data/pages/` to run after `page.js`. They are inlined as they are, and
    the page's Content-Security-Policy allows them alone, by their hash. So they hold none of the
    user's data, and read what they need from the page.
    """
    from jinja2 import Environment, PackageLoader, StrictUndefined
    from markupsafe import Markup

    environment = Environment(
        loader=PackageLoader("tokcli", "data/pages"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"styled": _styled, "classes": lambda names: names.replace(".", "-")}
    environment.tests["bar"] = lambda cell: isinstance(cell, Bar)
    environment.tests["chips"] = lambda cell: isinstance(cell, list)
    folder = files("tokcli") / "data" / "pages"
    script = "".join((folder / name).read_text("utf-8") for name in ("page.js", *scripts))
    script_hash = "sha256-" + b64encode(sha256(script.encode()).digest()).decode()
    return environment.get_template(template).render(
        theme=theme, script=Markup(script), script_hash=script_hash, **values
    )
