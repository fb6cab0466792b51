"""Running text of the user's, safe to show, and wrapped to a width."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from rich.text import Text

from tokcli.render.common.tokens import cells, contained, glyphs


def wrapped(parts: Iterable[tuple[str, str]], width: int) -> Iterator[Text]:
    """Takes (text, style) pairs. Spaces stay spaces, and each line end of the text is marked."""
    line: list[tuple[str, str]] = []
    used = 0
    for text, style in parts:
        for character, (glyph, is_mark) in zip(text, glyphs(text), strict=True):
            glyph = " " if character == " " else glyph
            if line and used + cells(glyph) > width:
                spaces = (at + 1 for at in range(len(line) // 2, len(line)) if line[at][0] == " ")
                cut = max(spaces, default=len(line))
                yield _joined(line[:cut])
                line = line[cut:]
                used = sum(cells(kept) for kept, _ in line)
            line.append((glyph, style or ("muted" if is_mark else "")))
            used += cells(glyph)
            if character == "\n":
                yield _joined(line)
                line, used = [], 0
    if line:
        yield _joined(line)


def _joined(line: list[tuple[str, str]]) -> Text:
    runs = groupby(line, key=lambda pair: pair[1])
    return Text.assemble(*((contained("".join(g for g, _ in run)), style) for style, run in runs))
