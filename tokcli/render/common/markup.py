"""Turns the values of `html.py` into a page.

What a page repeats for each token is written here, since as Jinja macros it took most of a page's
time. Templates reach it as `markup`. It escapes every string itself.
"""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from functools import lru_cache
from hashlib import sha256
from html import escape
from importlib.resources import files
from itertools import groupby
from operator import itemgetter
from typing import Any

from markupsafe import Markup
from rich.text import Text

from tokcli.render.common import theme
from tokcli.render.common.html import Bar, Chip, PageCell, Row, Span
from tokcli.render.common.layout import styled_runs
from tokcli.render.common.page_text import LinkedId
from tokcli.render.common.tokens import CACHED_TOKENS


def render_page(template: str, *, scripts: Sequence[str] = (), **values: Any) -> str:
    """Fills a template, which needs at least `title` and `subtitle`.

    `scripts` names files of `data/pages/` to run after `page.js`. They are inlined as they are, and
    the page's Content-Security-Policy allows them alone, by their hash. So they hold none of the
    user's data, and read what they need from the page.
    """
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("tokcli", "data/pages"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["markup"] = {f.__name__: f for f in (chip, chips, styled, line, ids, rows)}
    folder = files("tokcli") / "data" / "pages"
    script = "".join((folder / name).read_text("utf-8") for name in ("page.js", *scripts))
    script_hash = "sha256-" + b64encode(sha256(script.encode()).digest()).decode()
    return environment.get_template(template).render(
        theme=theme, script=Markup(script), script_hash=script_hash, **values
    )


def chip(one: Chip) -> Markup:
    return Markup(_chip(one))


def chips(several: Iterable[Chip]) -> Markup:
    return Markup(_chips(several))


def styled(text: str | Text) -> Markup:
    return Markup(_styled(text))


def line(several: Iterable[Chip], open_start: bool = False, open_end: bool = False) -> Markup:
    """A line is wrapped before a space, which is where most tokens start."""
    drawn = "".join(
        "<wbr>" + _chip(one) if one.runs and one.runs[0][1] == "space" else _chip(one)
        for one in several
    )
    return Markup("…" * open_start + drawn + "…" * open_end)


def ids(several: Iterable[LinkedId]) -> Markup:
    return Markup(" ".join(f"<span{_linked(one.span, one.tip)}>{one.id}</span>" for one in several))


def rows(several: Iterable[Row], align: str, columns: Sequence[int]) -> Markup:
    tags = [(n, '<td class="number">' if align[n] == ">" else "<td>") for n in columns]
    lines = []
    for row in several:
        cells = "".join([f"{tag}{_cell(row.cells[n])}</td>" for n, tag in tags])
        lines.append(f"<tr{_linked(row.span)}>{cells}</tr>\n")
    return Markup("".join(lines))


def _cell(value: PageCell) -> str:
    if isinstance(value, Bar):
        width = f"{100 * value.fraction:.2f}%"
        return f'<div class="bar {_classes(value.style)}" style="width: {width}"></div>'
    if isinstance(value, list):
        return _chips(value)
    return _styled(value) if value else ""


def _chips(several: Iterable[Chip]) -> str:
    return f'<span class="chips" dir="auto">{"".join(map(_chip, several))}</span>'


def _chip(one: Chip) -> str:
    differs = " differs" if one.differs else ""
    shared = f' shared" style="--tokens: {one.tokens}' if one.tokens > 1 else ""
    # Special tokens and escapes have a direction, so that they do not decide that of their line.
    direction = ' dir="ltr"' if one.style == "token.special" else ""
    return (
        f'<span class="token {_classes(one.style)}{differs}{shared}"'
        f"{_linked(one.span, one.tip)}{direction}>{_runs(*one.runs)}</span>"
    )


@lru_cache(CACHED_TOKENS)
def _runs(*runs: tuple[str, str]) -> str:
    parts: list[str] = []
    for text, mark in runs:
        wrap = "<wbr>" if mark == "space" and parts else ""
        direction = ' dir="ltr"' if mark == "mark" and text != "↵" else ""
        safe = _escaped(text)
        parts.append(f'{wrap}<i class="{_escaped(mark)}"{direction}>{safe}</i>' if mark else safe)
    return "".join(parts)


def _styled(cell: str | Text) -> str:
    """Each run of a terminal's text gets the names of its styles as classes."""
    if isinstance(cell, str):
        return f"<bdi>{_escaped(cell)}</bdi>"
    if not cell.spans:
        return f"<bdi>{_span(cell.plain, str(cell.style))}</bdi>"

    runs = (
        _span("".join(text for text, _ in run), " ".join(filter(None, map(str, styles))))
        for styles, run in groupby(styled_runs(cell), key=itemgetter(1))
    )
    return f"<bdi>{''.join(runs)}</bdi>"


def _span(text: str, styles: str) -> str:
    safe = _escaped(text)
    return f'<span class="{_classes(styles)}">{safe}</span>' if text and styles else safe


def _linked(span: Span | None, tip: str = "") -> str:
    link = f' data-span="{span.document} {span.start} {span.end}"' if span else ""
    return f'{link} title="{_escaped(tip)}"' if tip else link


@lru_cache
def _classes(styles: str) -> str:
    return _escaped(styles.replace(".", "-"))


def _escaped(text: str) -> str:
    """As `markupsafe.escape` spells it, without the cost of a `Markup` for each string."""
    return escape(text, quote=False).replace('"', "&#34;").replace("'", "&#39;")
