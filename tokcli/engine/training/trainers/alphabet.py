"""The tokens that a vocabulary starts from, after its special tokens."""

from __future__ import annotations

from dataclasses import dataclass

from tokcli._native import Pretokens
from tokcli.engine.errors import Message, Option, OptionError
from tokcli.engine.spec import SPACE_MARK
from tokcli.engine.spec.byte_fallback import BYTE_TOKENS
from tokcli.engine.training.config import TrainConfig
from tokcli.engine.training.validation import too_small
from tokcli.engine.util.byte_level import BYTE_OF


@dataclass(frozen=True)
class Alphabet:
    """The symbols that merging starts from. Their IDs start at 1, and 0 means no symbol."""

    symbols: tuple[bytes, ...]
    # Each byte's ID, or each character's four: first in a pre-token, in the middle, last, alone.
    base_ids: list[int] | dict[str, tuple[int, ...]]
    marker: bytes = b""  # a symbol of its own that follows each pre-token

    def to_symbols(self, pretoken: bytes) -> tuple[bytes, ...]:
        """The symbols that a pre-token starts as."""
        if isinstance(self.base_ids, list):
            return tuple(bytes([byte]) for byte in pretoken)
        text = pretoken.decode(errors="surrogateescape")
        positions = [3] if len(text) == 1 else [0, *[1] * (len(text) - 2), 2]
        symbols = []
        for character, position in zip(text, positions, strict=True):
            if id := self.base_ids.get(character, (0,) * 4)[position]:
                symbols.append(self.symbols[id - 1])
            else:
                symbols.append(character.encode(errors="surrogateescape"))
        return (*symbols, self.marker) if self.marker else tuple(symbols)


ASCII = tuple(map(chr, range(128)))
_BYTE_ORDER = list(BYTE_OF.values())
BYTES = Alphabet(
    tuple(bytes([byte]) for byte in _BYTE_ORDER),
    [_BYTE_ORDER.index(byte) + 1 for byte in range(256)],
)


def fixed_tokens(config: TrainConfig) -> tuple[str, ...]:
    """The tokens that come before the alphabet, and are not learned."""
    if config.algo == "shortest":  # no ASCII character falls back, so none needs a byte token
        return (*config.specials.tokens, *ASCII, *BYTE_TOKENS[len(ASCII) :])
    return (*config.specials.tokens, *(BYTE_TOKENS if config.uses_byte_fallback else ()))


def fixed_composition(config: TrainConfig) -> dict[str, int]:
    """How many of those are of each kind. A trailing PAD counts as special."""
    characters = len(ASCII) if config.algo == "shortest" else 0
    bytes = len(BYTE_TOKENS) - characters if config.uses_byte_fallback else 0
    return {"special": len(config.specials.all), "characters": characters, "bytes": bytes}


def required_characters(config: TrainConfig) -> str:
    """Characters that decoding or a required token needs, even if the corpus lacks them."""
    required = SPACE_MARK if config.splitting.marks_spaces else ""
    if config.like and config.like.spells_bytes:
        required += "".join(BYTE_OF)
    keeps_brackets = config.splitting.split in (None, "none", "whitespace", "sentencepiece")
    if config.algo == "unigram" and config.uses_byte_fallback and keeps_brackets:
        required += "<0x123456789ABCDEF>"  # or the text <0x41> would encode as the byte token of A
    return required + "".join(dict.fromkeys("".join(config.required_pieces)))


def covered_characters(pretokens: Pretokens, config: TrainConfig) -> dict[str, tuple[int, bool]]:
    """The commonest characters, each with its count and whether it ever has a neighbour."""
    ranked = sorted(pretokens.characters(), key=lambda usage: (-usage[1], usage[0]))
    total = sum(count for _, count, _ in ranked)
    joined = {one for piece in config.required_pieces if len(piece) > 1 for one in piece}
    if config.like and config.like.spells_bytes:
        joined |= BYTE_OF.keys()
    left_out, covered = total, {one: (0, one in joined) for one in required_characters(config)}
    for character, count, has_neighbours in ranked:
        if left_out > total * (1 - config.covered_share) or character in covered:
            covered[character] = count, has_neighbours or character in joined
        left_out -= count
    special = set(config.specials.tokens)
    return {one: usage for one, usage in covered.items() if one not in special}


def character_alphabet(characters: dict[str, tuple[int, bool]], config: TrainConfig) -> Alphabet:
    """Plain characters in code point order, and then those with `##` or an end-of-word marker."""
    prefix = config.continuing_prefix
    suffix = "" if config.textbook else config.word_end

    def forms_of(character: str, has_neighbours: bool) -> tuple[str, ...]:
        """Its symbol when it is first, in the middle, last and alone; or "" for none."""
        if has_neighbours:
            return character, prefix + character, prefix + character + suffix, character + suffix
        if prefix or suffix:
            return "", "", "", character + suffix
        return (character,) * 4

    forms = {one: forms_of(one, has_neighbours) for one, (_, has_neighbours) in characters.items()}
    symbols = sorted({form for own in forms.values() for form in own if form})
    symbols.sort(key=len)
    ids = {symbol: id for id, symbol in enumerate(symbols, 1)}
    base_ids = {one: tuple(ids.get(form, 0) for form in own) for one, own in forms.items()}
    encoded = tuple(symbol.encode() for symbol in symbols)
    if config.textbook:
        marker = config.word_end.encode()
        return Alphabet((*encoded, marker), base_ids, marker)
    return Alphabet(encoded, base_ids)


def free_slots(config: TrainConfig, size: int, symbols: int) -> int:
    """How many tokens a vocabulary of `size` can learn beyond its alphabet of `symbols`."""
    parts = fixed_composition(config)
    parts["characters"] += symbols
    if size >= (minimum := sum(parts.values())):
        return size - minimum
    kinds = (kind for kind in ("characters", "bytes", "special") if parts[kind])
    listed = ", ".join(f"{parts[kind]:,} {kind}" for kind in kinds)
    remedies = [Message("Raise {}", Option("vocab"))]
    if symbols > 1 and not config.textbook and config.algo != "shortest":
        remedies.append(Message("lower {}", Option("coverage")))
    if config.uses_byte_fallback and not config.like and config.algo != "shortest":
        remedies.append(Message("use {}", Option("byte_fallback", False)))
    raise OptionError(
        "{}\n{}.", too_small(size, minimum, listed), Message.joined(", or ", remedies)
    )
