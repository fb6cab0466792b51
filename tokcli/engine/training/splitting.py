"""How a corpus is split into the pre-tokens that are counted."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from tokcli import _native
from tokcli.engine import spec
from tokcli.engine.compiler.pipeline import build_pipeline
from tokcli.engine.spec.patterns import (
    NEWLINES,
    PATTERNS,
    SUPERWORDS,
    pattern_name,
    phrase_pattern,
    split_by,
    with_newlines_isolated,
)
from tokcli.engine.training.digits import with_digits

if TYPE_CHECKING:
    from tokcli.engine.training.borrowed_steps import BorrowedSteps

SplitName = Literal[
    "o200k", "cl100k", "gpt2", "llama3", "qwen", "whitespace", "bert", "sentencepiece", "none"
]


@dataclass(frozen=True, kw_only=True)
class Splitting:
    """All that decides the counts. Counts can be joined only if their splittings are equal."""

    split: SplitName | None = "o200k"  # None with `pattern` or `like`
    pattern: str | None = None
    normalize: Literal["nfc", "nfkc"] | None = None
    lowercase: bool = False
    superwords: bool = False
    phrases: bool = False  # the pre-tokens are lines, of which the counts hold only a sample
    isolate_newlines: bool = False
    special_tokens: tuple[str, ...] = ()
    digits: Literal[1, 3] | None = None
    like: str | None = None  # another tokenizer's `BorrowedSteps`, as JSON

    @property
    def borrowed(self) -> BorrowedSteps | None:
        if self.like is None:
            return None
        from tokcli.engine.training.borrowed_steps import read_borrowed  # few runs need it

        return read_borrowed(self.like)

    @property
    def marks_spaces(self) -> bool:
        return self.borrowed.marks_spaces if self.borrowed else self.split == "sentencepiece"

    @property
    def drops_whitespace(self) -> bool:
        if self.borrowed:
            return self.borrowed.drops_whitespace
        return self.split in ("whitespace", "bert")

    @property
    def added(self) -> tuple[spec.AddedToken, ...]:
        if self.borrowed:
            return self.borrowed.added(self.special_tokens)
        return tuple(spec.AddedToken(id, text) for id, text in enumerate(self.special_tokens))

    @property
    def normalizers(self) -> tuple[spec.Normalizer, ...]:
        steps: list[spec.Normalizer] = []
        if self.normalize:
            steps.append(spec.UnicodeForm(self.normalize))
        if self.lowercase:
            steps.append(spec.Lowercase())
        if self.split == "bert":
            # BERT makes a word of each Chinese character, and does so in its normalizer.
            steps.append(spec.BertNormalizer(False, True, strip_accents=False, lowercase=False))
        if self.split == "sentencepiece":
            # Metaspace's own prefix is left out before a space, which would lose that space.
            steps.append(spec.Prepend(spec.SPACE_MARK))
        return (*steps, *(self.borrowed.normalizers if self.borrowed else ()))

    @property
    def pre_tokenizers(self) -> tuple[spec.PreTokenizer, ...]:
        if self.digits is None:
            return self._splits
        patterns = [step.pattern for step in self._splits if isinstance(step, spec.Split)]
        is_own = self.split is not None or bool(self.like and all(map(pattern_name, patterns)))
        return with_digits(self._splits, self.digits, is_own_pattern=is_own)

    @property
    def _splits(self) -> tuple[spec.PreTokenizer, ...]:
        if self.borrowed:
            return self.borrowed.pre_tokenizers
        newlines = (split_by(NEWLINES),) if self.isolate_newlines else ()
        match self.split:
            case "none":
                return newlines
            case "whitespace":
                return (spec.WhitespaceSplit(),)
            case "bert":
                return (spec.BertSplit(),)
            case "sentencepiece":
                return (*newlines, spec.Metaspace(prepend="never"))
            case None:
                return (*newlines, split_by(self.pattern or ""))
            case _ if self.phrases:
                apart = {"isolate_digits": bool(self.digits), "isolate_newlines": bool(newlines)}
                return (split_by(phrase_pattern(**apart)),)
            case name:
                pattern = SUPERWORDS if self.superwords else PATTERNS[name]
        # One pattern, and not a second split, because tiktoken takes only one.
        return (split_by(with_newlines_isolated(pattern) if newlines else pattern),)

    def pipeline(self, *, to_count: bool = True) -> _native.Pipeline:
        """Counting cuts a stream of characters into words, which the saved tokenizer need not."""
        if borrowed := self.borrowed:
            words = borrowed.word_split if to_count else ()
            return borrowed.pipeline(self.added, self.normalizers, (*self.pre_tokenizers, *words))
        return build_pipeline(self.added, self.normalizers, self.pre_tokenizers)

    def word_pipeline(self) -> _native.Pipeline:
        """For phrases, it splits each line further, into the words that are all counted."""
        words = replace(self, phrases=False).pre_tokenizers
        return build_pipeline(self.added, self.normalizers, (*self.pre_tokenizers, *words))
