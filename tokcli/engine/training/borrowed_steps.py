"""Another tokenizer's steps before its model, in the form that counts files store."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from tokcli import _native
from tokcli.engine import spec
from tokcli.engine.compiler.pipeline import build_pipeline, pipeline_json
from tokcli.engine.formats.json_fields import Fields
from tokcli.engine.formats.tokenizer_json.components import (
    NORMALIZERS,
    PRE_TOKENIZERS,
    read_steps,
    write_steps,
)
from tokcli.engine.spec.patterns import split_by

_FLAGS = ("normalized", "single_word", "lstrip", "rstrip")  # those that decide where it matches

# Without a pre-tokenizer, SentencePiece still learns no token that joins two words, or letters to
# punctuation. Every cut here is between two kinds of character that no pre-token holds in a row,
# so no token can cross it, and the saved tokenizer needs no such step.
_WORDS = r"\n+|▁*[\p{L}\p{M}]+|▁*\p{N}+|▁*[^▁\n\p{L}\p{M}\p{N}]+|▁+"


@dataclass(frozen=True)
class BorrowedSteps:
    """The steps, and how to count with them.

    Attributes:
        flags: For each added token that has any, those of `AddedToken` that are set.
        is_byte_level: The last step only spells bytes, so the pre-tokens are counted as bytes.
        is_stream: No step cuts at spaces, as in Llama 2, so `word_split` does while counting.
    """

    normalizers: tuple[spec.Normalizer, ...]
    pre_tokenizers: tuple[spec.PreTokenizer, ...]
    flags: dict[str, dict[str, bool]]
    is_byte_level: bool
    is_stream: bool

    @classmethod
    def of(cls, source: spec.Spec, *, is_byte_level: bool) -> BorrowedSteps:
        flags = {t.text: {name: True for name in _FLAGS if getattr(t, name)} for t in source.added}
        steps = source.normalizers, source.pre_tokenizers
        words = build_pipeline((), *steps).pre_tokenize(b"a b", False)
        is_stream = len(words) == 1 and spec.SPACE_MARK.encode() in words[0][0]
        return cls(*steps, {t: own for t, own in flags.items() if own}, is_byte_level, is_stream)

    def to_json(self) -> str:
        """The steps are spelt as in tokenizer.json."""
        fields = {
            "normalizer": write_steps("normalizer", self.normalizers),
            "pre_tokenizer": write_steps("pre_tokenizer", self.pre_tokenizers),
            "flags": self.flags,
            "is_byte_level": self.is_byte_level,
            "is_stream": self.is_stream,
        }
        return json.dumps(fields)

    def added(self, texts: Iterable[str]) -> tuple[spec.AddedToken, ...]:
        return tuple(
            spec.AddedToken(id, text, **self.flags.get(text, {})) for id, text in enumerate(texts)
        )

    def pipeline(
        self,
        added: Sequence[spec.AddedToken],
        normalizers: Sequence[spec.Normalizer],
        pre_tokenizers: Sequence[spec.PreTokenizer],
    ) -> _native.Pipeline:
        raw = self.is_byte_level
        return _native.Pipeline(pipeline_json(added, normalizers, pre_tokenizers, raw=raw))

    @property
    def word_split(self) -> tuple[spec.Split, ...]:
        return (split_by(_WORDS),) if self.is_stream else ()

    @property
    def drops_whitespace(self) -> bool:
        kept = build_pipeline((), (), self.pre_tokenizers).pre_tokenize(b"a \n b", False)
        return not any(b"\n" in part or "Ċ".encode() in part for part, *_ in kept)

    @property
    def marks_spaces(self) -> bool:
        parts = build_pipeline((), self.normalizers, self.pre_tokenizers).pre_tokenize(
            b"a b", False
        )
        return any(spec.SPACE_MARK.encode() in part for part, *_ in parts)


@cache
def read_borrowed(text: str) -> BorrowedSteps:
    values = json.loads(text)
    fields = Fields(values)
    return BorrowedSteps(
        read_steps(fields, "normalizer", NORMALIZERS),
        read_steps(fields, "pre_tokenizer", PRE_TOKENIZERS),
        values["flags"],
        values["is_byte_level"],
        values["is_stream"],
    )
