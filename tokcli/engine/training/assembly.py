"""Puts a learned model into the pipeline that its corpus was split by."""

from __future__ import annotations

from collections.abc import Callable

from tokcli._native import Pretokens
from tokcli.engine import spec
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.training.config import Recipe

_BYTE_LEVEL = spec.ByteLevel(use_regex=False)


def assemble(model: spec.Model, recipe: Recipe) -> spec.Spec:
    splitting = recipe.splitting
    splitters = splitting.splitters
    if recipe.uses_bytes:
        splitters = (spec.ByteLevel(),) if splitting.split == "gpt2" else (*splitters, _BYTE_LEVEL)
    return spec.Spec(
        added=splitting.added,
        normalizers=splitting.normalizers,
        splitters=splitters,
        model=model,
        post=recipe.specials.post,
        decoders=_decoders(recipe),
        roles=recipe.specials.roles,
    )


def _decoders(recipe: Recipe) -> tuple[spec.Decoder, ...]:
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


def piece_encoder(model: spec.Model, recipe: Recipe) -> Callable[[Pretokens], Pretokens]:
    """Turns counted pieces into their IDs, without splitting or normalizing them again."""
    bare = spec.Spec(model=model, splitters=(_BYTE_LEVEL,) * recipe.uses_bytes)
    engine = Tokenizer.from_spec(bare).engine

    def encode(data: bytes, documents: bytes) -> tuple[bytes, bytes]:
        encoded = engine.encode_block(data, documents)
        return encoded.ids, encoded.ends

    return lambda pieces: pieces.encoded(encode)
