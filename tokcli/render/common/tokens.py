"""Shows a token, or any text of the user's, with no character hidden or run by the terminal."""

from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import pairwise
from unicodedata import bidirectional, category

from rich.cells import get_character_cell_size
from rich.text import Span, Text

from tokcli.render.common.escapes import visible
from tokcli.render.common.theme import BYTE_COLORS, TOKEN_COLORS

DIVIDER = "│"  # between tokens, where no colour tells them apart
CACHED_TOKENS = 16_384  # a long text repeats its tokens, so their drawings are kept
_MARKS = {" ": "·", "\t": "→", "\n": "↵", "\r": "\\r"}
_CARRIER = "◌"
_LEFT_TO_RIGHT = "\u200e"
_SKIN_TONES = range(0x1F3FB, 0x1F400)
_UNSEEN = {0x34F, 0x115F, 0x1160, 0x3164, 0xFFA0, *range(0xFE00, 0xFE10), *range(0xE0100, 0xE01F0)}


def glyphs(token: str | bytes) -> Iterator[tuple[str, bool]]:
    """How each character is shown, and whether that is a mark, such as `·`, and not itself."""
    text = token if isinstance(token, str) else token.decode(errors="surrogateescape")
    can_carry = False
    for before, character in pairwise(" " + text):
        code = ord(character)
        if character in _MARKS:
            mark = _MARKS[character]
        elif 0xDC80 <= code < 0xDD00 or code < 0x20 or code == 0x7F:
            mark = f"\\x{code & 0xFF:02x}"
        elif (
            not character.isprintable()
            or code in _UNSEEN
            # Terminals disagree on how wide an emoji with a skin tone is.
            or (code in _SKIN_TONES and category(before) == "So")
        ):
            mark = f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"
        else:
            # An accent with no letter of its own would combine with whatever is printed before it.
            alone = not can_carry and (category(character)[0] == "M" or not _cells(character))
            yield (_CARRIER + character if alone else character), False
            can_carry = True
            continue
        yield mark, True
        can_carry = False


@lru_cache(CACHED_TOKENS)
def shown(token: str | bytes) -> str:
    r"""A token as safe text: `·the`, `↵`, `\x1b`, and `\xf0\x9f` for part of a character."""
    if isinstance(token, str) and token.isascii() and token.isprintable():
        return token.replace(" ", _MARKS[" "])  # most of a vocabulary, and ten times as fast
    return contained("".join(glyph for glyph, _ in glyphs(token)))


def contained(text: str) -> str:
    """Ends right-to-left text, so that a terminal does not reorder the columns after it."""
    if text.isascii() or all(bidirectional(c) not in ("R", "AL", "AN") for c in text):
        return text
    return _LEFT_TO_RIGHT + text + _LEFT_TO_RIGHT


def token_style(index: int, kind: str = "normal") -> str:
    """The theme's style for the token at `index`. `kind` is a `Vocabulary.kind`."""
    if kind in ("special", "unknown"):
        return f"token.{kind}"
    if kind == "byte":
        return f"token.byte.{index % len(BYTE_COLORS)}"
    return f"token.{index % len(TOKEN_COLORS)}"


def chip(token: str | bytes, index: int = 0, kind: str = "normal") -> Text:
    """A token on its colour. Marks are paler than characters that look like them."""
    marks = _marks(token) if kind in ("normal", "added") else ()
    return Text(shown(token), token_style(index, kind), spans=list(marks))


@lru_cache(CACHED_TOKENS)
def _marks(token: str | bytes) -> tuple[Span, ...]:
    marks, at = [], int(shown(token).startswith(_LEFT_TO_RIGHT))
    for glyph, is_mark in glyphs(token):
        if is_mark:
            marks.append(Span(at, at + len(glyph), "token.mark"))
        at += len(glyph)
    return tuple(marks)


def side_by_side(chips: Iterable[Text], color: bool) -> Text:
    return Text("" if color else DIVIDER).join(chips)


def cells(text: str | Text) -> int:
    """The columns that safe text takes, counted as terminals do: a character at a time."""
    plain = text if isinstance(text, str) else text.plain
    return len(plain) if plain.isascii() else _width(plain)


@lru_cache(CACHED_TOKENS)
def _width(text: str) -> int:
    return sum(map(_cells, text))


@cache
def _cells(character: str) -> int:
    # Rich gives no room to the vowel signs of Indic scripts, and terminals do.
    return 1 if category(character) == "Mc" else get_character_cell_size(character)


def fitting(text: str, width: int) -> int:
    """How many characters of safe text fit in `width` columns."""
    for count, character in enumerate(text):
        width -= _cells(character)
        if width < 0:
            return count
    return len(text)


def clip(text: Text, width: int) -> Text:
    """Ends a text that is too wide with `…`."""
    if cells(text) <= width:
        return text
    kept = text[: fitting(text.plain, max(width - 1, 0))]
    closing = _LEFT_TO_RIGHT if _LEFT_TO_RIGHT in kept.plain else ""  # as `contained` ends it
    return Text.assemble(kept, closing, ("…", "muted"))


def hex_bytes(data: bytes, max_bytes: int) -> str:
    return data.hex(" ") if len(data) <= max_bytes else data[: max_bytes - 1].hex(" ") + " …"


def name_text(name: str, width: int, style: str = "") -> Text:
    """The name of a file or a tokenizer. A long one keeps its end, which tells it from others."""
    safe = visible(name)
    if cells(safe) > width:
        safe = "…" + safe[len(safe) - fitting(safe[::-1], width - 1) :]
    return Text(contained(safe), style)
