"""Puts a learned model into the pipeline that its corpus was split by."""

from __future__ import annotations

from collections.abc import Callable

from tokcli._native import Pretokens
from tokcli.engine import spec
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.training.config import TrainConfig

_BYTE_LEVEL = spec.ByteLevel(use_regex=False)


def assemble(model: spec.Model, recipe: TrainConfig) -> spec.Spec:
    splitting = recipe.splitting
    pre_tokenizers = splitting.pre_tokenizers
    if recipe.uses_bytes:
        pre_tokenizers = (
            (spec.ByteLevel(),) if splitting.split == "gpt2" else (*pre_tokenizers, _BYTE_LEVEL)
        )
    return spec.Spec(
        added=splitting.added,
        normalizers=splitting.normalizers,
        pre_tokenizers=pre_tokenizers,
        model=model,
        post=recipe.specials.post,
        decoders=_decoders(recipe),
        roles=recipe.specials.roles,
    )


def _decoders(recipe: TrainConfig) -> tuple[spec.Decoder, ...]:
    if recipe.algo == "wordpiece":
        return (spec.WordPieceDecoder(),)
    if recipe.end_of_word:
        return (spec.EndOfWordDecoder(recipe.end_of_word),)
    if recipe.algo == "word" and recipe.splitting.drops_whitespace:
        return ()
    joining: tuple[spec.Decoder, ...] = (spec.Fuse(),)
    if recipe.uses_bytes:
        joining = (spec.ByteLevelDecoder(),)
    elif recipe.falls_back:
        joining = (spec.ByteFallback(), spec.Fuse())
    if recipe.splitting.split != "sentencepiece":
        return joining
    spaces = spec.Replace(spec.Pattern(spec.SPACE_MARK, "literal"), " ")
    steps = (*joining, spaces) if recipe.uses_bytes else (spaces, *joining)
    return (*steps, spec.StripDecoder(" ", start=1))


def piece_encoder(model: spec.Model, recipe: TrainConfig) -> Callable[[Pretokens], Pretokens]:
    """Turns counted pieces into their IDs, without splitting or normalizing them again."""
    bare = spec.Spec(model=model, pre_tokenizers=(_BYTE_LEVEL,) * recipe.uses_bytes)
    engine = Tokenizer.from_spec(bare).engine

    def encode(data: bytes, documents: bytes) -> tuple[bytes, bytes]:
        encoded = engine.encode_block(data, documents)
        return encoded.ids, encoded.ends

    return lambda pieces: pieces.encoded(encode)
