"""A comparison as a web page."""

from collections.abc import Iterator, Sequence

from tokcli.engine.metrics.aligned import AlignedText
from tokcli.render.common.escapes import visible
from tokcli.render.common.html import PAGE_SCREEN, Chip, page_chip, render_page
from tokcli.render.common.token_text import label_of
from tokcli.render.common.tokens import cells
from tokcli.render.compare import sections
from tokcli.render.compare.cuts import colored_columns
from tokcli.tools.compare.reading import Comparison
from tokcli.tools.compare.vocabularies import Overlap

_STACK_WIDTH = 80


def comparison_page(comparison: Comparison | None, overlaps: Sequence[Overlap]) -> str:
    details = [line for overlap in overlaps for line in sections.shared(overlap, PAGE_SCREEN)]
    if comparison is None:
        return render_page("page.html", title="Vocabularies", subtitle="", details=details)
    names = [visible(bound.tokenizer.name) for bound in comparison.bound_tokenizers]
    groups = [
        (
            visible(group[0].input),
            [
                (
                    result,
                    length,
                    sections.columns(comparison, result, n),
                    sections.verdict(result, group),
                )
                for n, (result, length) in enumerate(zip(group, lengths, strict=True))
            ],
        )
        for group, lengths in zip(
            sections.groups(comparison), sections.lengths(comparison), strict=True
        )
    ]
    return render_page(
        "compare.html",
        title="Tokenizers compared",
        subtitle=", ".join(names),
        names=names,
        stacks=[stack for _, aligned_texts in comparison.cuts for stack in _stacks(aligned_texts)],
        groups=groups,
        notes=[visible(note) for note in sections.notes(comparison)],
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
