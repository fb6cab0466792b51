"""A text on a page, with each token on its colour, and its IDs."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import regex

from tokcli.engine.metrics.aligned import AlignedText, Token, TokenGroup
from tokcli.render.common.html import Chip, Span, page_chip
from tokcli.render.common.theme import TOKEN_COLORS
from tokcli.render.common.token_text import abridged, kind_of, label_of
from tokcli.render.common.tokens import CACHED_TOKENS, hex_bytes, shown

SpanOf = Callable[[Sequence[Token]], Span]

_MAX_HEX_BYTES = 16
_MAX_TIP_TOKENS = 9
_MAX_TIP_CHARS = 60
_LINE = regex.compile(r"[^\n]*\n|[^\n]+")
_LEGEND = {
    "token.special": (page_chip("special", kind="special"), "a token that controls the model"),
    "token.unknown": (page_chip("unknown", kind="unknown"), "text that the vocabulary lacks"),
    "muted": (Chip("muted", [("skipped", "")]), "text that gets no token"),
}
_SHARED = page_chip("shared")._replace(tokens=3), "a dash for each token that shares these letters"


class LinkedId(NamedTuple):
    id: int
    span: Span
    tip: str


def clusters(aligned: AlignedText) -> list[TokenGroup]:
    """The token groups, joined where a cut falls inside a grapheme cluster.

    A browser draws the consonant and the vowel sign of "कि" as one shape, which has one colour.
    """
    text = aligned.text
    starts = {cluster.start() for cluster in regex.finditer(r"\X", text)}
    runs: list[list[TokenGroup]] = []
    for group in aligned.token_groups():
        at = group.start - aligned.start
        # Spaces and unprintable characters are drawn as marks, which join nothing.
        pair = text[at - 1 : at + 1]
        if group.text and at not in starts and pair.isprintable() and " " not in pair:
            runs[-1].append(group)
        else:
            runs.append([group])
    return [
        run[0]
        if len(run) == 1
        else TokenGroup(
            "".join(group.text for group in run),
            run[0].start,
            tuple(token for group in run for token in group.tokens),
        )
        for run in runs
    ]


def token_colors(
    groups: Iterable[TokenGroup], preferred: Mapping[int, int] | None = None
) -> dict[int, int]:
    """A colour for each token's number. A group has one, which is never that of the group before.

    Colours follow in turn, unless `preferred` has one for a group's first token.
    """
    colors: dict[int, int] = {}
    last = -1
    for group in groups:
        if group.tokens:
            color = (preferred or {}).get(group.tokens[0].number, last) % len(TOKEN_COLORS)
            last = color if color != last % len(TOKEN_COLORS) else (last + 1) % len(TOKEN_COLORS)
            for token in group.tokens:
                colors[token.number] = last
    return colors


def text_lines(
    aligned: AlignedText,
    groups: Iterable[TokenGroup],
    colors: Mapping[int, int],
    span_of: SpanOf,
    breaks: Container[int] = (),
) -> list[list[Chip]]:
    """The chips of each line. Lines end at line ends, and before text that starts at a break."""
    lines: list[list[Chip]] = [[]]
    for group in groups:
        if group.text and group.start in breaks:
            lines.append([])
        for number, part in enumerate(_LINE.findall(abridged(group.text)) or [label_of(group)]):
            chip = _group_chip(part, group, aligned, colors, span_of)
            lines[-1].append(chip._replace(tokens=1) if number else chip)
            if group.text and part.endswith("\n"):
                lines.append([])
    return [line for line in lines if line]


def _group_chip(
    text: str, group: TokenGroup, aligned: AlignedText, colors: Mapping[int, int], span_of: SpanOf
) -> Chip:
    if not group.tokens:
        return page_chip(text)._replace(style="muted")
    kind = kind_of(group)
    # In grey, as the terminal has them, the byte tokens of a whole script could not be told apart.
    chip = page_chip(text, colors[group.tokens[0].number], "normal" if kind == "byte" else kind)
    tip = _tip(group.tokens, aligned)
    return Chip(chip.style, chip.runs, len(group.tokens), span_of(group.tokens), tip)


def _tip(tokens: Sequence[Token], aligned: AlignedText) -> str:
    span = f"span {tokens[0].start}:{tokens[-1].end}"
    if len(tokens) == 1:
        piece, data = _described(tokens[0].data, aligned.bytes_of(tokens[0]))
        return f"{piece}\nID {tokens[0].id}  {span}\n{data}"
    lines = [f"{len(tokens):,} tokens  {span}"]
    for token in tokens[:_MAX_TIP_TOKENS]:
        piece, data = _described(token.data, aligned.bytes_of(token))
        lines.append(f"ID {token.id:<7}{data if token.kind == 'byte' else piece}")
    if len(tokens) > _MAX_TIP_TOKENS:
        lines.append("…")
    return "\n".join(lines)


@lru_cache(CACHED_TOKENS)
def _described(token: bytes, covered: bytes) -> tuple[str, str]:
    piece = shown(token)
    if len(piece) > _MAX_TIP_CHARS:
        piece = piece[:_MAX_TIP_CHARS] + "…"
    return piece, f"bytes {hex_bytes(covered, _MAX_HEX_BYTES) or 'none'}"


def linked_ids(aligned: AlignedText, span_of: SpanOf) -> list[LinkedId]:
    return [LinkedId(one.id, span_of([one]), _tip([one], aligned)) for one in aligned.tokens]


def legend(lines: Iterable[list[Chip]]) -> Iterator[tuple[Chip, str]]:
    """A sample and a meaning for each unusual look that these lines have."""
    chips = [chip for line in lines for chip in line]
    if any(chip.tokens > 1 for chip in chips):
        yield _SHARED
    unusual = (chip for chip in chips if chip.style in _LEGEND)
    styles = {chip.style for chip in unusual if any(not mark for _, mark in chip.runs)}
    yield from (entry for style, entry in _LEGEND.items() if style in styles)
