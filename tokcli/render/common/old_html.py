"""What the pages of `--html` are made of. They are self-contained, and have no script."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from rich.text import Text

from tokcli.engine.metrics.aligned import AlignedText, TokenGroup
from tokcli.render.common import theme
from tokcli.render.common.layout import Cell, Screen
from tokcli.render.common.token_text import kind_of
from tokcli.render.common.tokens import glyphs, hex_bytes, shown, token_style

PAGE_SCREEN = Screen(100, color=True)
_MAX_HEX_BYTES = 32


class Chip(NamedTuple):
    """A token group, or the part of it on one line."""

    style: str
    runs: list[tuple[str, bool]]  # text, and whether it is a mark
    tokens: int
    tip: str


def page_chip(text: str | bytes, group: TokenGroup, index: int, aligned: AlignedText) -> Chip:
    runs = groupby(glyphs(text), key=lambda glyph: glyph[1])
    tips = (
        f"{shown(token.data)}\nID {token.id}   span {token.start}:{token.end}\n"
        f"bytes {hex_bytes(aligned.bytes_of(token), _MAX_HEX_BYTES) or 'none'}"
        for token in group.tokens
    )
    return Chip(
        token_style(index, kind_of(group)) if group.tokens else "muted",
        [("".join(glyph for glyph, _ in run), is_mark) for is_mark, run in runs],
        len(group.tokens),
        "\n\n".join(tips),
    )


def _styled(cell: Cell) -> Iterator[tuple[str, str]]:
    """The runs of a terminal's text, each with the names of its styles."""
    text = Text(cell) if isinstance(cell, str) else cell

    def styles(at: int) -> Iterable[object]:
        return [text.style, *(span.style for span in text.spans if span.start <= at < span.end)]

    for names, run in groupby(range(len(text)), key=styles):
        yield "".join(text.plain[at] for at in run), " ".join(filter(None, map(str, names)))


def render_page(template: str, **values: Any) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("tokcli", "data/pages/old"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"styled": _styled, "classes": lambda names: names.replace(".", "-")}
    return environment.get_template(template).render(theme=theme, **values)
