"""SentencePiece's scored pieces, which `.model` and GGUF files both hold."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence

from tokcli.engine.formats.json_fields import short_repr
from tokcli.engine.formats.limits import Malformed, check_size
from tokcli.engine.spec import Kind, PieceUnigram, ScoreBpe
from tokcli.engine.spec.byte_fallback import BYTE_TOKENS

_KINDS = {int(kind): kind for kind in Kind}


def piece_kinds(numbers: Sequence[int]) -> list[Kind]:
    try:
        return [_KINDS[number] for number in numbers]
    except (KeyError, TypeError) as error:
        raise Malformed(f"a token has the unknown type {short_repr(error.args[0])}.") from None


def piece_model(
    family: type[ScoreBpe | PieceUnigram],
    tokens: Sequence[str],
    scores: Sequence[float],
    kinds: Sequence[Kind],
) -> ScoreBpe | PieceUnigram:
    check_size(len(tokens))
    if len(scores) != len(tokens) or not all(
        isinstance(score, int | float) and math.isfinite(score) for score in scores
    ):
        raise Malformed("each piece must have a finite score.")
    if "" in tokens:
        raise Malformed(f"piece {tokens.index('')} is empty.")
    if len(set(tokens)) < len(tokens):
        raise Malformed(
            f"the piece {short_repr(Counter(tokens).most_common(1)[0][0])} is repeated."
        )
    if kinds.count(Kind.UNKNOWN) != 1:
        raise Malformed(f"it must have one unknown piece, not {kinds.count(Kind.UNKNOWN)}.")
    byte_pieces = {token for token, kind in zip(tokens, kinds, strict=True) if kind is Kind.BYTE}
    if byte_pieces and byte_pieces != set(BYTE_TOKENS):
        raise Malformed("its byte pieces must be the 256 from <0x00> to <0xFF>.")
    return family(tuple(tokens), tuple(map(float, scores)), tuple(kinds))
