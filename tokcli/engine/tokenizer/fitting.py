"""Fits a text or a pair into a number of tokens."""

from __future__ import annotations

from tokcli.engine.errors import Option, OptionError, check_choice, check_size
from tokcli.engine.ids.padding import SIDES, check_room, check_sides, choose_pad_id
from tokcli.engine.tokenizer.encoding import Encoding, repeated_token
from tokcli.engine.util.buffers import u32_view

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tokcli._native import AllowSpecial
    from tokcli.engine.ids.padding import Side
    from tokcli.engine.runtime.base import BaseTokenizer
    from tokcli.engine.spec import Template
    from tokcli.engine.tokenizer.encoding import Aligned

TRUNCATIONS = ("longest_first", "only_first", "only_second")


def fit_encoding(
    tokenizer: BaseTokenizer,
    template: Template,
    texts: list[Aligned],
    *,
    add_special: bool,
    max_length: int | str | None,
    truncation: str,
    truncate_side: Side,
    pad: bool,
    pad_id: int | None,
    pad_side: Side,
) -> Encoding:
    check_choice("truncation", str(truncation), TRUNCATIONS)
    check_sides(truncate_side, pad_side)
    pad_id, padding = choose_pad_id(tokenizer, pad, pad_id), None
    if (length := check_size("max_length", max_length, 0)) is not None:
        added = sum(isinstance(part, int) for part, _ in template) if add_special else 0
        room = check_room(length, added)
        texts = _truncate_tokens(texts, room, truncation, truncate_side)
        if pad_id is not None:
            missing = room - sum(len(ids) for ids, _, _ in texts) // 4
            padding = repeated_token(pad_id, missing), pad_side
    return Encoding(tokenizer, template, texts, add_special, padding)


def _truncate_tokens(texts: list[Aligned], room: int, truncation: str, side: Side) -> list[Aligned]:
    """Cuts one text or two to `room` tokens in all."""
    lengths = [len(ids) // 4 for ids, _, _ in texts]
    if sum(lengths) <= room:
        return texts
    truncated = []
    for (ids, offsets, words), length, kept in zip(
        texts, lengths, _kept_lengths(lengths, room, truncation), strict=True
    ):
        start, end = (length - kept, length) if side == "left" else (0, kept)
        truncated.append(
            (ids[4 * start : 4 * end], offsets[8 * start : 8 * end], words[4 * start : 4 * end])
        )
    return truncated


def _kept_lengths(lengths: list[int], room: int, truncation: str) -> list[int]:
    """How many tokens of each text stay, by the rules of `tokenizers`."""
    if room == 0 or (len(lengths) == 1 and truncation != "only_second"):
        return [room] * len(lengths)
    if truncation == "longest_first":
        # The shorter text keeps up to half. Of two equal ones, the first counts as shorter.
        shorter = min(*lengths, room // 2)
        return [shorter, room - shorter] if lengths[0] <= lengths[1] else [room - shorter, shorter]
    cut = 0 if truncation == "only_first" else 1
    excess = sum(lengths) - room
    if cut == len(lengths) or lengths[cut] <= excess:
        raise OptionError(
            "{} must cut {} tokens, which would leave nothing of that text. Raise {}.",
            Option("truncation", truncation),
            excess,
            Option("max_length"),
        )
    return [length - excess if index == cut else length for index, length in enumerate(lengths)]


def truncate_text(
    tokenizer: BaseTokenizer,
    text: str,
    max_length: int | str,
    side: Side,
    add_special: bool,
    allow_special: AllowSpecial,
) -> str:
    if not isinstance(text, str):
        raise TypeError(f"the text must be a str, not {type(text).__name__}")
    check_choice("side", str(side), SIDES)
    room = check_room(
        check_size("max_length", max_length, 0), sum(map(len, tokenizer.frame(add_special)))
    )
    offsets = u32_view(tokenizer.engine.align(text, allow_special, whole_clusters=True)[1])
    starts, ends = offsets[::2], offsets[1::2]
    if len(starts) <= room:
        return text
    # A cut can change the tokens beside it, so each candidate is counted again. Tokens that share
    # a character overlap, and the cut then falls on the side of that character that drops it.
    for kept in range(room, 0, -1):
        if side == "right":
            part = text[: min(ends[kept - 1], starts[kept])]
        else:
            part = text[max(starts[-kept], ends[-kept - 1]) :]
        if tokenizer.count(part, allow_special=allow_special) <= room:
            return part
    return ""
