"""BPE and WordPiece: drives the native merge loop, and makes a model of its merges."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING

from tokcli import _native
from tokcli.engine import spec
from tokcli.engine.observer import Observer
from tokcli.engine.training.config import TrainConfig
from tokcli.engine.training.mixing import Corpus
from tokcli.engine.training.trainers.alphabet import Alphabet, fixed_tokens
from tokcli.engine.util.byte_level import from_byte_level, to_byte_level

if TYPE_CHECKING:
    from tokcli.engine.training.trainers.trace import Trace

_STEP = 2048  # merges between reports of progress
_HEX_DIGITS = "0123456789abcdefABCDEF"


@dataclass(frozen=True)
class Rules:
    """What `_native.Merges` keeps to."""

    score: str
    merges: int
    min_count: int
    max_length: int
    prefix: str
    reserved: Sequence[bytes]
    exhaustive: bool


class MergeList:
    """A vocabulary that grows by merges. Any beginning of it is a smaller vocabulary."""

    def __init__(self, alphabet: Alphabet, config: TrainConfig) -> None:
        self.alphabet = alphabet
        self.config = config
        self.tokens = [b"", *alphabet.symbols]  # numbered as the alphabet is
        self.pairs: list[tuple[int, int]] = []
        self.counts: list[int] = []
        self.chosen_by: list[int] = []  # for each merge, the rival that chose it
        self.corpus_tokens = 0  # after the last merge

    def grow(
        self,
        corpus: Corpus,
        merges: int,
        observer: Observer,
        *,
        trace: Trace | None = None,
        stage: str = "Merging",
    ) -> None:
        """Adds up to `merges`. If there are some already, the pieces must be given as numbers."""
        config = self.config
        observer.begin(stage, merges, "merges")
        rules = Rules(
            score=config.merge_score,
            merges=merges,
            min_count=corpus.least(config),
            max_length=config.token_length_limit,
            prefix=config.continuing_prefix,
            reserved=_reserved(config),
            exhaustive=trace is not None,
        )
        loop = _native.Merges(
            [pretokens for _, pretokens, _ in corpus.fair_sources] or [corpus.pretokens],
            [dev_set for _, _, dev_set in corpus.fair_sources],
            None if self.pairs else self.alphabet.base_ids,
            [(token, len(token) if config.uses_bytes else 1) for token in self.tokens],
            rules,
        )
        if trace is not None:
            trace.follow(self, loop, corpus)
        while made := self.step(loop, _STEP):
            observer.advance(made)
        self.corpus_tokens = loop.tokens
        observer.end()

    def model(self, merges: int, fixed: Sequence[str] | None = None) -> spec.Model:
        """The model of the first `merges`, with the `fixed` tokens in front."""
        config = self.config
        fixed = fixed_tokens(config) if fixed is None else fixed
        own = self.tokens[1 : 1 + len(self.alphabet.symbols) + merges]
        tokens = (*fixed, *map(to_byte_level if config.uses_bytes else bytes.decode, own))
        unk = None if config.uses_bytes else config.specials.roles["unk"]
        if config.algo == "wordpiece":
            return spec.WordPiece(tokens, unk)
        shift = len(fixed) - 1
        return spec.MergeBpe(
            tokens,
            tuple([(left + shift, right + shift) for left, right in self.pairs[:merges]]),
            unk=unk,
            fuse_unk=unk is not None and config.split == "sentencepiece",  # as that library does
            byte_fallback=config.uses_byte_fallback,
            end_of_word=config.end_of_word or "",
        )

    def step(self, loop: _native.Merges, limit: int) -> int:
        """Makes up to `limit` merges, and tells how many."""
        made, tokens, skip = loop.step(limit), self.tokens, len(self.config.continuing_prefix)
        for left, right, count, _, source_index in made:
            tokens.append(tokens[left] + tokens[right][skip:])
            self.pairs.append((left, right))
            self.counts.append(count)
            self.chosen_by.append(source_index)
        return len(made)


def _reserved(config: TrainConfig) -> list[bytes]:
    """The spellings that mean something else, so that no merge may make them."""
    if config.uses_bytes:
        return [data for data in map(from_byte_level, config.specials.tokens) if data]
    # The ByteFallback decoder reads all of these as bytes.
    digits = product(_HEX_DIGITS + "+", _HEX_DIGITS) if config.uses_byte_fallback else ()
    tokens = (*config.specials.tokens, *(f"<0x{high}{low}>" for high, low in digits))
    return [token.encode() for token in tokens]
