"""What each decoder does to one token.

Bytes that are not UTF-8 travel through here as Python's surrogate escapes.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any, assert_never

from tokcli import _native
from tokcli.engine import spec as steps
from tokcli.engine.compiler.pipeline import build_pipeline, matched_texts
from tokcli.engine.spec import Spec
from tokcli.engine.util.buffers import as_bytes
from tokcli.engine.util.byte_level import from_byte_level, to_byte_level

BYTE_TOKEN = re.compile(r"<0x([0-9A-Fa-f]{2})>")
# No text gives the tokens of these bytes. So DeepSeek's added token "ü" is the letter, not 0xFC.
_NEVER_IN_UTF8 = bytes([0xC0, 0xC1, *range(0xF5, 0x100)])
_CLEANUPS = [(f" {mark}", mark) for mark in ".?!,"] + [
    (" ' ", "'"),
    (" n't", "n't"),
    (" 'm", "'m"),
    (" do not", " don't"),
    *[(f" '{ending}", f"'{ending}") for ending in ("s", "ve", "re")],
]
# With no decoder, tokens are joined by spaces. WordPiece does that if no token has its prefix.
JOIN_WITH_SPACES = steps.WordPieceDecoder(prefix="\ud800", cleanup=False)

# The decoders that rewrite each token on its own.
TokenStep = (
    steps.MetaspaceDecoder
    | steps.WordPieceDecoder
    | steps.EndOfWordDecoder
    | steps.StripDecoder
    | steps.Replace
)


def apply_step(step: TokenStep, token: str, is_first: bool, is_last: bool) -> str:
    match step:
        case steps.MetaspaceDecoder(mark, prepend):
            return token.replace(mark, "" if is_first and prepend != "never" else " ")
        case steps.WordPieceDecoder(prefix, cleanup):
            if not is_first:
                token = token[len(prefix) :] if token.startswith(prefix) else " " + token
            return clean_up(token) if cleanup else token
        case steps.EndOfWordDecoder(suffix):
            return token.replace(suffix, "" if is_last else " ")
        case steps.StripDecoder(character, start, stop):
            head = min(start, len(token) - len(token.lstrip(character)))
            return token[head : max(len(token) - stop, len(token.rstrip(character)))]
        case steps.Replace(pattern, content):
            if pattern.dialect == "literal":
                return token.replace(pattern.text, content)
            return _replacer(step).normalize(as_bytes(token)).decode(errors="surrogateescape")
        case _:
            assert_never(step)


@lru_cache(maxsize=16)
def _replacer(step: steps.Replace) -> _native.Pipeline:
    return build_pipeline(normalizers=[step])


def clean_up(token: str) -> str:
    if token.lstrip(" ").isalnum():
        return token
    for spaced, joined in _CLEANUPS:
        token = token.replace(spaced, joined)
    return token


def byte_level_bytes(token: str) -> bytes:
    """What the ByteLevel decoder makes of a token. One outside its alphabet stays as it is."""
    return from_byte_level(token) or as_bytes(token)


def decoder_inputs(spec: Spec) -> list[str | None]:
    """What the decoders are given for each ID."""
    model = spec.model
    if isinstance(model, steps.RankBpe):
        tokens = [None if token is None else to_byte_level(token) for token in model.tokens]
    else:
        tokens = list(model.tokens)
    texts = matched_texts(spec.added, spec.normalizers)
    is_byte_level = steps.ByteLevelDecoder() in spec.decoders or isinstance(model, steps.RankBpe)
    if is_byte_level and steps.ByteLevelNormalizer() not in spec.normalizers:
        # An added token such as "počet" is plain text, which the ByteLevel decoder would garble. So
        # it is mapped to that alphabet first, unless the model gives the same token.
        ambiguous = {
            id: text for id, text in texts.items() if byte_level_bytes(text) != text.encode()
        }
        given = _model_outputs(model) if ambiguous else set()
        texts |= {
            id: to_byte_level(text.encode()) for id, text in ambiguous.items() if text not in given
        }
    return with_overrides(tokens, texts)


def _model_outputs(model: steps.Model) -> set[Any]:
    if not isinstance(model, steps.MergeBpe):
        return set(model.tokens)
    joined = {f"{model.tokens[left]}{model.tokens[right]}" for left, right in model.merges}
    singles = {token for token in model.tokens if token and len(token) == 1}
    return joined | singles.difference(to_byte_level(_NEVER_IN_UTF8))


def with_overrides(tokens: list[Any], overrides: dict[int, Any]) -> list[Any]:
    """Sets some IDs of `tokens` in place. It grows as needed, with None in the gaps."""
    tokens += [None] * (max(overrides, default=0) + 1 - len(tokens))
    for id, token in overrides.items():
        tokens[id] = token
    return tokens
