"""Translates the steps before the model into the few that the native pipeline runs."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any, assert_never

from tokcli import _native
from tokcli.engine import spec as steps
from tokcli.engine.compiler import oniguruma
from tokcli.engine.errors import TokcliError
from tokcli.engine.spec import SPACE_MARK, AddedToken, Normalizer, Pattern, PreTokenizer
from tokcli.engine.spec.patterns import PATTERNS, pattern_name

Step = str | dict[str, Any]

MAX_PATTERN_CHARS = 100_000


def build_pipeline(
    added: Sequence[AddedToken] = (),
    normalizers: Sequence[Normalizer] = (),
    pre_tokenizers: Sequence[PreTokenizer] = (),
) -> _native.Pipeline:
    """A pipeline with no model. If ByteLevel comes last, its pre-tokens stay raw bytes."""
    return _native.Pipeline(
        pipeline_json(added, normalizers, pre_tokenizers, raw=ends_in_byte_level(pre_tokenizers))
    )


def ends_in_byte_level(pre_tokenizers: Sequence[PreTokenizer]) -> bool:
    return bool(pre_tokenizers) and isinstance(pre_tokenizers[-1], steps.ByteLevel)


def pipeline_json(
    added: Sequence[AddedToken],
    normalizers: Sequence[Normalizer],
    pre_tokenizers: Sequence[PreTokenizer],
    *,
    raw: bool,
    protected: Sequence[str] = (),
    verbatim: Sequence[AddedToken] = (),
) -> str:
    """The pipeline as the JSON that `_native.Pipeline` parses.

    Args:
        raw: Leave out the last ByteLevel's map to characters, for a model that works on bytes.
        protected: Texts that SentencePiece's normalizer leaves as they are.
        verbatim: Tokens that are matched in the normalized text, without being normalized.
    """
    matched = [token for token in added if token.typeable]
    normalized = [token for token in matched if token.normalized]
    texts = matched_texts(normalized, normalizers)
    _check_distinct(normalized, texts)
    splitting = [step for one in pre_tokenizers for step in _pre_tokenizer(one)]
    return json.dumps(
        {
            "added_before": [vars(token) for token in matched if not token.normalized],
            "normalizers": [_normalizer(normalizer, protected) for normalizer in normalizers],
            "added_after": [vars(token) | {"text": texts[token.id]} for token in normalized]
            + [vars(token) for token in verbatim],
            "pre_tokenizers": splitting[:-1] if raw else splitting,
        },
        ensure_ascii=False,
    )


def matched_texts(added: Sequence[AddedToken], normalizers: Sequence[Normalizer]) -> dict[int, str]:
    """Each added token's text as it is looked for, and as it decodes."""
    texts = {token.id: token.text for token in added}
    if normalized := [token for token in added if token.normalized and normalizers]:
        normalize = build_pipeline(normalizers=normalizers).normalize
        for token in normalized:
            texts[token.id] = normalize(token.text.encode()).decode(errors="replace")
    return texts


def _check_distinct(normalized: Sequence[AddedToken], texts: dict[int, str]) -> None:
    """Refuses tokens that normalize to nothing, or to the same text.

    `tokenizers` would match the former everywhere, and choose among the latter at random.
    """
    first: dict[str, AddedToken] = {}
    for token in normalized:
        earlier = first.setdefault(texts[token.id], token)
        if not texts[token.id] or earlier is not token:
            result = f"the same text as {earlier.text!r:.40}" if texts[token.id] else "nothing"
            raise TokcliError(
                f"the added token {token.text!r:.40} normalizes to {result}, so the IDs are not "
                'well defined. Remove it, or set its "normalized" to false.'
            )


def _pattern(pattern: Pattern) -> Step:
    if pattern.dialect == "literal" and pattern.text:
        return {"literal": pattern.text}
    text, is_oniguruma = pattern.text, pattern.dialect != "tiktoken"
    if len(text) > MAX_PATTERN_CHARS:
        raise TokcliError(
            f"a pattern has {len(text):,} characters, and the limit is {MAX_PATTERN_CHARS:,}."
        )
    shown = "".join(one if one.isprintable() else repr(one)[1:-1] for one in text[:80])
    return {
        "regex": {
            "text": oniguruma.translate(text) if is_oniguruma else text,
            "display": f"{shown}…" if len(text) > 80 else shown,
            "oniguruma": is_oniguruma,
        }
    }


def _normalizer(step: Normalizer, protected: Sequence[str]) -> Step:
    match step:
        case steps.UnicodeForm(form):
            return {"clusters": form}
        case steps.Lowercase():
            return {"clusters": "lowercase"}
        case steps.StripAccents():
            return {"clusters": "strip_accents"}
        case steps.Nmt():
            return {"clusters": "nmt"}
        case steps.BertNormalizer():
            return {"clusters": {"bert": asdict(step)}}
        case steps.Precompiled(charmap):
            return {"clusters": {"precompiled": charmap.hex()}}
        case steps.Replace(pattern, content):
            if pattern == Pattern(" ", "literal") and len(content) == 1:
                return {"replace_spaces": content}
            return {"replace": {"pattern": _pattern(pattern), "content": content}}
        case steps.Strip():
            return {"strip": asdict(step)}
        case steps.Prepend(text):
            return {"prepend": text}
        case steps.ByteLevelNormalizer():
            return "byte_level"
        case steps.SentencePieceNormalizer():
            space = SPACE_MARK if step.escape_whitespaces else " "
            lowered = {"charmap": step.charmap.hex(), "protected": sorted(protected)}
            return {"sentencepiece": asdict(step) | lowered | {"space": space}}
        case _:
            assert_never(step)


def _scanner(name: str) -> Step:
    return {"scanner": {"scanner": name, "pattern": _pattern(Pattern(PATTERNS[name], "tiktoken"))}}


def _split(pattern: Step, behavior: steps.Behavior, invert: bool = False) -> Step:
    return {"split": {"pattern": pattern, "behavior": behavior, "invert": invert}}


def _pre_tokenizer(step: PreTokenizer) -> Iterator[Step]:
    match step:
        case steps.Split(pattern, behavior, invert):
            # The well-known patterns leave no gaps, so these keep just their matches.
            keeps_matches = behavior == "isolated" or (behavior == "removed" and invert)
            name = pattern_name(pattern) if keeps_matches else None
            yield _scanner(name) if name else _split(_pattern(pattern), behavior, invert)
        case steps.ByteLevel(add_prefix_space, use_regex):
            if add_prefix_space:
                yield {"prefix": {"replacement": " ", "scheme": "always"}}
            if use_regex:
                yield _scanner("gpt2")
            yield "byte_level"
        case steps.Metaspace(replacement, prepend, split, any_whitespace, first_segment):
            scheme = "first_segment" if first_segment else prepend
            options = {"scheme": scheme, "any_whitespace": any_whitespace}
            yield {"prefix": {"replacement": replacement, **options}}
            if split:
                yield {"split_before": replacement}
        case steps.BertSplit():
            yield {"words": "bert"}
        case steps.Whitespace():
            yield {"words": "whitespace"}
        case steps.WhitespaceSplit():
            yield {"words": "whitespace_split"}
        case steps.Punctuation(behavior):
            yield _split("punctuation", behavior)
        case steps.Digits(individual):
            yield _split("numeric", "isolated" if individual else "contiguous")
        case steps.Delimiter(character):
            yield _split({"literal": character}, "removed")
        case steps.FixedLength(length):
            yield {"fixed_length": length}
        case steps.UnicodeScripts():
            yield "scripts"
        case _:
            assert_never(step)
