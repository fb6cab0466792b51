"""Whole words and single characters: the two extremes that subwords lie between."""

from __future__ import annotations

from contextlib import suppress

from tokcli.engine import spec
from tokcli.engine.spec.bytelevel import BYTE_OF
from tokcli.engine.training.config import TrainConfig
from tokcli.engine.training.corpus import Corpus
from tokcli.engine.training.trainers.alphabet import (
    covered_characters,
    fixed_tokens,
    required_characters,
    room,
)


def learn_words(corpus: Corpus, recipe: TrainConfig, size: int) -> spec.WordLevel:
    """The commonest pieces. Any other is the unknown token."""
    wanted, fixed, least = room(recipe, size, 0), fixed_tokens(recipe), corpus.least(recipe)
    asked = wanted + 1
    while True:
        words = []
        common = [entry for entry in corpus.pieces.most_common(asked) if entry[1] >= least]
        for piece, _ in common:
            with suppress(UnicodeDecodeError):  # --raw lets such pieces through
                if len(word := piece.decode()) <= recipe.longest_token and word not in fixed:
                    words.append(word)
        if len(words) >= wanted or len(common) < asked:
            return spec.WordLevel((*fixed, *words[:wanted]), recipe.specials.roles["unk"])
        asked *= 2


def learn_characters(corpus: Corpus, recipe: TrainConfig, size: int) -> spec.MergeBpe:
    """The alphabet alone, which is BPE without merges."""
    fixed = fixed_tokens(recipe)
    if recipe.uses_bytes:
        return spec.MergeBpe((*fixed, *BYTE_OF), ())
    characters = sorted(
        character
        for character, (count, _) in covered_characters(corpus.pieces, recipe).items()
        if count >= corpus.least(recipe) or character in required_characters(recipe)
    )
    room(recipe, size, len(characters))
    unk = recipe.specials.roles["unk"]
    return spec.MergeBpe((*fixed, *characters), (), unk=unk, byte_fallback=recipe.falls_back)
