"""Several tokenizers' cuts of one text, one above another."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, zip_longest
from math import lcm

from rich.text import Text

from tokcli.engine.metrics.aligned import AlignedText, TokenGroup
from tokcli.render.common.layout import GAP, Screen, heading, pad, remark
from tokcli.render.common.theme import BYTE_COLORS, TOKEN_COLORS
from tokcli.render.common.token_text import ELLIPSIS, flow, group_chips
from tokcli.render.common.tokens import CACHED_TOKENS, DIVIDER, cells
from tokcli.render.compare.sections import input_name, tokenizer_names
from tokcli.tools.compare.excerpts import MAX_LISTED_TOKENS
from tokcli.tools.compare.result import CompareResult

_COLOR_CYCLE = lcm(len(TOKEN_COLORS), len(BYTE_COLORS))
_Piece = tuple[int, list[Text]]  # a width, and a text of that width for each row


def columns(aligned_texts: Sequence[AlignedText]) -> Iterator[tuple[list[list[TokenGroup]], bool]]:
    """Divides the text wherever every tokenizer cuts it.

    Each column is each tokenizer's token groups, and whether they differ. For `un|able| to` and
    `u|nable| to`, the columns are "unable", which differs, and " to".
    """
    rows = [list(aligned.token_groups()) for aligned in aligned_texts]
    shared = set.intersection(*({one.start for one in row if one.text} for row in rows))
    grouped: dict[tuple[int, bool], list[list[TokenGroup]]] = defaultdict(
        lambda: [[] for _ in rows]
    )
    for which, row in enumerate(rows):
        start = 0
        for group in row:
            is_edge = group.start in shared or group.start == len(aligned_texts[0].text)
            start = group.start if is_edge else start
            # A token with no text, such as BOS, stands apart from the text that follows it.
            key = start, bool(group.text) or not is_edge
            grouped[key][which].append(group)
    for _, versions in sorted(grouped.items(), key=lambda item: item[0]):
        # Whether a space joins the next word or is left out is a matter of style, not of cuts.
        shapes = {
            tuple((one.text.strip(), len(one.tokens)) for one in version if one.tokens)
            for version in versions
        }
        yield versions, len(shapes) > 1


def colored_columns(
    aligned_texts: Sequence[AlignedText],
) -> Iterator[tuple[list[list[tuple[TokenGroup, int]]], bool]]:
    """Each column starts on one colour in all rows, so that what agrees looks alike."""
    last = [-1] * len(aligned_texts)
    for versions, differs in columns(aligned_texts):
        taken = {index % len(TOKEN_COLORS) for index in last}
        free = (n for n in range(last[0] + 1, last[0] + 7) if n % len(TOKEN_COLORS) not in taken)
        first, colored = next(free, last[0] + 1), []
        for which, version in enumerate(versions):
            indexes = count(first)
            colored.append([(one, next(indexes) if one.tokens else 0) for one in version])
            last[which] = next(indexes) - 1
        yield colored, differs


def cuts(result: CompareResult, screen: Screen) -> Iterator[Text]:
    names, documents = tokenizer_names(result, screen), result.aligned_documents
    margin = max(map(cells, names)) + GAP
    inner = screen.indented(margin)
    labels = names
    if result.shows_ids:
        labels = [label for name in names for label in (name, Text())]
    if documents:
        yield from heading("Cuts", screen, "^ marks where they differ" if len(names) > 1 else "")
    for number, (location, aligned_texts) in enumerate(documents):
        if number:
            yield Text()
        if len(documents) > 1 and location != aligned_texts[0].text and not result.training:
            yield Text.assemble(input_name(location, screen.width), style="muted")
        for index, stack in enumerate(_stacks(aligned_texts, inner, result.shows_ids)):
            if index:
                yield Text()
            for name, row in zip([*labels, Text()], stack, strict=True):
                line = Text.assemble(pad(name, margin), row)
                line.rstrip()
                if line:
                    yield line
    if not result.is_aligned_whole:
        yield Text()
        yield from remark(excerpt_note(result), screen)


def excerpt_note(result: CompareResult) -> str:
    """For cuts that are only the start of the input."""
    what = "held-out text" if result.training else "input"
    note = f"This is only the start of the {what}."
    if sum(total.stats.tokens for total in result.totals) > MAX_LISTED_TOKENS:
        return note
    return f"{note} --all shows all of its cuts."


def _stacks(
    aligned_texts: Sequence[AlignedText], screen: Screen, with_ids: bool
) -> Iterator[list[Text]]:
    """Each stack is a line for each tokenizer, with one of IDs under it, and a line of marks."""
    divider = DIVIDER
    if screen.color:
        divider = " " if with_ids else ""
    height = 2 * len(aligned_texts) if with_ids else len(aligned_texts)
    stack, used = [Text() for _ in range(height + 1)], 0
    for pieces, differs, ends_line in _drawn_columns(aligned_texts, screen, with_ids):
        for width, parts in pieces:
            if used and used + len(divider) + width > screen.width:
                yield stack
                stack, used = [Text() for _ in stack], 0
            lead = divider if used else ""
            for line, part in zip(stack, parts, strict=False):
                line.append(lead).append(part)
            stack[-1].append(" " * len(lead))
            stack[-1].append(("^" if differs else " ") * width, "warning")
            used += width + len(lead)
        if ends_line:
            yield stack
            stack, used = [Text() for _ in stack], 0
    if used:
        if aligned_texts[0].open_end and used < screen.width:
            for line in stack[: height : 2 if with_ids else 1]:
                line.append(ELLIPSIS)
        yield stack


def _drawn_columns(
    aligned_texts: Sequence[AlignedText], screen: Screen, with_ids: bool
) -> Iterator[tuple[list[_Piece], bool, bool]]:
    """Each column's pieces, whether its rows differ, and whether it ends a line."""
    drawn: dict[object, list[_Piece]] = {}  # a long text repeats its words
    for versions, differs in colored_columns(aligned_texts):
        look = tuple(
            (which, one.text, n % _COLOR_CYCLE, *[token.id for token in one.tokens])
            for which, version in enumerate(versions)
            for one, n in version
        )
        if look not in drawn:
            if len(drawn) == CACHED_TOKENS:
                drawn.clear()
            drawn[look] = list(_pieces(versions, screen, with_ids))
        yield drawn[look], differs, bool(versions[0]) and versions[0][-1][0].text.endswith("\n")


def _pieces(
    versions: Sequence[Sequence[tuple[TokenGroup, int]]], screen: Screen, with_ids: bool
) -> Iterator[_Piece]:
    """A column has several if it is wider than the screen."""
    rows: list[list[Text]] = []
    for version in versions:
        if with_ids:
            rows += _over_ids(version, screen)
        else:
            chips = (t for one, n in version for t in group_chips(one, screen.color, n))
            rows.append(list(flow(chips, screen)))
    for parts in zip_longest(*rows, fillvalue=Text()):
        width = max(map(cells, parts))
        yield width, [part if cells(part) == width else pad(part, width) for part in parts]


def _over_ids(version: Sequence[tuple[TokenGroup, int]], screen: Screen) -> list[list[Text]]:
    """The lines of some tokens, and as many lines of IDs, each of which starts under its token."""
    divider = " " if screen.color else DIVIDER
    upper: list[Text] = []
    lower: list[Text] = []
    for group, index in version:
        chips = flow(group_chips(group, screen.color, index), screen)
        ids = remark(" ".join(str(token.id) for token in group.tokens), screen)
        for chip, numbers in zip_longest(chips, ids, fillvalue=Text()):
            width = max(cells(chip), cells(numbers))
            starts_line = not upper or cells(upper[-1]) + len(divider) + width > screen.width
            for lines, part in ((upper, chip), (lower, numbers)):
                if starts_line:
                    lines.append(Text())
                lines[-1].append("" if starts_line else divider).append(pad(part, width))
    return [upper, lower]
