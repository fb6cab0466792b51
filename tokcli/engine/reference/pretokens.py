"""From text to the pre-tokens that the reference encoders take, and on to IDs."""

from __future__ import annotations

from itertools import pairwise

import regex

from tokcli.engine.reference import bpe, unigram, wordpiece
from tokcli.engine.spec import (
    ByteLevel,
    Model,
    PieceUnigram,
    RankBpe,
    Spec,
    Unigram,
    WordLevel,
    WordPiece,
)
from tokcli.engine.util.byte_level import to_byte_level


class WordEncoder:
    """A pre-token is a token, or it is unknown."""

    def __init__(self, model: WordLevel) -> None:
        self.unknown = [] if model.unk is None else [model.unk]
        self.ids = {token: id for id, token in enumerate(model.tokens)}

    def encode(self, pretoken: str) -> list[int]:
        return [self.ids[pretoken]] if pretoken in self.ids else self.unknown.copy()


def encoder(model: Model) -> bpe.Encoder | wordpiece.Encoder | unigram.Encoder | WordEncoder:
    if isinstance(model, WordPiece):
        return wordpiece.Encoder(model)
    if isinstance(model, Unigram | PieceUnigram):
        return unigram.Encoder(model)
    return WordEncoder(model) if isinstance(model, WordLevel) else bpe.Encoder(model)


def split(text: str, pattern: str) -> list[str]:
    """Splits at both ends of each match, so that no text is lost."""
    edges = [0, *(at for match in regex.finditer(pattern, text) for at in match.span()), len(text)]
    return [text[start:end] for start, end in pairwise(edges) if start < end]


def spelling(spec: Spec, pretoken: bytes) -> str:
    """A pre-token from the engine's pipeline, as the model spells it."""
    byte_level = bool(spec.pre_tokenizers) and isinstance(spec.pre_tokenizers[-1], ByteLevel)
    if byte_level or isinstance(spec.model, RankBpe):
        return to_byte_level(pretoken)
    return pretoken.decode(errors="surrogateescape")
