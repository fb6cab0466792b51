"""The tokens that a vocabulary starts from, after its special tokens."""

from __future__ import annotations

from dataclasses import dataclass

from tokcli._native import Pretokens
from tokcli.engine.errors import TokcliError
from tokcli.engine.spec import SPACE_MARK
from tokcli.engine.spec.byte_fallback import BYTE_TOKENS
from tokcli.engine.training.config import TrainConfig
from tokcli.engine.training.validation import too_small
from tokcli.engine.util.byte_level import BYTE_OF


@dataclass(frozen=True)
class Alphabet:
    """Symbols are numbered from 1. The number 0 is for what the alphabet leaves out."""

    symbols: tuple[bytes, ...]
    # Each byte's number, or each character's: first in a piece, in its middle, last and alone.
    base_ids: list[int] | dict[str, tuple[int, ...]]

    def to_symbols(self, pretoken: bytes) -> tuple[bytes, ...]:
        """The symbols that a piece starts as."""
        if isinstance(self.base_ids, list):
            return tuple(bytes([byte]) for byte in pretoken)
        text = pretoken.decode(errors="surrogateescape")
        places = [3] if len(text) == 1 else [0, *[1] * (len(text) - 2), 2]
        return tuple(
            self.symbols[number - 1]
            if (number := self.base_ids.get(character, (0,) * 4)[place])
            else character.encode(errors="surrogateescape")
            for character, place in zip(text, places, strict=True)
        )


_BYTE_ORDER = list(BYTE_OF.values())
BYTES = Alphabet(
    tuple(bytes([byte]) for byte in _BYTE_ORDER),
    [_BYTE_ORDER.index(byte) + 1 for byte in range(256)],
)


def fixed_tokens(config: TrainConfig) -> tuple[str, ...]:
    """The tokens that come before the alphabet, and are not learned."""
    return (*config.specials.tokens, *(BYTE_TOKENS if config.uses_byte_fallback else ()))


def required_characters(config: TrainConfig) -> str:
    """Characters that must be tokens for decoding to be right, even if the corpus lacks them."""
    required = SPACE_MARK if config.splitting.split == "sentencepiece" else ""
    keeps_brackets = config.splitting.split in (None, "none", "whitespace", "sentencepiece")
    if config.algo == "unigram" and config.uses_byte_fallback and keeps_brackets:
        required += "<0x123456789ABCDEF>"  # or the text <0x41> would be cut as the byte of A
    return required


def covered_characters(pretokens: Pretokens, config: TrainConfig) -> dict[str, tuple[int, bool]]:
    """The commonest characters, each with its count and whether it ever has a neighbour."""
    ranked = sorted(pretokens.characters(), key=lambda usage: (-usage[1], usage[0]))
    total = sum(count for _, count, _ in ranked)
    left_out, covered = total, dict.fromkeys(required_characters(config), (0, True))
    for character, count, has_neighbours in ranked:
        if left_out > total * (1 - config.covered_share) or character in covered:
            covered[character] = count, has_neighbours
        left_out -= count
    return {one: usage for one, usage in covered.items() if one not in config.specials.tokens}


def character_alphabet(characters: dict[str, tuple[int, bool]], config: TrainConfig) -> Alphabet:
    """Plain characters in code point order, and then those with `##` or an end-of-word marker."""
    prefix, suffix = config.continuing_prefix, config.end_of_word or ""
    forms = {
        one: (one, prefix + one, prefix + one + suffix, one + suffix)
        if has_neighbours
        else ("", "", "", one + suffix)
        if prefix or suffix
        else (one,) * 4
        for one, (_, has_neighbours) in characters.items()
    }
    symbols = sorted({form for own in forms.values() for form in own if form})
    symbols.sort(key=len)
    numbers = {symbol: number for number, symbol in enumerate(symbols, 1)}
    base_ids = {one: tuple(numbers.get(form, 0) for form in own) for one, own in forms.items()}
    return Alphabet(tuple(symbol.encode() for symbol in symbols), base_ids)


def free_slots(config: TrainConfig, size: int, symbols: int) -> int:
    """How many tokens a vocabulary of `size` can learn beyond its alphabet of `symbols`."""
    specials = len(config.specials.tokens)
    least = len(fixed_tokens(config)) + symbols
    if size >= least:
        return size - least
    parts = {"characters": symbols, "bytes": 256 * config.uses_byte_fallback, "special": specials}
    listed = ", ".join(f"{count} {part}" for part, count in parts.items() if count)
    remedies = ["Raise --vocab", *["lower --coverage"] * (symbols > 1)]
    remedies += ["use --no-byte-fallback"] * config.uses_byte_fallback
    raise TokcliError(f"{too_small(size, least, listed)}\n{', or '.join(remedies)}.")
