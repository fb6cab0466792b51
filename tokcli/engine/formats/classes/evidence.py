"""Looks for a text to which two tokenizers give different IDs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from tokcli.engine import spec as s
from tokcli.engine.compiler.image import compile_encoder
from tokcli.engine.compiler.pipeline import ends_in_byte_level
from tokcli.engine.errors import TokcliError
from tokcli.engine.util.byte_level import from_byte_level

# Where pipelines differ: in whitespace, case, marks, digits, punctuation and unknown characters.
_PROBES = (
    *("Hi", "Hi\n", " Hi", "Hi ", "Hello World", "a  b", "a\tb", "a\n\nb", "a \r\n b", "    if x:"),
    *("I'M sure it's 'fine'", "``Yes,'' (she said)...\n", "camelCase snake_case a/b", "x" * 120),
    *("In 2024, 1234567 cost $3.50", "a  1", "\n\n1.", "café naïve", "cafe\u0301", "ﬁ ½ Ａ"),
    *(
        "日本語が 中文",
        "नमस्ते दुनिया",
        "Привет, мир",
        "🦜🦜 𠀀",
        "a\xa0b\u3000c",
        "a\u200bb\x04",
        "▁a",
    ),
)
_MAX_TOKENS_TRIED = 2000


def has_same_ids(one: s.Spec, other: s.Spec) -> bool:
    """Whether two tokenizers are sure to agree, as they differ in nothing that decides IDs."""
    return _deciding_parts(one) == _deciding_parts(other)


def _deciding_parts(spec: s.Spec) -> tuple[object, ...]:
    added = spec.added
    if not spec.normalizers:
        added = tuple(replace(token, normalized=False) for token in added)
    ends = spec.post.prefix, spec.post.suffix
    return added, spec.normalizers, spec.pre_tokenizers, spec.model, ends


def differing_text(one: s.Spec, other: s.Spec) -> str | None:
    """The first of the built-in probes whose IDs differ, special tokens included."""
    if (one.post.prefix, one.post.suffix) != (other.post.prefix, other.post.suffix):
        return _PROBES[0]
    if has_same_ids(one, other):
        return None
    engines = compile_encoder(one), compile_encoder(other)
    for text in (*_PROBES, *_token_probes(one, other)):
        try:
            if engines[0].encode(text, True) != engines[1].encode(text, True):
                return text
        except TokcliError:  # one of them needs an unknown token, and has none
            continue
    return None


def _token_probes(one: s.Spec, other: s.Spec) -> Iterator[str]:
    changed = sorted(set(one.added) ^ set(other.added), key=lambda token: (token.id, token.text))
    for token in (*changed[:_MAX_TOKENS_TRIED], *one.added[:3]):
        yield from (token.text, f"a {token.text} b", f"a{token.text}b")
    if isinstance(one.model, s.MergeBpe) and one.model != other.model:
        # `ignore_merges` shows only in tokens that merging misses, which tend to come last.
        for piece in filter(None, one.model.tokens[-_MAX_TOKENS_TRIED:]):
            if ends_in_byte_level(one.pre_tokenizers):
                yield (from_byte_level(piece) or b"").decode(errors="ignore")
            else:
                yield piece.replace(s.SPACE_MARK, " ")
