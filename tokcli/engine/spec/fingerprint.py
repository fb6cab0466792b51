"""A name for all that decides a tokenizer's IDs. Users store it, so it never changes.

docs/formats.md describes what is hashed. The table below fixes each step's name and defaults, apart
from the classes, so that renaming a class changes no fingerprint. Give a new option a default here:
it is then left out, and the old fingerprints stay.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from typing import Any

from tokcli import _native
from tokcli.engine import spec as steps
from tokcli.engine.spec import Spec

_ALWAYS = object()

# For each step: its name, and each of its options with the value at which it is left out.
_FORMAT: dict[type, tuple[str, dict[str, object]]] = {
    steps.Pattern: ("pattern", {"text": _ALWAYS, "dialect": _ALWAYS}),
    steps.AddedToken: (
        "added",
        {"id": _ALWAYS, "text": _ALWAYS, "special": True, "typeable": True}
        | dict.fromkeys(("normalized", "single_word", "lstrip", "rstrip", "rescans"), False),
    ),
    steps.UnicodeForm: ("unicode", {"form": _ALWAYS}),
    steps.Lowercase: ("lowercase", {}),
    steps.Strip: ("strip", {"left": True, "right": True}),
    steps.StripAccents: ("strip_accents", {}),
    steps.Nmt: ("nmt", {}),
    steps.BertNormalizer: (
        "bert_normalizer",
        dict.fromkeys(("clean_text", "pad_chinese", "strip_accents", "lowercase"), True),
    ),
    steps.Replace: ("replace", {"pattern": _ALWAYS, "content": _ALWAYS}),
    steps.Prepend: ("prepend", {"text": _ALWAYS}),
    steps.Precompiled: ("precompiled", {"charmap": _ALWAYS}),
    steps.ByteLevelNormalizer: ("byte_level_normalizer", {}),
    steps.SentencePieceNormalizer: (
        "sentencepiece",
        {"charmap": b"", "whitespace_as_suffix": False}
        | dict.fromkeys(
            ("add_dummy_prefix", "remove_extra_whitespaces", "escape_whitespaces"), True
        ),
    ),
    steps.Split: ("split", {"pattern": _ALWAYS, "behavior": "isolated", "invert": False}),
    steps.ByteLevel: ("byte_level", {"add_prefix_space": False, "use_regex": True}),
    steps.Metaspace: (
        "metaspace",
        {"replacement": "▁", "prepend": "always", "split": True}
        | dict.fromkeys(("any_whitespace", "first_segment"), False),
    ),
    steps.BertSplit: ("bert_split", {}),
    steps.Whitespace: ("whitespace", {}),
    steps.WhitespaceSplit: ("whitespace_split", {}),
    steps.Punctuation: ("punctuation", {"behavior": "isolated"}),
    steps.Digits: ("digits", {"individual": False}),
    steps.Delimiter: ("delimiter", {"character": _ALWAYS}),
    steps.FixedLength: ("fixed_length", {"length": _ALWAYS}),
    steps.UnicodeScripts: ("unicode_scripts", {}),
    steps.MergeBpe: (
        "merge_bpe",
        {"tokens": _ALWAYS, "merges": (), "unk": None, "continuing_prefix": "", "end_of_word": ""}
        | dict.fromkeys(("fuse_unk", "byte_fallback", "ignore_merges"), False),
    ),
    steps.RankBpe: ("rank_bpe", {"tokens": _ALWAYS}),
    steps.ScoreBpe: ("score_bpe", dict.fromkeys(("tokens", "scores", "kinds"), _ALWAYS)),
    steps.Unigram: (
        "unigram",
        {"tokens": _ALWAYS, "scores": _ALWAYS, "unk": None, "byte_fallback": False},
    ),
    steps.PieceUnigram: ("piece_unigram", dict.fromkeys(("tokens", "scores", "kinds"), _ALWAYS)),
    steps.WordPiece: (
        "wordpiece",
        {"tokens": _ALWAYS, "unk": None, "continuing_prefix": "##", "max_word_chars": 100},
    ),
    steps.WordLevel: ("word_level", {"tokens": _ALWAYS, "unk": None}),
}


def fingerprint(spec: Spec) -> str:
    digest = hashlib.sha256()
    for fragment in _serialise(spec):
        digest.update(fragment)
    return "tk1:" + digest.hexdigest()[:32]


def _serialise(spec: Spec) -> Iterator[bytes]:
    """One JSON object, in fragments, since the model's may be many megabytes."""
    parts = {
        "added": sorted(spec.added, key=lambda token: token.id),
        "normalizers": spec.normalizers,
        "splitters": spec.pre_tokenizers,
        "model": spec.model,
        "prefix": spec.post.prefix,
        "suffix": spec.post.suffix,
    }
    opening = "{"
    for name, part in sorted(parts.items()):
        if not part:
            continue
        yield f'{opening}"{name}":'.encode()
        opening = ","
        if isinstance(part, steps.RankBpe):  # as below, without a Python string for each token
            yield from (b'{"tokens":', _native.hex_array(part.tokens), b',"type":"rank_bpe"}')
        else:
            yield json.dumps(part, default=_plain, sort_keys=True, separators=(",", ":")).encode()
    yield b"}"


def _plain(step: object) -> Any:
    if isinstance(step, bytes):
        return step.hex()
    name, defaults = _FORMAT[type(step)]
    options = {option: getattr(step, option) for option in defaults}
    if "scores" in options:
        options["scores"] = [float(score).hex() for score in options["scores"]]
    return {"type": name} | {key: value for key, value in options.items() if value != defaults[key]}
