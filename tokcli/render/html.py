"""One self-contained page for an inspection or a comparison. It has no script."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from rich.text import Text

from tokcli.engine.tools.compare import Comparison
from tokcli.engine.tools.compare_vocabularies import Overlap
from tokcli.engine.tools.measure_passage import Cluster, Passage
from tokcli.render import comparison as compared
from tokcli.render import inspection as inspected
from tokcli.render import theme
from tokcli.render.cuts import colored_segments
from tokcli.render.escapes import visible
from tokcli.render.inspect_view import View
from tokcli.render.passages import kind_of, label_of, with_colors
from tokcli.render.summary import charts
from tokcli.render.tables import Cell, Screen
from tokcli.render.tokens import cells, glyphs, shown, token_style

_SCREEN = Screen(100, color=True)
_STACK_WIDTH = 80
_MOST_BYTES = 32


class Chip(NamedTuple):
    """A cluster, or one line's share of it."""

    style: str
    runs: list[tuple[str, bool]]  # text, and whether it is a mark
    tokens: int
    tip: str


def inspection_page(view: View) -> str:
    inspection = view.inspection
    tokenizer, stats = inspection.encoding.tokenizer, inspection.stats
    kept = sum(len(passage.tokens) for passage in inspection.passages)
    details = list(view.details(_SCREEN))
    return _render(
        "inspect.html",
        title=visible(tokenizer.name),
        subtitle=inspected.describe(tokenizer),
        figures=[
            (value, name, inspected.figure_style(inspection, name))
            for column in inspected.figures(inspection)
            for value, name in column
            if value
        ],
        passages=[
            (visible(passage.label) * (stats.documents > 1), passage, _lines(passage))
            for passage in inspection.passages
        ],
        notes=[inspected.NO_WORDS] * (not stats.has_words)
        + [f"{kept:,} of {stats.tokens:,} tokens are shown. See --from, --rows and --all."]
        * (kept < stats.tokens),
        details=details
        + list(inspected.more_rows(inspection, view.window, _SCREEN)) * bool(details),
        charts=charts(inspection) if stats.tokens else [],
    )


def comparison_page(comparison: Comparison | None, overlaps: Sequence[Overlap]) -> str:
    details = [line for overlap in overlaps for line in compared.shared(overlap, _SCREEN)]
    if comparison is None:
        return _render("page.html", title="Vocabularies", subtitle="", details=details)
    names = [visible(encoding.tokenizer.name) for encoding in comparison.encodings]
    groups = [
        (
            visible(group[0].input),
            [
                (
                    result,
                    length,
                    compared.columns(comparison, result, n),
                    compared.verdict(result, group),
                )
                for n, (result, length) in enumerate(zip(group, lengths, strict=True))
            ],
        )
        for group in compared.groups(comparison)
        for lengths in [compared.lengths(comparison, group)]
    ]
    return _render(
        "compare.html",
        title="Tokenizers compared",
        subtitle=", ".join(names),
        names=names,
        stacks=[stack for _, passages in comparison.cuts for stack in _stacks(passages)],
        groups=groups,
        notes=[visible(note) for note in compared.notes(comparison)],
        details=details,
    )


def _chip(text: str | bytes, cluster: Cluster, index: int, passage: Passage) -> Chip:
    runs = groupby(glyphs(text), key=lambda glyph: glyph[1])
    tips = (
        f"{shown(token.data)}\nID {token.id}   span {token.start}:{token.end}\n"
        f"bytes {inspected.hex_bytes(passage.bytes_of(token), _MOST_BYTES) or 'none'}"
        for token in cluster.tokens
    )
    return Chip(
        token_style(index, kind_of(cluster)) if cluster.tokens else "muted",
        [("".join(glyph for glyph, _ in run), is_mark) for is_mark, run in runs],
        len(cluster.tokens),
        "\n\n".join(tips),
    )


def _lines(passage: Passage) -> list[list[Chip]]:
    lines: list[list[Chip]] = [[]]
    for cluster, index in with_colors(passage):
        *ended, rest = cluster.text.split("\n")
        for line in ended:
            lines[-1].append(_chip(line + "\n", cluster, index, passage))
            lines.append([])
        if rest or not ended:
            lines[-1].append(_chip(rest or label_of(cluster), cluster, index, passage))
    return [line for line in lines if line]


def _stacks(passages: Sequence[Passage]) -> Iterator[list[tuple[list[list[Chip]], bool]]]:
    """Runs of segments that fit across the page."""
    stack: list[tuple[list[list[Chip]], bool]] = []
    used = 0
    for versions, differs in colored_segments(passages):
        rows = [
            [_chip(label_of(cluster), cluster, index, passage) for cluster, index in version]
            for version, passage in zip(versions, passages, strict=True)
        ]
        width = max(sum(cells(text) + 1 for one in row for text, _ in one.runs) for row in rows)
        if stack and used + width > _STACK_WIDTH:
            yield stack
            stack, used = [], 0
        stack.append((rows, differs))
        used += width
    if stack:
        yield stack


def _styled(cell: Cell) -> Iterator[tuple[str, str]]:
    """The runs of a terminal's text, each with the names of its styles."""
    text = Text(cell) if isinstance(cell, str) else cell

    def styles(at: int) -> Iterable[object]:
        return [text.style, *(span.style for span in text.spans if span.start <= at < span.end)]

    for names, run in groupby(range(len(text)), key=styles):
        yield "".join(text.plain[at] for at in run), " ".join(filter(None, map(str, names)))


def _render(template: str, **values: Any) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("tokcli", "data/pages"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"styled": _styled, "classes": lambda names: names.replace(".", "-")}
    return environment.get_template(template).render(theme=theme, **values)
