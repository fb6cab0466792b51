"""Whole words and single characters: the two extremes that subwords lie between."""

from __future__ import annotations

from contextlib import suppress

from tokcli.engine import spec
from tokcli.engine.training.config import TrainConfig
from tokcli.engine.training.mixing import Corpus
from tokcli.engine.training.trainers.alphabet import (
    covered_characters,
    fixed_tokens,
    free_slots,
    required_characters,
)
from tokcli.engine.util.byte_level import BYTE_OF


def learn_words(corpus: Corpus, config: TrainConfig, size: int) -> spec.WordLevel:
    """The commonest pre-tokens. Any other is the unknown token."""
    wanted, min_count = free_slots(config, size, 0), corpus.min_count(config)
    fixed, taken = fixed_tokens(config), set(config.specials.all)
    asked = wanted + 1
    while True:
        words = []
        common = [entry for entry in corpus.pretokens.most_common(asked) if entry[1] >= min_count]
        for pretoken, _ in common:
            with suppress(UnicodeDecodeError):  # raw input need not be UTF-8
                word = pretoken.decode()
                if len(word) <= config.token_length_limit and word not in taken:
                    words.append(word)
        if len(words) >= wanted or len(common) < asked:
            return spec.WordLevel((*fixed, *words[:wanted]), config.specials.roles["unk"])
        asked *= 2


def learn_characters(corpus: Corpus, config: TrainConfig, size: int) -> spec.MergeBpe:
    """The alphabet alone, which is BPE without merges."""
    fixed = fixed_tokens(config)
    if config.uses_bytes:
        return spec.MergeBpe((*fixed, *BYTE_OF), ())
    required = set(required_characters(config))
    characters = sorted(
        character
        for character, (count, _) in covered_characters(corpus.pretokens, config).items()
        if count >= corpus.min_count(config) or character in required
    )
    free_slots(config, size, len(characters))
    unk = config.specials.roles["unk"]
    return spec.MergeBpe(
        (*fixed, *characters), (), unk=unk, byte_fallback=config.uses_byte_fallback
    )
