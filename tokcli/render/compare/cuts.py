"""Several tokenizers' cuts of one text, one above another."""

from collections.abc import Iterator, Sequence
from itertools import count, zip_longest

from rich.text import Text

from tokcli.engine.metrics.aligned import AlignedText, TokenGroup
from tokcli.render.common.layout import GAP, Screen, heading, pad
from tokcli.render.common.theme import TOKEN_COLORS
from tokcli.render.common.token_text import flow, group_chips
from tokcli.render.common.tokens import DIVIDER, cells, name_text
from tokcli.render.compare.sections import tokenizer_names
from tokcli.tools.compare.result import CompareResult


def columns(aligned_texts: Sequence[AlignedText]) -> Iterator[tuple[list[list[TokenGroup]], bool]]:
    """Divides the text wherever every tokenizer cuts it.

    Each column is each tokenizer's token groups, and whether they differ. For `un|able| to` and
    `u|nable| to`, the columns are "unable", which differs, and " to".
    """
    rows = [list(aligned.token_groups()) for aligned in aligned_texts]
    shared = set.intersection(*({one.start for one in row if one.text} for row in rows))
    grouped: dict[tuple[int, bool], list[list[TokenGroup]]] = {}
    for which, row in enumerate(rows):
        start = 0
        for group in row:
            is_edge = group.start in shared or group.start == len(aligned_texts[0].text)
            start = group.start if is_edge else start
            # A token with no text, such as BOS, stands apart from the text that follows it.
            key = start, bool(group.text) or not is_edge
            grouped.setdefault(key, [[] for _ in rows])[which].append(group)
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
    if documents:
        yield from heading("Cuts", screen, "^ marks where they differ" if len(names) > 1 else "")
    for number, (location, aligned_texts) in enumerate(documents):
        if number:
            yield Text()
        if len(documents) > 1 and location != aligned_texts[0].text:
            yield name_text(location, screen.width, "muted")
        for index, stack in enumerate(_stacks(aligned_texts, inner)):
            if index:
                yield Text()
            for name, row in zip([*names, Text()], stack, strict=True):
                line = Text.assemble(pad(name, margin), row)
                line.rstrip()
                if line:
                    yield line


def _stacks(aligned_texts: Sequence[AlignedText], screen: Screen) -> Iterator[list[Text]]:
    """Each stack is a line for each tokenizer, and one of marks."""
    divider = "" if screen.color else DIVIDER
    stack, used = [Text() for _ in range(len(aligned_texts) + 1)], 0
    for versions, differs in colored_columns(aligned_texts):
        wrapped = (
            flow((t for one, n in row for t in group_chips(one, screen.color, n)), screen)
            for row in versions
        )
        for parts in zip_longest(*wrapped, fillvalue=Text()):
            width = max(map(cells, parts))
            if used and used + len(divider) + width > screen.width:
                yield stack
                stack, used = [Text() for _ in stack], 0
            lead = divider if used else ""
            for line, part in zip(stack, parts, strict=False):
                line.append(lead).append(pad(part, width))
            stack[-1].append(" " * len(lead))
            stack[-1].append(("^" if differs else " ") * width, "warning")
            used += width + len(lead)
        if versions[0] and versions[0][-1][0].text.endswith("\n"):
            yield stack
            stack, used = [Text() for _ in stack], 0
    if used:
        yield stack
