"""Settings that make no sense, which are refused before anything is read."""

from __future__ import annotations

from collections.abc import Iterator
from typing import get_args

from tokcli.engine.documents.mix import weight_errors
from tokcli.engine.errors import Message, Option, TokcliError, counted
from tokcli.engine.formats.limits import MAX_TOKENS
from tokcli.engine.spec.byte_fallback import BYTE_TOKENS
from tokcli.engine.spec.word_end import MARKER
from tokcli.engine.training.config import (
    MAX_SHORTEST_TOKEN_LENGTH,
    MAX_UNIGRAM_TOKEN_LENGTH,
    Algorithm,
    AlphabetName,
    Form,
    Score,
    Side,
    TrainConfig,
)
from tokcli.engine.training.memory import megabytes, min_memory
from tokcli.engine.training.splitting import SplitName
from tokcli.engine.util.byte_level import BYTE_OF

_MAX_REQUIRED_LENGTH = 512  # finding the merges for one takes the square of its length
_MERGING = ("bpe", "wordpiece")
_CHOICES = {
    "algo": get_args(Algorithm),
    "score": get_args(Score),
    "split": get_args(SplitName),
    "alphabet": get_args(AlphabetName),
    "normalize": get_args(Form),
    "special_at": get_args(Side),
}
_RANGES = {
    "vocab": (1, MAX_TOKENS),
    "max_merges": (0, MAX_TOKENS),
    "min_count": (1, 1 << 50),
    "max_token_length": (1, MAX_TOKENS),
    "balance": (0, 1),
    "reserve": (0, 100_000),
}
# The algorithms that each setting means something to.
_APPLIES_TO = {
    "score": ("wordpiece",),
    "alphabet": (*_MERGING, "unigram", "char"),
    "byte_fallback": ("bpe", "unigram", "char"),
    "coverage": (*_MERGING, "unigram", "char"),
    "end_of_word": ("bpe",),
    "max_merges": _MERGING,
    "max_token_length": (*_MERGING, "unigram", "word", "shortest"),
    "fair": _MERGING,
    "superwords": ("bpe",),
    "phrases": ("bpe",),
    "textbook": ("bpe",),
    "trace": (*_MERGING, "unigram", "shortest"),
}
_NOT_BY_SHARES = Message("{} goes by compression, not by shares", Option("fair", True))
_EXCLUSIVE = {
    ("split", "pattern"): "each says how text is split",
    ("mix", "balance"): "each sets the sources' shares",
    ("mix", "fair"): _NOT_BY_SHARES,
    ("balance", "fair"): _NOT_BY_SHARES,
    ("superwords", "fair"): "superwords are learned from one corpus",
    ("superwords", "pattern"): "superwords have a pattern of their own",
    ("phrases", "superwords"): "phrases span words already",
    ("phrases", "fair"): "phrases are learned from one corpus",
    ("phrases", "pattern"): "phrases have a pattern of their own",
    ("end_of_word", "byte_fallback"): "the marker would be spelt in bytes too",
    ("sweep", "max_merges"): "each says when to stop",
}
# The one value that each setting may have beside `textbook`, or None if it may have none.
_TEXTBOOK = {
    "split": "whitespace",
    "alphabet": "chars",
    "end_of_word": MARKER,
    "coverage": 1,
    **dict.fromkeys(("digits", "require")),
    **dict.fromkeys(("pattern", "byte_fallback", "superwords", "mix", "balance", "fair", "memory")),
    **dict.fromkeys(("phrases", "isolate_newlines")),
}


def validate(config: TrainConfig) -> None:
    """Raises the first error. Each check may rely on those before it."""
    for check in (
        _bad_values,
        _bad_textbook,
        _bad_combinations,
        _bad_symbols,
        _bad_ends,
        _bad_sizes,
        _bad_digits,
        _bad_required,
    ):
        for error in check(config):
            raise TokcliError(error)


def too_small(size: int, minimum: int, parts: str) -> str:
    return f"A vocabulary of {size:,} is too small: the minimum is {minimum:,}, for {parts}."


def _is_given(config: TrainConfig, name: str) -> bool:
    value = getattr(config, name)
    return value is not None and value is not False and value not in ((), [], {})


def _bad_values(config: TrainConfig) -> Iterator[str]:
    for name, choices in _CHOICES.items():
        if (value := getattr(config, name)) not in (None, *choices):
            error = Message("{} is one of {}; not {}.", Option(name), ", ".join(choices), value)
            yield _with_advice(error, value) if name == "algo" else error
    for name, (low, high) in _RANGES.items():
        if (value := getattr(config, name)) is not None and not low <= value <= high:
            yield Message("{} is from {} to {}; not {}.", Option(name), low, f"{high:,}", value)
    if config.digits not in (None, 1, 3):
        yield Message("{} is 1 or 3; not {}.", Option("digits"), repr(config.digits))
    if "" in config.require:
        yield Message("{} is empty. Give it a value, or drop it.", Option("require"))
    if config.coverage is not None and not 0 < config.coverage <= 1:
        yield Message(
            "{} is a share above 0 and up to 1, such as 0.9995; not {}.",
            Option("coverage"),
            config.coverage,
        )
    if not all(1 <= size <= MAX_TOKENS for size in config.sweep):
        yield Message(
            "{} takes sizes from 1 to {}, as in {}.",
            Option("sweep"),
            f"{MAX_TOKENS:,}",
            Option("sweep", "4000,8000,16000"),
        )
    yield from weight_errors(config.mix)
    for name in ("pattern", "end_of_word"):
        if getattr(config, name) == "":
            yield Message("{} is empty. Give it a value, or drop it.", Option(name))
    for text in (*config.special, *config.require, config.pattern or "", config.end_of_word or ""):
        if text.encode(errors="replace").decode() != text:
            yield f"{text!r} is not UTF-8, so a tokenizer file cannot hold it."


def _with_advice(error: Message, algo: object) -> Message:
    from tokcli.engine.training.algorithm_names import algorithm_advice  # only this error needs it

    advice = algorithm_advice(str(algo))
    return Message("{}\n{}", error, advice) if advice else error


def _bad_textbook(config: TrainConfig) -> Iterator[str]:
    if not config.textbook:
        return
    textbook = Option("textbook", True)
    for name, allowed in _TEXTBOOK.items():
        if _is_given(config, name) and getattr(config, name) != allowed:
            yield Message(
                "{} and {} do not go together. Give one.\nTextbook BPE counts every word between "
                "whitespace as it comes, and spells it in characters and {}.",
                textbook,
                Option(name),
                MARKER,
            )
    for token in config.specials.tokens:
        if MARKER in token:
            yield Message(
                "{} holds the marker of {}. Choose another.", Option("special", token), textbook
            )


def _bad_combinations(config: TrainConfig) -> Iterator[str]:
    for name, algorithms in _APPLIES_TO.items():
        if not _is_given(config, name) or config.algo in algorithms:
            continue
        if config.like:
            yield _not_for_like(name, config.like.name)
        else:
            yield Message(
                "{} means nothing to {}. Drop it, or use {}.",
                Option(name),
                Option("algo", config.algo),
                Message.joined(" or ", [Option("algo", algorithms[0]), *algorithms[1:]]),
            )
    for (one, other), reason in _EXCLUSIVE.items():
        if _is_given(config, one) and _is_given(config, other):
            yield Message(
                "{} and {} do not go together: {}. Give one.", Option(one), Option(other), reason
            )
    if config.fair and not config.eval:
        yield Message(
            "{} needs {}: the same text in each source's language, to evaluate on.",
            Option("fair", True),
            Option("eval"),
        )
    if config.has_two_stages and not (config.uses_bytes and config.splitting.split == "o200k"):
        yield Message(
            "{} builds on {} and {}. Drop what changes those.",
            Option("phrases" if config.phrases else "superwords", True),
            Option("split", "o200k"),
            Option("alphabet", "bytes"),
        )
    if config.algo == "shortest" and config.splitting.split != "o200k":
        yield Message(
            "{} cuts whole lines, and has a pattern of its own. Drop {}.",
            Option("algo", "shortest"),
            Option(next(name for name in ("like", "split", "pattern") if _is_given(config, name))),
        )
    if config.isolate_newlines and (config.algo == "char" or config.splitting.drops_whitespace):
        why: str = Message("{} drops line breaks", Option("split", config.splitting.split))
        if config.algo == "char":
            why = Message("{} joins no characters", Option("algo", "char"))
        yield Message("{} means nothing here: {}. Drop it.", Option("isolate_newlines", True), why)
    marks_words = (config.algo == "wordpiece" or config.end_of_word) and not config.like
    if marks_words and not config.splitting.drops_whitespace:
        yield Message(
            "{} stands in for spaces, so it needs {} or {}.",
            Option("end_of_word") if config.end_of_word else "WordPiece's ##",
            Option("split", "whitespace"),
            Option("split", "bert"),
        )


def _not_for_like(name: str, like: str) -> Message:
    return Message(
        "{} means nothing to the model of {}. Drop it.", Option(name), Option("like", like)
    )


def _bad_symbols(config: TrainConfig) -> Iterator[str]:
    if config.uses_bytes:
        algo, alphabet = Option("algo", config.algo), Option("alphabet", "bytes")
        if config.algo in ("wordpiece", "unigram"):
            hint = ", and spells the rest in bytes anyway" if config.algo == "unigram" else ""
            yield Message("{} is built on characters{}. Drop {}.", algo, hint, alphabet)
        for name in ("byte_fallback", "coverage", "end_of_word"):
            if _is_given(config, name) and config.like:
                yield _not_for_like(name, config.like.name)
            elif _is_given(config, name):
                yield Message(
                    "{} is for an alphabet of characters. Drop {}.", Option(name), alphabet
                )
        if config.algo == "char" and config.min_count > 1:
            yield Message(
                "{} always keeps all 256 bytes. Drop it, or {}.", alphabet, Option("min_count")
            )
    if config.algo == "shortest" and config.token_length_limit > MAX_SHORTEST_TOKEN_LENGTH:
        yield Message(
            "{} is at most {} bytes for {}.",
            Option("max_token_length"),
            MAX_SHORTEST_TOKEN_LENGTH,
            Option("algo", "shortest"),
        )
    if config.algo == "unigram" and config.token_length_limit > MAX_UNIGRAM_TOKEN_LENGTH:
        yield Message(
            "{} is at most {} characters for Unigram.",
            Option("max_token_length"),
            MAX_UNIGRAM_TOKEN_LENGTH,
        )
    for token in config.specials.tokens:
        if not _is_in_alphabet(token, config):
            continue
        if config.like and token in config.like.kept.values():
            yield Message(
                "{} cannot be copied: its token {} is spelt like one of the alphabet.",
                Option("like", config.like.name),
                repr(token),
            )
        else:
            yield Message(
                "{} is spelt like a token of the alphabet. Choose another.",
                Option("special", token),
            )


def _is_in_alphabet(token: str, config: TrainConfig) -> bool:
    """Whether it is spelt as a byte is, or as a character with `##` or an end-of-word marker."""
    if config.uses_bytes or (config.spells_bytes and len(token) == 1):
        return token in BYTE_OF
    if config.uses_byte_fallback and token in BYTE_TOKENS:
        return True
    if config.algo == "shortest":
        return len(token) == 1 and token.isascii()
    if config.continuing_prefix and token.startswith(config.continuing_prefix):
        return True
    return token[1:] == config.end_of_word


def _bad_ends(config: TrainConfig) -> Iterator[str]:
    ends = {"bos": (config.post.prefix, "<s>"), "eos": (config.post.suffix, "</s>")}
    for role, (ids, example) in ends.items():
        if getattr(config, f"add_{role}") and not ids:
            yield Message(
                "{} has no {} token to add. Name one, as in {}.",
                Option(f"add_{role}", True),
                role.upper(),
                Option("special", metavar=f"'{role}={example}'"),
            )


def _bad_digits(config: TrainConfig) -> Iterator[str]:
    if config.digits != 3:
        return
    parts = config.splitting.pipeline(to_count=False).pre_tokenize(b"123", False)
    cause = None
    if not any(b"123" in part for part, *_ in parts):
        cause = Option("like", config.like.name) if config.like else Option("pattern")
    elif config.algo == "char":
        cause = Option("algo", "char")
    elif config.token_length_limit < 3:
        cause = Option("max_token_length", config.max_token_length)
    if cause:
        yield Message(
            "{} makes a token of 123, which {} keeps apart. Give one.", Option("digits", 3), cause
        )


def _bad_required(config: TrainConfig) -> Iterator[str]:
    for piece, text in config.required_pieces.items():
        if len(piece) > 1 and config.algo == "char":
            yield Message(
                "{} is required, and {} has only single characters.",
                repr(text[:60]),
                Option("algo", "char"),
            )
        if len(piece) > config.token_length_limit:
            yield Message(
                "{} is required, and is longer than the {} that {} allows.",
                repr(text[:60]),
                f"{config.token_length_limit:,}",
                Option("max_token_length"),
            )
        if len(piece) > _MAX_REQUIRED_LENGTH:
            yield Message(
                "{} is required, and a required token may have at most {} {}.",
                repr(text[:60]),
                _MAX_REQUIRED_LENGTH,
                "bytes" if config.spells_bytes else "characters",
            )
    symbols = BYTE_OF if config.uses_bytes else ()
    minimum = len({*config.specials.all, *symbols, *config.required_pieces})
    minimum += 256 if config.uses_byte_fallback else 0
    if config.required_pieces and (smallest := min([config.vocab, *config.sweep])) < minimum:
        yield Message(
            "A vocabulary of {} is too small for the required tokens: it takes at least {}. "
            "Raise {}.",
            f"{smallest:,}",
            f"{minimum:,}",
            Option("vocab"),
        )


def _bad_sizes(config: TrainConfig) -> Iterator[str]:
    smallest, specials = min([config.vocab, *config.sweep]), len(config.specials.all)
    # An alphabet of characters has a higher minimum, which only the corpus can tell.
    if config.uses_bytes and smallest < 256 + specials:
        problem = too_small(
            smallest, 256 + specials, f"256 bytes and {counted(specials, 'special token')}"
        )
        if config.like or config.has_two_stages or specials >= smallest:
            yield f"{problem} Raise it."
        else:
            yield Message("{} Raise it, or use {}.", problem, Option("alphabet", "chars"))
    if config.memory is not None and config.memory < (minimum := min_memory(config)):
        yield Message(
            "{} is too low for this vocabulary. Give at least {}.",
            Option("memory"),
            megabytes(minimum),
        )
