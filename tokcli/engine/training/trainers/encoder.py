"""Encodes counted pre-tokens with a model that has just been learned."""

from __future__ import annotations

from collections.abc import Callable

from tokcli._native import Pretokens
from tokcli.engine import spec
from tokcli.engine.compiler.image import compile_encoder
from tokcli.engine.runtime.encoding import encode_documents
from tokcli.engine.spec import word_end
from tokcli.engine.training.config import TrainConfig

BYTE_LEVEL = spec.ByteLevel(use_regex=False)  # maps bytes to characters, and splits nothing


def pretoken_encoder(model: spec.Model, config: TrainConfig) -> Callable[[Pretokens], Pretokens]:
    """Turns counted pre-tokens into their IDs, without splitting or normalizing them again."""
    bare = spec.Spec(
        normalizers=(word_end.NORMALIZER,) if config.textbook else (),
        model=model,
        pre_tokenizers=(BYTE_LEVEL,) if config.uses_bytes else (),
    )
    engine = compile_encoder(bare)

    def encode(data: bytes, spans: bytes) -> tuple[bytes, bytes]:
        encoding = encode_documents(engine, data, spans)
        return encoding.to_bytes(), encoding.ends.tobytes()

    return lambda pretokens: pretokens.encoded(encode)
