"""An inspection as a web page."""

from tokcli.engine.metrics.aligned import AlignedText
from tokcli.render.common.escapes import visible
from tokcli.render.common.html import PAGE_SCREEN, Chip, page_chip, render_page
from tokcli.render.common.layout import subtitle
from tokcli.render.common.token_text import abridged, label_of, with_colors
from tokcli.render.inspect import sections
from tokcli.render.inspect.summary import charts
from tokcli.render.inspect.view import View


def inspection_page(view: View) -> str:
    inspection = view.inspection
    tokenizer, stats = inspection.bound.tokenizer, inspection.stats
    kept = sum(len(aligned.tokens) for aligned in inspection.aligned_texts)
    details = list(view.details(PAGE_SCREEN))
    return render_page(
        "inspect.html",
        title=visible(tokenizer.name),
        subtitle=subtitle(tokenizer),
        figures=[
            (value, name, sections.figure_style(inspection, name))
            for column in sections.figures(inspection)
            for value, name in column
            if value
        ],
        aligned_texts=[
            (visible(aligned.label) * (stats.documents > 1), aligned, _lines(aligned))
            for aligned in inspection.aligned_texts
        ],
        notes=[sections.NO_WORDS] * (not stats.has_words)
        + [f"{kept:,} of {stats.tokens:,} tokens are shown. See --start, --rows and --all."]
        * (kept < stats.tokens),
        details=details
        + list(sections.more_rows(inspection, view.window, PAGE_SCREEN)) * bool(details),
        charts=charts(inspection) if stats.tokens else [],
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
