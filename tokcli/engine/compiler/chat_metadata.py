"""What a chat template needs of a tokenizer. The image keeps it, so `chat` parses no vocabulary."""

from __future__ import annotations

import marshal
from dataclasses import dataclass
from typing import Literal

from tokcli import _native
from tokcli.engine import spec as steps
from tokcli.engine.compiler.vocabulary_metadata import is_byte_level
from tokcli.engine.spec import AddedToken, Kind, Spec
from tokcli.engine.util.byte_level import to_byte_level


@dataclass(frozen=True)
class ChatMetadata:
    templates: dict[str, str]
    added: list[AddedToken]  # with SentencePiece's user-defined pieces
    role_texts: dict[str, str]  # such as {"eos": "</s>"}
    is_byte_level: bool
    # The step that puts `▁` at the start of a document, but not after each added token.
    leading_space: Literal["sentencepiece", "metaspace"] | None

    @classmethod
    def of(cls, engine: _native.Engine) -> ChatMetadata:
        templates, added, *rest = marshal.loads(marshal.loads(engine.metadata)["chat"])
        return cls(templates, [AddedToken(**token) for token in added], *rest)


def pack_chat_metadata(spec: Spec) -> bytes:
    tokens, texts = spec.model.tokens, {token.id: token.text for token in spec.added}

    def text(id: int) -> str:
        token = texts.get(id) or (id < len(tokens) and tokens[id]) or ""
        return token if isinstance(token, str) else to_byte_level(token)

    kinds = enumerate(getattr(spec.model, "kinds", ()))
    pieces = [AddedToken(id, text(id), False) for id, kind in kinds if kind is Kind.USER_DEFINED]
    pipeline = (*spec.normalizers, *spec.pre_tokenizers)
    return marshal.dumps(
        (
            dict(spec.chat_templates),
            [vars(token) for token in (*pieces, *spec.added)],
            {role: text(id) for role, id in spec.roles.items()},
            is_byte_level(spec),
            next(filter(None, map(_leading_space, pipeline)), None),
        )
    )


def _leading_space(step: object) -> str | None:
    if isinstance(step, steps.SentencePieceNormalizer):
        return "sentencepiece"
    return "metaspace" if isinstance(step, steps.Metaspace) and step.prepend == "first" else None
