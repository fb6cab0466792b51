"""The settings of a training run, and the defaults that follow from them."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from tokcli.engine.spec import PostProcessor, WordPiece
from tokcli.engine.spec.word_end import MARKER
from tokcli.engine.training.digits import digit_strings
from tokcli.engine.training.required_tokens import required_pretokens
from tokcli.engine.training.special_tokens import SpecialTokens, parse_specials, with_defaults
from tokcli.engine.training.splitting import SplitName, Splitting
from tokcli.engine.util.byte_level import to_byte_level

if TYPE_CHECKING:
    from tokcli.engine.training.like import Like

Algorithm = Literal["bpe", "wordpiece", "unigram", "word", "char", "shortest"]
Score = Literal["gain", "ratio", "frequency"]
AlphabetName = Literal["bytes", "chars"]
Form = Literal["nfc", "nfkc"]
Side = Literal["start", "end"]
Path = str | os.PathLike[str]

DEFAULT_VOCAB = 32_000
# Without a limit, a long run of one letter would make tokens of many megabytes.
MAX_TOKEN_LENGTH = 65_536
MAX_UNIGRAM_TOKEN_LENGTH = 64  # the window of the native lattice
_SHORTEST_TOKEN_LENGTH = 64  # in bytes
MAX_SHORTEST_TOKEN_LENGTH = 255  # the encoder keeps a length in one byte
# Once all counts are 1, textbook BPE grows one token by a character at a time.
_TEXTBOOK_TOKEN_LENGTH = 256
# With byte fallback a rare character is not lost, so its slot is better spent on a merge.
FALLBACK_COVERAGE = 0.9995


@dataclass(frozen=True, kw_only=True)
class TrainConfig:
    """Each field is the keyword of `tokcli.train` of that name, or an option of the command.

    None leaves the choice to the algorithm. The properties hold only for a config that
    `validation.validate` accepts.
    """

    vocab: int = DEFAULT_VOCAB
    algo: Algorithm = "bpe"
    like: Like | None = None
    score: Score | None = None
    split: SplitName | None = None
    pattern: str | None = None
    alphabet: AlphabetName | None = None
    byte_fallback: bool | None = None
    coverage: float | None = None
    end_of_word: str | None = None
    normalize: Form | None = None
    lowercase: bool = False
    digits: Literal[1, 3] | None = None
    require: Sequence[str] = ()
    special: Sequence[str] = ()
    reserve: int = 0
    special_at: Side | None = None
    default_special: bool = True
    add_bos: bool | None = None
    add_eos: bool | None = None
    for_chat: bool = False  # it gets a chat template, which ends each turn itself
    for_sentencepiece: bool = False  # it is saved as a .model file
    max_merges: int | None = None
    min_count: int = 1
    max_token_length: int | None = None
    memory: int | None = None  # in bytes
    mix: Mapping[Path, float] = field(default_factory=dict)
    balance: float | None = None
    fair: bool = False
    eval: Sequence[Path] = ()
    superwords: bool = False
    phrases: bool = False
    isolate_newlines: bool = False
    textbook: bool = False
    trace: bool = False
    sweep: Sequence[int] = ()

    @property
    def word_end(self) -> str:
        """The marker at the end of each word, or ""."""
        return MARKER if self.textbook else self.end_of_word or ""

    @property
    def uses_bytes(self) -> bool:
        if self.alphabet is not None:
            return self.alphabet == "bytes"
        asks_for_chars = self.byte_fallback or self.word_end or self.coverage is not None
        return self.algo == "bpe" and not asks_for_chars and self.split != "sentencepiece"

    @property
    def spells_bytes(self) -> bool:
        """Whether tokens are spelt in bytes. A copy of CLIP or Falcon learns them as characters."""
        return self.uses_bytes or bool(self.like and self.like.spells_bytes)

    @property
    def uses_byte_fallback(self) -> bool:
        by_default = self.algo in ("unigram", "shortest")
        return by_default if self.byte_fallback is None else self.byte_fallback

    @property
    def covered_share(self) -> float:
        if self.coverage is not None:
            return self.coverage
        return FALLBACK_COVERAGE if self.uses_byte_fallback and self.algo == "bpe" else 1.0

    @property
    def merge_score(self) -> Score:
        return self.score or ("gain" if self.algo == "wordpiece" else "frequency")

    @property
    def continuing_prefix(self) -> str:
        if self.like:
            return getattr(self.like.model, "continuing_prefix", "")
        return WordPiece.continuing_prefix if self.algo == "wordpiece" else ""

    @property
    def token_length_limit(self) -> int:
        if self.textbook:
            return self.max_token_length or _TEXTBOOK_TOKEN_LENGTH
        # WordPiece encodes a longer word as unknown, so a longer token could never be used.
        defaults = {"unigram": MAX_UNIGRAM_TOKEN_LENGTH, "wordpiece": WordPiece.max_word_chars}
        defaults["shortest"] = _SHORTEST_TOKEN_LENGTH
        return self.max_token_length or defaults.get(self.algo, MAX_TOKEN_LENGTH)

    @property
    def has_two_stages(self) -> bool:
        """Whether the last merges are learned from pre-tokens longer than words."""
        return self.superwords or self.phrases

    @property
    def max_size(self) -> int:
        return max([self.vocab, *self.sweep])

    @property
    def keeps_sources_apart(self) -> bool:
        return bool(self.mix) or self.balance is not None or self.fair

    @cached_property
    def specials(self) -> SpecialTokens:
        chosen = with_defaults(
            parse_specials(self.special, self.like.specials if self.like else None),
            like_bert=self.algo == "wordpiece",
            defaults=self.for_chat if self.like else self.default_special,
            needs_unknown=self.like.needs_unknown if self.like else not self.uses_bytes,
            for_chat=self.for_chat,
        )
        if self.special_at == "start":
            chosen = chosen.with_pad_at_start()
        return chosen.with_reserved(self.reserve)

    @cached_property
    def required_pieces(self) -> dict[str, str]:
        """What must be one token, as the model spells it, each with the text that was asked for."""
        if not (texts := [*digit_strings(self.digits), *self.require]):
            return {}
        found = required_pretokens(
            texts,
            self.splitting.pipeline(to_count=False),
            self.specials.all,
            self.uses_byte_fallback,
        )
        spell = to_byte_level if self.uses_bytes else bytes.decode
        return {spell(pretoken): text for pretoken, text in found.items()}

    @property
    def post(self) -> PostProcessor:
        if self.like:
            return self._post_like(self.like)
        add_eos = not self.for_chat if self.add_eos is None else self.add_eos
        return self.specials.post(self.add_bos is not False, add_eos)

    def _post_like(self, like: Like) -> PostProcessor:
        """Its own, unless an end is asked for, left out, or has its role given to another token."""
        own = like.post
        add_bos = bool(own.prefix) if self.add_bos is None else self.add_bos
        add_eos = bool(own.suffix) and not self.for_chat if self.add_eos is None else self.add_eos
        before = like.specials.post(bool(own.prefix), bool(own.suffix))
        after = self.specials.post(add_bos, add_eos)
        return own if after == before else after

    @property
    def leading_specials(self) -> int | None:
        """How many special tokens come before the ordinary ones, or None if all do."""
        if self.special_at:
            return 0 if self.special_at == "end" else None
        return self.like.leading if self.like else None

    @cached_property
    def splitting(self) -> Splitting:
        unmatched = self.like.unmatched if self.like else ()
        borrowed = self.like.steps.to_json() if self.like and not self.like.recipe else None
        has_name = self.pattern is None and not borrowed
        return Splitting(
            split=(self.split or self._default_split) if has_name else None,
            pattern=self.pattern,
            normalize=self.normalize,
            lowercase=self.lowercase,
            superwords=self.superwords,
            phrases=self.phrases or self.algo == "shortest",
            isolate_newlines=self.isolate_newlines,
            special_tokens=tuple(t for t in self.specials.boundaries if t not in unmatched),
            like=borrowed,
            digits=self.digits,
        )

    @property
    def _default_split(self) -> SplitName:
        if self.algo in ("wordpiece", "word"):
            return "bert"
        return "whitespace" if self.word_end else "o200k"

    @property
    def losses(self) -> list[str]:
        """Why decoding may not give the text back. With none, the tokenizer is lossless."""
        unseen = "words" if self.algo == "word" else "characters"
        has_bytes = not self.like.needs_unknown if self.like else self.uses_bytes
        spells_all = has_bytes or self.uses_byte_fallback
        causes = {
            "text is normalized": bool(self.normalize or (self.like and self.like.normalizes)),
            "case is folded": self.lowercase,
            "whitespace is dropped": self.splitting.drops_whitespace,
            "▁ is read as a space": self.splitting.marks_spaces,
            "a space is put before the text": bool(self.like and self.like.adds_spaces),
            f"unseen {unseen} are unknown": not spells_all,
        }
        return [cause for cause, applies in causes.items() if applies]
