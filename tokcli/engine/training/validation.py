"""Settings that make no sense, which are refused before anything is read."""

from __future__ import annotations

from collections.abc import Iterator
from math import inf
from typing import TYPE_CHECKING, get_args

from tokcli.engine.errors import TokcliError
from tokcli.engine.formats.limits import MAX_TOKENS
from tokcli.engine.spec.byte_fallback import BYTE_TOKENS
from tokcli.engine.training.memory import megabytes, min_memory
from tokcli.engine.training.splitting import SplitName
from tokcli.engine.util.byte_level import BYTE_OF

if TYPE_CHECKING:
    from tokcli.engine.training.config import TrainConfig

MAX_UNIGRAM_TOKEN_LENGTH = 64  # a window of the native lattice
_MERGING = ("bpe", "wordpiece")
_CHOICES = {
    "algo": (*_MERGING, "unigram", "word", "char"),
    "score": ("gain", "ratio", "frequency"),
    "split": get_args(SplitName),
    "alphabet": ("bytes", "chars"),
    "normalize": ("nfc", "nfkc"),
}
_RANGES = {
    "vocab": (1, MAX_TOKENS),
    "max_merges": (0, MAX_TOKENS),
    "min_count": (1, 1 << 50),
    "max_token_length": (1, MAX_TOKENS),
    "balance": (0, 1),
}
# The algorithms that each setting means something to.
_APPLIES_TO = {
    "score": ("wordpiece",),
    "alphabet": (*_MERGING, "unigram", "char"),
    "byte_fallback": ("bpe", "unigram", "char"),
    "coverage": (*_MERGING, "unigram", "char"),
    "end_of_word": ("bpe",),
    "max_merges": _MERGING,
    "max_token_length": (*_MERGING, "unigram", "word"),
    "fair": _MERGING,
    "superwords": ("bpe",),
    "trace": (*_MERGING, "unigram"),
}
_EXCLUSIVE = {
    ("split", "pattern"): "each says how text is split",
    ("mix", "balance"): "each sets the sources' shares",
    ("mix", "fair"): "--fair goes by compression, not by shares",
    ("balance", "fair"): "--fair goes by compression, not by shares",
    ("superwords", "fair"): "superwords are learned from one corpus",
    ("superwords", "pattern"): "superwords have a pattern of their own",
    ("end_of_word", "byte_fallback"): "the marker would be spelt in bytes too",
    ("sweep", "max_merges"): "each says when to stop",
}


def validate(config: TrainConfig) -> None:
    for check in (_bad_values, _bad_companions, _bad_symbols, _bad_sizes):
        for error in check(config):
            raise TokcliError(error)


def too_small(size: int, least: int, parts: str) -> str:
    return f"A vocabulary of {size:,} is too small: the minimum is {least}, for {parts}."


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _given(config: TrainConfig, name: str) -> bool:
    value = getattr(config, name)
    return value is not None and value is not False and value not in ((), [], {})


def _bad_values(config: TrainConfig) -> Iterator[str]:
    for name, choices in _CHOICES.items():
        if (value := getattr(config, name)) not in (None, *choices):
            yield f"{_flag(name)} is one of {', '.join(choices)}; not {value}."
    for name, (least, most) in _RANGES.items():
        if (value := getattr(config, name)) is not None and not least <= value <= most:
            yield f"{_flag(name)} is from {least:,} to {most:,}; not {value}."
    if config.coverage is not None and not 0 < config.coverage <= 1:
        yield f"--coverage is a share above 0 and up to 1, such as 0.9995; not {config.coverage}."
    if not all(1 <= size <= MAX_TOKENS for size in config.sweep):
        yield f"--sweep takes sizes from 1 to {MAX_TOKENS:,}, as in --sweep 4000,8000,16000."
    for path, weight in config.mix.items():
        if not 0 < weight < inf:
            yield f"--mix {path}={weight}: a weight is a number above 0."
    for name in ("special", "eval"):
        if isinstance(getattr(config, name), str):
            yield f"{name} takes a list, not one string."
    for name in ("pattern", "end_of_word"):
        if getattr(config, name) == "":
            yield f"{_flag(name)} is empty. Give it a value, or drop it."
    for text in (*config.special, config.pattern or "", config.end_of_word or ""):
        if text.encode(errors="replace").decode() != text:
            yield f"{text!r} is not UTF-8, so a tokenizer file cannot hold it."


def _bad_companions(config: TrainConfig) -> Iterator[str]:
    for name, algorithms in _APPLIES_TO.items():
        if _given(config, name) and config.algo not in algorithms:
            yield (
                f"{_flag(name)} means nothing to --algo {config.algo}. "
                f"Drop it, or use --algo {' or '.join(algorithms)}."
            )
    for (one, other), reason in _EXCLUSIVE.items():
        if _given(config, one) and _given(config, other):
            yield f"{_flag(one)} and {_flag(other)} do not go together: {reason}. Give one."
    if config.fair and not config.eval:
        yield "--fair needs --eval: the same text in each source's language, to judge by."
    if config.superwords and not (config.uses_bytes and config.splitting.split == "o200k"):
        yield "--superwords builds on --split o200k and --alphabet bytes. Drop what changes those."
    if (config.algo == "wordpiece" or config.end_of_word) and not config.splitting.drops_whitespace:
        marker = "--end-of-word" if config.end_of_word else "WordPiece's ##"
        yield f"{marker} stands in for spaces, so it needs --split whitespace or --split bert."


def _bad_symbols(config: TrainConfig) -> Iterator[str]:
    if config.uses_bytes:
        if config.algo in ("wordpiece", "unigram"):
            hint = ", and spells the rest in bytes anyway" * (config.algo == "unigram")
            yield f"--algo {config.algo} is built on characters{hint}. Drop --alphabet bytes."
        for name in ("byte_fallback", "coverage", "end_of_word"):
            if _given(config, name):
                yield f"{_flag(name)} is for an alphabet of characters. Drop --alphabet bytes."
        if config.algo == "char" and config.min_count > 1:
            yield "--alphabet bytes always keeps all 256 bytes. Drop it, or --min-count."
    if config.algo == "unigram" and config.token_length_limit > MAX_UNIGRAM_TOKEN_LENGTH:
        yield f"--max-token-length is at most {MAX_UNIGRAM_TOKEN_LENGTH} characters for Unigram."
    for token in config.specials.tokens:
        is_byte = token in (
            BYTE_OF if config.uses_bytes else BYTE_TOKENS * config.uses_byte_fallback
        )
        is_marked = config.continuing_prefix and token.startswith(config.continuing_prefix)
        if is_byte or is_marked or token[1:] == config.end_of_word:
            yield f"--special {token} is spelt like a token of the alphabet. Choose another."


def _bad_sizes(config: TrainConfig) -> Iterator[str]:
    smallest, specials = min([config.vocab, *config.sweep]), len(config.specials.tokens)
    # An alphabet of characters has a higher minimum, which only the corpus can tell.
    if config.uses_bytes and smallest < 256 + specials:
        parts = f"256 bytes and {specials} special token{'s' * (specials != 1)}"
        yield too_small(smallest, 256 + specials, parts) + " Raise it, or use --alphabet chars."
    if config.memory is not None and config.memory < (least := min_memory(config)):
        yield f"--memory is too low for this vocabulary. Give at least {megabytes(least)}."
