"""The result of `inspect` as a web page."""

from tokcli.engine.metrics.aligned import AlignedText
from tokcli.render.common.escapes import visible
from tokcli.render.common.layout import subtitle
from tokcli.render.common.old_html import PAGE_SCREEN, Chip, page_chip, render_page
from tokcli.render.common.token_text import abridged, label_of, with_colors
from tokcli.render.inspect import sections
from tokcli.render.inspect.summary import charts
from tokcli.render.inspect.view import details
from tokcli.tools.inspect.result import InspectResult


def inspect_page(result: InspectResult, window: range) -> str:
    """The text holds every listed token. `window` limits the tables, as on the screen."""
    tokenizer, stats = result.tokenizer, result.stats
    notes = [] if stats.has_words else [sections.NO_WORDS]
    if not result.is_complete:
        listed = f"{len(result.tokens):,} of {stats.tokens:,}"
        notes.append(f"{listed} tokens are shown. See --start, --rows and --all.")
    lines = list(details(result, window, PAGE_SCREEN))
    if lines:
        lines += sections.more_rows(result, window, PAGE_SCREEN)
    return render_page(
        "inspect.html",
        title=visible(tokenizer.name),
        subtitle=subtitle(tokenizer),
        figures=[
            (value, name, sections.figure_style(result, name))
            for column in sections.figures(result)
            for value, name in column
            if value
        ],
        aligned_texts=[
            (visible(aligned.label) if stats.documents > 1 else "", aligned, _lines(aligned))
            for aligned in result.aligned_texts
        ],
        notes=notes,
        details=lines,
        charts=charts(result) if stats.tokens else [],
    )


def _lines(aligned: AlignedText) -> list[list[Chip]]:
    lines: list[list[Chip]] = [[]]
    for group, index in with_colors(aligned):
        *ended, rest = abridged(group.text).split("\n")
        for line in ended:
            lines[-1].append(page_chip(line + "\n", group, index, aligned))
            lines.append([])
        if rest or not ended:
            lines[-1].append(page_chip(rest or label_of(group), group, index, aligned))
    return [line for line in lines if line]
