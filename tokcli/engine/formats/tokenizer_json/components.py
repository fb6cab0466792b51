"""The normalizers, pre-tokenizers and decoders of tokenizer.json, read and written."""

from __future__ import annotations

import base64
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from tokcli.engine import spec as s
from tokcli.engine.errors import TokcliError
from tokcli.engine.formats.json_fields import Fields, short_repr
from tokcli.engine.formats.limits import MAX_STEPS, Malformed
from tokcli.engine.spec.patterns import PATTERNS, pattern_name

Step = TypeVar("Step")

_BEHAVIORS: dict[str, s.Behavior] = {
    "Isolated": "isolated",
    "Removed": "removed",
    "Contiguous": "contiguous",
    "MergedWithPrevious": "merged_with_previous",
    "MergedWithNext": "merged_with_next",
}
_BEHAVIOR_NAMES = {behavior: name for name, behavior in _BEHAVIORS.items()}
# Version 2.0 names each pattern's syntax. tiktoken runs on fancy-regex too.
_DIALECTS: dict[str, s.Dialect] = {"oniguruma": "tokenizers", "fancy_regex": "tiktoken"}


def _pattern(step: Fields) -> s.Pattern:
    pattern = step.child("pattern")
    if "String" in pattern:
        return s.Pattern(pattern.get("String", str), "literal")
    if not isinstance(pattern.values.get("Regex"), dict):
        return s.Pattern(pattern.get("Regex", str), "tokenizers")
    regex = pattern.child("Regex")
    return s.Pattern(regex.get("pattern", str), _DIALECTS[regex.choice("syntax", _DIALECTS)])


def _behavior(step: Fields) -> s.Behavior:
    return _BEHAVIORS[step.choice("behavior", _BEHAVIORS, "Isolated")]


def _prepend(step: Fields) -> s.PrependScheme:
    usual = "always" if step.get("add_prefix_space", bool, True) else "never"
    scheme: s.PrependScheme = step.choice("prepend_scheme", ("always", "first", "never"), usual)
    if usual == "never" != scheme:
        raise step.wrong("prepend_scheme", "never, as add_prefix_space is false")
    return scheme


def _replace(step: Fields) -> s.Replace:
    return s.Replace(_pattern(step), step.get("content", str))


def _bert_normalizer(step: Fields) -> s.BertNormalizer:
    lowercase = step.get("lowercase", bool)
    return s.BertNormalizer(
        step.get("clean_text", bool),
        step.get("handle_chinese_chars", bool),
        step.get("strip_accents", bool, lowercase),
        lowercase,
    )


def _precompiled(step: Fields) -> s.Precompiled:
    try:
        return s.Precompiled(base64.b64decode(step.get("precompiled_charsmap", str), validate=True))
    except ValueError:
        raise step.wrong("precompiled_charsmap", "base64") from None


NORMALIZERS: dict[str, Callable[[Fields], s.Normalizer]] = {
    "NFC": lambda _: s.UnicodeForm("nfc"),
    "NFD": lambda _: s.UnicodeForm("nfd"),
    "NFKC": lambda _: s.UnicodeForm("nfkc"),
    "NFKD": lambda _: s.UnicodeForm("nfkd"),
    "Lowercase": lambda _: s.Lowercase(),
    "Strip": lambda f: s.Strip(f.get("strip_left", bool), f.get("strip_right", bool)),
    "StripAccents": lambda _: s.StripAccents(),
    "Nmt": lambda _: s.Nmt(),
    "BertNormalizer": _bert_normalizer,
    "Replace": _replace,
    "Prepend": lambda f: s.Prepend(f.get("prepend", str)),
    "Precompiled": _precompiled,
    "ByteLevel": lambda _: s.ByteLevelNormalizer(),
}

PRE_TOKENIZERS: dict[str, Callable[[Fields], s.PreTokenizer]] = {
    "Split": lambda f: s.Split(_pattern(f), _behavior(f), f.get("invert", bool, False)),
    "ByteLevel": lambda f: s.ByteLevel(
        f.get("add_prefix_space", bool), f.get("use_regex", bool, True)
    ),
    "Metaspace": lambda f: s.Metaspace(
        f.character("replacement"), _prepend(f), f.get("split", bool, True)
    ),
    "BertPreTokenizer": lambda _: s.BertSplit(),
    "Whitespace": lambda _: s.Whitespace(),
    "WhitespaceSplit": lambda _: s.WhitespaceSplit(),
    "Punctuation": lambda f: s.Punctuation(_behavior(f)),
    "Digits": lambda f: s.Digits(f.get("individual_digits", bool, False)),
    "CharDelimiterSplit": lambda f: s.Delimiter(f.character("delimiter")),
    "FixedLength": lambda f: s.FixedLength(f.count("length", 5, minimum=1)),
    "UnicodeScripts": lambda _: s.UnicodeScripts(),
}

DECODERS: dict[str, Callable[[Fields], s.Decoder]] = {
    "ByteLevel": lambda _: s.ByteLevelDecoder(),
    "Metaspace": lambda f: s.MetaspaceDecoder(f.character("replacement"), _prepend(f)),
    "WordPiece": lambda f: s.WordPieceDecoder(f.get("prefix", str), f.get("cleanup", bool)),
    "BPEDecoder": lambda f: s.EndOfWordDecoder(f.get("suffix", str)),
    "CTC": lambda f: s.CtcDecoder(
        f.get("pad_token", str), f.get("word_delimiter_token", str), f.get("cleanup", bool)
    ),
    "ByteFallback": lambda _: s.ByteFallback(),
    "Fuse": lambda _: s.Fuse(),
    "Strip": lambda f: s.StripDecoder(f.character("content"), f.count("start"), f.count("stop")),
    "Replace": _replace,
}

# What a Sequence calls its list, for each stage.
_LISTS = {
    "normalizer": "normalizers",
    "pre_tokenizer": "pretokenizers",
    "post_processor": "processors",
    "decoder": "decoders",
}


def read_steps(
    file: Fields, stage: str, readers: Mapping[str, Callable[[Fields], Step]]
) -> tuple[Step, ...]:
    """The steps of one stage, with nested sequences flattened."""
    steps = []
    waiting = [file.child(stage)] if stage in file else []
    while waiting:
        step = waiting.pop()
        kind = step.get("type", str)
        if kind == "Sequence":
            waiting += reversed(step.children(_LISTS[stage]))
        elif kind in readers:
            steps.append(readers[kind](step))
            if len(steps) > MAX_STEPS:
                raise Malformed(f"{stage} has over {MAX_STEPS:,} steps, which is the limit.")
        else:
            raise Malformed(
                f"{step.where} has the unknown type {short_repr(kind)}. "
                f"tokcli knows {', '.join(readers)}."
            )
    return tuple(steps)


def write_steps(
    stage: str, steps: Sequence[s.Normalizer | s.PreTokenizer | s.Decoder]
) -> dict[str, Any] | None:
    written = [_write(step) for step in steps]
    if len(written) > 1:
        return {"type": "Sequence", _LISTS[stage]: written}
    return written[0] if written else None


def _write_pattern(pattern: s.Pattern) -> dict[str, str]:
    if pattern.dialect != "tiktoken":
        return {"String" if pattern.dialect == "literal" else "Regex": pattern.text}
    name = pattern_name(pattern)
    if name is None:
        raise TokcliError(
            "tokenizer.json cannot hold a pattern in tiktoken's dialect, "
            "which `tokenizers` may read differently."
        )
    return {"Regex": PATTERNS[name]}


def _byte_level(add_prefix_space: bool, use_regex: bool) -> dict[str, Any]:
    return _typed(
        "ByteLevel", add_prefix_space=add_prefix_space, trim_offsets=True, use_regex=use_regex
    )


def _typed(kind: str, **fields: object) -> dict[str, Any]:
    return {"type": kind, **fields}


_BARE = {
    s.Lowercase: "Lowercase",
    s.StripAccents: "StripAccents",
    s.Nmt: "Nmt",
    s.ByteLevelNormalizer: "ByteLevel",
    s.BertSplit: "BertPreTokenizer",
    s.Whitespace: "Whitespace",
    s.WhitespaceSplit: "WhitespaceSplit",
    s.UnicodeScripts: "UnicodeScripts",
    s.ByteFallback: "ByteFallback",
    s.Fuse: "Fuse",
}


def _write(step: s.Normalizer | s.PreTokenizer | s.Decoder) -> dict[str, Any]:
    match step:
        case s.UnicodeForm(form):
            return _typed(form.upper())
        case s.Strip(left, right):
            return _typed("Strip", strip_left=left, strip_right=right)
        case s.BertNormalizer():
            return _typed(
                "BertNormalizer",
                clean_text=step.clean_text,
                handle_chinese_chars=step.pad_chinese,
                strip_accents=step.strip_accents,
                lowercase=step.lowercase,
            )
        case s.Replace(pattern, content):
            return _typed("Replace", pattern=_write_pattern(pattern), content=content)
        case s.Prepend(text):
            return _typed("Prepend", prepend=text)
        case s.Precompiled(charmap):
            return _typed("Precompiled", precompiled_charsmap=base64.b64encode(charmap).decode())
        case s.Split(pattern, behavior, invert):
            name = _BEHAVIOR_NAMES[behavior]
            return _typed("Split", pattern=_write_pattern(pattern), behavior=name, invert=invert)
        case s.ByteLevel(add_prefix_space, use_regex):
            return _byte_level(add_prefix_space, use_regex)
        case s.Metaspace(any_whitespace=True) | s.Metaspace(first_segment=True):
            raise TokcliError(
                "tokcli writes version 1.0 of tokenizer.json, which has no step that always "
                "does what this tokenizer's piece_normalizer does."
            )
        case s.Metaspace(mark, prepend, split):
            return _typed("Metaspace", replacement=mark, prepend_scheme=prepend, split=split)
        case s.Punctuation(behavior):
            return _typed("Punctuation", behavior=_BEHAVIOR_NAMES[behavior])
        case s.Digits(individual):
            return _typed("Digits", individual_digits=individual)
        case s.Delimiter(character):
            return _typed("CharDelimiterSplit", delimiter=character)
        case s.FixedLength(length):
            return _typed("FixedLength", length=length)
        case s.ByteLevelDecoder():
            return _byte_level(True, True)
        case s.MetaspaceDecoder(mark, prepend):
            return _typed("Metaspace", replacement=mark, prepend_scheme=prepend, split=True)
        case s.WordPieceDecoder(prefix, cleanup):
            return _typed("WordPiece", prefix=prefix, cleanup=cleanup)
        case s.EndOfWordDecoder(suffix):
            return _typed("BPEDecoder", suffix=suffix)
        case s.CtcDecoder(pad, delimiter, cleanup):
            return _typed("CTC", pad_token=pad, word_delimiter_token=delimiter, cleanup=cleanup)
        case s.StripDecoder(character, start, stop):
            return _typed("Strip", content=character, start=start, stop=stop)
    if type(step) not in _BARE:
        raise TokcliError(f"tokenizer.json has no step like {type(step).__name__}.")
    return _typed(_BARE[type(step)])
