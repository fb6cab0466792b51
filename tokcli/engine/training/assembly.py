"""Puts a learned model into the pipeline that its corpus was split by."""

from __future__ import annotations

from collections.abc import Callable

from tokcli._native import Pretokens
from tokcli.engine import spec
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.training.config import TrainConfig

_BYTE_LEVEL = spec.ByteLevel(use_regex=False)


def assemble(model: spec.Model, config: TrainConfig) -> spec.Spec:
    splitting = config.splitting
    pre_tokenizers = splitting.pre_tokenizers
    if config.uses_bytes:
        pre_tokenizers = (
            (spec.ByteLevel(),) if splitting.split == "gpt2" else (*pre_tokenizers, _BYTE_LEVEL)
        )
    return spec.Spec(
        added=splitting.added,
        normalizers=splitting.normalizers,
        pre_tokenizers=pre_tokenizers,
        model=model,
        post=config.specials.post,
        decoders=_decoders(config),
        roles=config.specials.roles,
    )


def _decoders(config: TrainConfig) -> tuple[spec.Decoder, ...]:
    if config.algo == "wordpiece":
        return (spec.WordPieceDecoder(),)
    if config.end_of_word:
        return (spec.EndOfWordDecoder(config.end_of_word),)
    if config.algo == "word" and config.splitting.drops_whitespace:
        return ()
    joining: tuple[spec.Decoder, ...] = (spec.Fuse(),)
    if config.uses_bytes:
        joining = (spec.ByteLevelDecoder(),)
    elif config.uses_byte_fallback:
        joining = (spec.ByteFallback(), spec.Fuse())
    if config.splitting.split != "sentencepiece":
        return joining
    spaces = spec.Replace(spec.Pattern(spec.SPACE_MARK, "literal"), " ")
    steps = (*joining, spaces) if config.uses_bytes else (spaces, *joining)
    return (*steps, spec.StripDecoder(" ", start=1))


def pretoken_encoder(model: spec.Model, config: TrainConfig) -> Callable[[Pretokens], Pretokens]:
    """Turns counted pieces into their IDs, without splitting or normalizing them again."""
    bare = spec.Spec(model=model, pre_tokenizers=(_BYTE_LEVEL,) * config.uses_bytes)
    engine = Tokenizer.from_spec(bare).engine

    def encode(data: bytes, documents: bytes) -> tuple[bytes, bytes]:
        encoded = engine.encode_block(data, documents)
        return encoded.ids, encoded.ends

    return lambda pretokens: pretokens.encoded(encode)
