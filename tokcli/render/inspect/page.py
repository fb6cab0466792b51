"""The result of `inspect` as a web page."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from tokcli.render.common.escapes import visible
from tokcli.render.common.html import Bar, Chip, Row, Table
from tokcli.render.common.layout import subtitle
from tokcli.render.common.markup import render_page
from tokcli.render.common.numbers import counted
from tokcli.render.common.page_text import (
    LinkedId,
    clusters,
    legend,
    linked_ids,
    text_lines,
    token_colors,
)
from tokcli.render.common.token_text import abridged
from tokcli.render.inspect import page_explain, page_tables, sections
from tokcli.render.inspect.explain import rule
from tokcli.render.inspect.page_tables import number_span
from tokcli.render.inspect.summary import charts
from tokcli.tools.inspect.result import InspectResult


class Document(NamedTuple):
    label: str
    lines: list[list[Chip]]
    ids: list[LinkedId]
    open_start: bool
    open_end: bool


def inspect_page(result: InspectResult, window: range) -> str:
    """The text holds every listed token. `window` has the numbers of those in the tables."""
    tokenizer, stats = result.tokenizer, result.stats
    groups = [clusters(aligned) for aligned in result.aligned_texts]
    colors = token_colors(group for document in groups for group in document)
    documents = [
        Document(
            "" if aligned.label == aligned.text else visible(abridged(aligned.label)),
            text_lines(aligned, own, colors, number_span),
            linked_ids(aligned, number_span),
            aligned.open_start,
            aligned.open_end,
        )
        for aligned, own in zip(result.aligned_texts, groups, strict=True)
    ]
    shows_stats = "stats" in result.views
    return render_page(
        "inspect.html",
        title=visible(tokenizer.name),
        subtitle=f"{subtitle(tokenizer)} · {counted(stats.tokens, 'token')}",
        documents=documents if "text" in result.views else None,
        looks=list(legend(line for document in documents for line in document.lines)),
        text_notes=list(_text_notes(result)),
        tables=list(_tables(result, window, colors)) if "tokens" in result.views else [],
        table_notes=list(sections.more_rows_notes(result, window)),
        explanations=[
            (page_explain.stages(one, colors), list(page_explain.reasons(one, window, colors)))
            for one in result.explanations
        ],
        rule=rule(tokenizer) if result.explanations else "",
        figures=_figures(result) if shows_stats else [],
        figure_notes=[] if stats.has_words else [sections.NO_WORDS],
        charts=list(_charts(result)) if shows_stats and result.shows_summary else [],
    )


def _text_notes(result: InspectResult) -> Iterator[str]:
    if not result.stats.bytes:
        yield "The text is empty."
    if not result.is_complete:
        listed = f"{len(result.tokens):,} of {result.stats.tokens:,}"
        yield f"{listed} tokens are shown, with their IDs. See --start, --rows and --all."
    if result.spelled_special:
        spelled = visible(result.spelled_special)
        yield f"{spelled} is read as text. For the token, add --allow-special."


def _tables(
    result: InspectResult, window: range, colors: Mapping[int, int]
) -> Iterator[tuple[str, str, Table]]:
    """Each with its title and note. As on the screen, a view that is asked for replaces Tokens."""
    if result.shows_words:
        yield "Words", sections.WORD_NOTE, page_tables.word_table(result, window, colors)
    if result.shows_characters:
        yield "Characters", "", page_tables.character_table(result, window, colors)
    if not (result.shows_words or result.shows_characters or result.explanations):
        yield "Tokens", "", page_tables.token_table(result, window, colors)


def _figures(result: InspectResult) -> list[list[tuple[str, str, str]]]:
    return [
        [(value, name, sections.figure_style(result, name)) for value, name in column if value]
        for column in sections.figures(result)
    ]


def _charts(result: InspectResult) -> Iterator[tuple[str, str, Table]]:
    if not result.stats.tokens:
        return
    for number, (title, note, header, rows) in enumerate(charts(result)):
        longest = max(length for _, length in rows) or 1
        drawn = [Row([*cells, Bar(length / longest, f"series.{number}")]) for cells, length in rows]
        yield title, note, Table((*header, ""), "<" + ">" * (len(header) - 1) + "<", drawn)
