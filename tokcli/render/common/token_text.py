"""A text with each token on its colour."""

from collections.abc import Container, Iterable, Iterator
from itertools import islice, tee

from rich.text import Text

from tokcli.engine.metrics.aligned import AlignedText, Token, TokenGroup
from tokcli.render.common.layout import Screen
from tokcli.render.common.tokens import DIVIDER, cells, chip, shown, side_by_side, token_style

ELLIPSIS = Text("…", "muted")
_MAX_LABEL_CHARS = 1_000


def kind_of(group: TokenGroup) -> str:
    if len(group.tokens) == 1 and group.tokens[0].kind == "normal":
        return "normal"  # nearly every group
    kinds = {token.kind for token in group.tokens}
    return next((kind for kind in ("unknown", "special", "byte") if kind in kinds), "normal")


def label_of(group: TokenGroup) -> str:
    """The text as it was read. A token that has none, such as BOS, shows its own."""
    if group.text:
        return abridged(group.text)
    return b"".join(token.data for token in group.tokens).decode(errors="surrogateescape")


def abridged(text: str) -> str:
    """One unknown token, or a gap between two, can cover any amount of text."""
    half = _MAX_LABEL_CHARS // 2
    return text if len(text) <= _MAX_LABEL_CHARS else f"{text[:half]}…{text[-half:]}"


def marked(text: Text, kind: str, color: bool) -> Text:
    """Without colour, brackets tell special and unknown tokens from text."""
    if color or kind not in ("special", "unknown"):
        return text
    return Text.assemble("«", text, "»") if kind == "special" else Text.assemble("‹", text, "?›")


def token_chip(token: Token, color: bool) -> Text:
    """The vocabulary's token, such as `##able`."""
    text = chip(token.data, token.number, token.kind)
    return marked(text, token.kind, color) if token.kind == "special" else text


def token_chips(tokens: Iterable[Token], color: bool) -> Text:
    return side_by_side((token_chip(token, color) for token in tokens), color)


def group_chips(group: TokenGroup, color: bool, index: int) -> list[Text]:
    """One chip for each line. Text that several tokens share is shown once, with their number."""
    label, kind, count = label_of(group), kind_of(group), len(group.tokens)
    *ended, last = label.split("\n")
    lines = [line + "\n" for line in ended]
    if last or not ended:
        lines.append(last)
    if not count:
        return [Text(shown(line), "muted") for line in lines]
    chips = [marked(chip(line, index, kind), kind, color) for line in lines]
    if count > 1:
        chips[-1].append(f"×{count}", "token.mark" if kind != "unknown" else "")
    return chips


def flow(chips: Iterable[Text | None], screen: Screen, between: str = "") -> Iterator[Text]:
    """Fills lines, and breaks inside a chip only if it is wider than one. None ends a line."""
    return (line for line, _ in _counted_lines(chips, screen, between))


def _counted_lines(
    chips: Iterable[Text | None], screen: Screen, between: str = ""
) -> Iterator[tuple[Text, int]]:
    """The lines of `flow`, each with the number of `chips` that end on it."""
    line, used, count = Text(), 0, 0
    divider = between if screen.color else DIVIDER
    for text in chips:
        if text is None:
            yield line, count + 1
            line, used, count = Text(), 0, 0
            continue
        width = cells(text)
        # Without colour, a wrapped line ends in a divider, to show that the token ends there.
        if used:
            fits = used + 2 * len(divider) + width <= screen.width
            line.append(divider if fits or not screen.color else "")
            used += len(divider)
            if not fits:
                yield line, count
                line, used, count = Text(), 0, 0
        if width + len(divider) > screen.width:
            *full, text = _folded(text, screen.width - len(divider))
            yield from ((part, 0) for part in full)
            width = cells(text)
        line.append(text)
        used += width
        count += 1
    if line:
        yield line, count


def _folded(text: Text, width: int) -> Iterable[Text]:
    breaks, used = [], 0
    for at, size in enumerate(map(cells, text.plain)):
        if used and used + size > width:
            breaks.append(at)
            used = 0
        used += size
    return text.divide(breaks)


def with_colors(aligned: AlignedText) -> Iterator[tuple[TokenGroup, int]]:
    """A group has the colour of its first token's number. Byte groups alternate between two."""
    turn = 0
    for group in aligned.token_groups():
        if kind_of(group) == "byte":
            yield group, turn
            turn += 1
        else:
            yield group, group.tokens[0].number if group.tokens else 0


def lines_with_tokens(
    aligned: AlignedText,
    screen: Screen,
    selected: int | None = None,
    grey: Container[int] = (),
) -> Iterator[tuple[Text, list[Token]]]:
    """The coloured text, a line at a time, with the tokens of that line.

    `selected` and `grey` are numbers of tokens. With a selection, each chip can be clicked.
    """
    chips, owners = tee(_chips(aligned, screen.color, selected, grey))
    for line, count in _counted_lines((text for text, _ in chips), screen):
        yield line, [token for _, tokens in islice(owners, count) for token in tokens]


def _chips(
    aligned: AlignedText, color: bool, selected: int | None, grey: Container[int]
) -> Iterator[tuple[Text | None, tuple[Token, ...]]]:
    if aligned.open_start:
        yield ELLIPSIS, ()
    for group, index in with_colors(aligned):
        breaks = abridged(group.text).count("\n")
        for line, text in enumerate(group_chips(group, color, index)):
            if group.tokens and group.tokens[0].number in grey and kind_of(group) == "normal":
                text.style = token_style(index, "byte")
            if group.tokens and selected is not None:
                text.apply_meta({"token": group.tokens[0].number})
                if any(token.number == selected for token in group.tokens):
                    text = text if color else Text.assemble("[", text, "]")
                    text.stylize("token.selected")
            yield text, () if line else group.tokens
            if line < breaks:
                yield None, ()
    if aligned.open_end:
        yield ELLIPSIS, ()
