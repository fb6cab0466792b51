"""Several tokenizers' cuts of one text, one above another on a page.

Every row holds the same text in the same font, so the rows line up with no columns between them.
That leaves the browser free to join letters, and to order right-to-left text.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise, takewhile, zip_longest
from typing import NamedTuple

from tokcli.engine.metrics.aligned import AlignedText, Token, TokenGroup
from tokcli.render.common.html import Chip, Span
from tokcli.render.common.page_text import LinkedId, clusters, linked_ids, text_lines, token_colors
from tokcli.render.common.token_text import label_of
from tokcli.render.common.tokens import cells, shown
from tokcli.render.compare.cuts import colored_columns

_LINE_WIDTH = 72  # in characters of a monospaced font
_MAX_WORD_WIDTH = 24  # of a word that is moved to the next line, and not broken


class Cuts(NamedTuple):
    """One document. Each list but `stacks` has an item for each tokenizer."""

    label: str
    leads: list[list[Chip]]  # the tokens before the text, such as BOS
    lead_width: int
    stacks: list[tuple[list[Chip], ...]]  # each line of the text, under each tokenizer
    ids: list[list[LinkedId]]
    open_end: bool


def document_cuts(label: str, aligned_texts: Sequence[AlignedText], document: int) -> Cuts:
    span_of = partial(_text_span, document)
    rows = [clusters(aligned) for aligned in aligned_texts]
    breaks = set(_breaks(aligned_texts[0], rows))
    preferred: list[dict[int, int]] = [{} for _ in rows]
    differing: set[int] = set()  # the numbers of the first tokenizer's tokens
    for versions, differs in colored_columns(aligned_texts):
        for colors, version in zip(preferred, versions, strict=True):
            colors |= {group.tokens[0].number: color for group, color in version if group.tokens}
        if differs:
            differing.update(token.number for group, _ in versions[0] for token in group.tokens)
    marked = {
        span_of(group.tokens)
        for group in rows[0]
        if any(token.number in differing for token in group.tokens)
    }

    leads, lines, widths = [], [], []
    for aligned, groups, wanted in zip(aligned_texts, rows, preferred, strict=True):
        colors = token_colors(groups, wanted)
        lead = list(takewhile(lambda group: not group.text, groups))
        leads.append([chip for line in text_lines(aligned, lead, colors, span_of) for chip in line])
        widths.append(sum(cells(shown(label_of(group))) for group in lead))
        lines.append(text_lines(aligned, groups[len(lead) :], colors, span_of, breaks))
    for line in lines[0]:
        line[:] = (chip._replace(differs=True) if chip.span in marked else chip for chip in line)
    stacks = list(zip_longest(*lines, fillvalue=[])) or [tuple([] for _ in rows)]
    ids = [linked_ids(aligned, span_of) for aligned in aligned_texts]
    return Cuts(label, leads, max(widths), stacks, ids, aligned_texts[0].open_end)


def _text_span(document: int, tokens: Sequence[Token]) -> Span:
    """Offsets in half characters, so that a token with no text, such as BOS, has a span too."""
    start, end = tokens[0].start, tokens[-1].end
    if start == end:
        return Span(document, 2 * start, 2 * start + 1)
    return Span(document, 2 * start + 1, 2 * end)


def _breaks(aligned: AlignedText, rows: Sequence[Sequence[TokenGroup]]) -> Iterator[int]:
    """Where long lines are wrapped: at a cut of every tokenizer, and by a space if one is near."""
    shared = set.intersection(*({group.start for group in row if group.text} for row in rows))
    used, space, used_at_space = 0, 0, 0
    for start, end in pairwise([*sorted(shared), aligned.start + len(aligned.text)]):
        text = aligned.source(start, end)
        if text.startswith(" ") or aligned.source(start - 1, start) == " ":
            space, used_at_space = start, used
        width = cells(shown(text.partition("\n")[0]))
        if used and used + width > _LINE_WIDTH:
            if used_at_space and used - used_at_space < _MAX_WORD_WIDTH:
                yield space
                used -= used_at_space
            else:
                yield start
                used = 0
            used_at_space = 0
        used += width
        if "\n" in text:
            used, used_at_space = cells(shown(text.rpartition("\n")[2])), 0
