"""What `Vocabulary` needs beside the model's own table of tokens, which the image already holds."""

from __future__ import annotations

import marshal
from collections.abc import Sequence

from tokcli.engine import spec as steps
from tokcli.engine.compiler.decoders import BYTE_TOKEN
from tokcli.engine.spec import SPACE_MARK, Kind, Spec
from tokcli.engine.util.byte_level import to_byte_level


def pack_vocabulary_metadata(spec: Spec, model_tokens: Sequence[bytes], raw: bool) -> bytes:
    """The keywords of `Vocabulary`. `model_tokens` is that table, and `raw` is as for the model."""
    model = spec.model
    pieces = {}
    if not all(model_tokens):
        for id, (token, matched) in enumerate(zip(model.tokens, model_tokens, strict=False)):
            if not matched and token is not None:
                pieces[id] = token if isinstance(token, str) else to_byte_level(token)
    pipeline = (*spec.normalizers, *spec.pre_tokenizers)
    return marshal.dumps(
        {
            "model_size": len(model.tokens),
            "holds_bytes": raw or isinstance(model, steps.RankBpe),
            "pieces": pieces | {token.id: token.text for token in spec.added},
            "added": {token.id: token.special for token in spec.added},
            "byte_tokens": _byte_tokens(model),
            "is_byte_level": is_byte_level(spec),
            "space_mark": next(filter(None, map(_space_mark, pipeline)), " "),
        }
    )


def is_byte_level(spec: Spec) -> bool:
    kinds = (steps.RankBpe, steps.ByteLevel, steps.ByteLevelNormalizer)
    pipeline = (spec.model, *spec.normalizers, *spec.pre_tokenizers)
    return any(isinstance(step, kinds) for step in pipeline)


def _byte_tokens(model: steps.Model) -> dict[int, bytes] | None:
    if not (getattr(model, "byte_fallback", False) or Kind.BYTE in getattr(model, "kinds", ())):
        return None
    return {
        id: bytes.fromhex(match[1])
        for id, token in enumerate(model.tokens)
        if isinstance(token, str) and len(token) == 6 and (match := BYTE_TOKEN.fullmatch(token))
    }


def _space_mark(step: object) -> str | None:
    match step:
        case steps.Metaspace(replacement):
            return replacement
        case steps.SentencePieceNormalizer(escape_whitespaces=True):
            return SPACE_MARK
        case steps.Replace(steps.Pattern(" "), content) if content == SPACE_MARK:
            return SPACE_MARK
    return None
