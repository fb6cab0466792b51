"""The result of `compare` as a web page."""

from collections.abc import Iterator, Sequence

from tokcli.engine.metrics.aligned import AlignedText
from tokcli.render.common.escapes import visible
from tokcli.render.common.old_html import PAGE_SCREEN, Chip, page_chip, render_page
from tokcli.render.common.token_text import label_of
from tokcli.render.common.tokens import cells
from tokcli.render.compare import sections
from tokcli.render.compare.cuts import colored_columns
from tokcli.tools.compare.result import CompareResult

_STACK_WIDTH = 80


def compare_page(result: CompareResult) -> str:
    details = [
        line for overlap in result.overlaps for line in sections.shared(overlap, PAGE_SCREEN)
    ]
    if not result.by_input:
        return render_page("page.html", title="Vocabularies", subtitle="", details=details)
    names = [visible(tokenizer.name) for tokenizer in result.tokenizers]
    groups = [
        (
            visible(group[0].input),
            [
                (
                    measurement,
                    length,
                    sections.figures(result, measurement, n),
                    sections.verdict(measurement, group),
                )
                for n, (measurement, length) in enumerate(zip(group, lengths, strict=True))
            ],
        )
        for group, lengths in zip(sections.groups(result), sections.lengths(result), strict=True)
    ]
    return render_page(
        "compare.html",
        title="Tokenizers compared",
        subtitle=", ".join(names),
        names=names,
        stacks=[
            stack
            for _, aligned_texts in result.aligned_documents
            for stack in _stacks(aligned_texts)
        ],
        groups=groups,
        notes=[visible(note) for note in sections.notes(result)],
        details=details,
    )


def _stacks(aligned_texts: Sequence[AlignedText]) -> Iterator[list[tuple[list[list[Chip]], bool]]]:
    """Runs of columns that fit across the page."""
    stack: list[tuple[list[list[Chip]], bool]] = []
    used = 0
    for versions, differs in colored_columns(aligned_texts):
        rows = [
            [page_chip(label_of(group), group, index, aligned) for group, index in version]
            for version, aligned in zip(versions, aligned_texts, strict=True)
        ]
        width = max(sum(cells(text) + 1 for one in row for text, _ in one.runs) for row in rows)
        if stack and used + width > _STACK_WIDTH:
            yield stack
            stack, used = [], 0
        stack.append((rows, differs))
        used += width
    if stack:
        yield stack
