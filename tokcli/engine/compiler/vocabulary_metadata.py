"""What `Vocabulary` needs beside the model's own table of tokens, which the image already holds."""

from __future__ import annotations

import marshal
from collections.abc import Sequence
from itertools import compress
from operator import not_

from tokcli.engine import spec as steps
from tokcli.engine.spec import SPACE_MARK, Kind, Spec
from tokcli.engine.util.byte_level import to_byte_level


def pack_vocabulary_metadata(spec: Spec, model_tokens: Sequence[bytes | None], raw: bool) -> bytes:
    """The keywords of `Vocabulary`. `model_tokens` is that table, and `raw` is as for the model."""
    model = spec.model
    pieces = {}
    empty = () if all(model_tokens) else compress(range(len(model.tokens)), map(not_, model_tokens))
    for id in empty:
        if (token := model.tokens[id]) is not None:
            pieces[id] = token if isinstance(token, str) else to_byte_level(token)
    pipeline = (*spec.normalizers, *spec.pre_tokenizers)
    return marshal.dumps(
        {
            "model_size": len(model.tokens),
            "holds_bytes": raw or isinstance(model, steps.RankBpe),
            "pieces": pieces | {token.id: token.text for token in spec.added},
            "added": {token.id: token.special for token in spec.added},
            "has_byte_tokens": _has_byte_tokens(model),
            "is_byte_level": is_byte_level(spec),
            "space_mark": next(filter(None, map(_space_mark, pipeline)), " "),
        }
    )


def is_byte_level(spec: Spec) -> bool:
    kinds = (steps.RankBpe, steps.ByteLevel, steps.ByteLevelNormalizer)
    pipeline = (spec.model, *spec.normalizers, *spec.pre_tokenizers)
    return any(isinstance(step, kinds) for step in pipeline)


def _has_byte_tokens(model: steps.Model) -> bool:
    return getattr(model, "byte_fallback", False) or Kind.BYTE in getattr(model, "kinds", ())


def _space_mark(step: object) -> str | None:
    match step:
        case steps.Metaspace(replacement):
            return replacement
        case steps.SentencePieceNormalizer(escape_whitespaces=True):
            return SPACE_MARK
        case steps.Replace(steps.Pattern(" "), content) if content == SPACE_MARK:
            return SPACE_MARK
    return None
