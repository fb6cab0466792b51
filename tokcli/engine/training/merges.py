"""BPE and WordPiece: drives the native merge loop, and makes a model of its merges."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from string import hexdigits

from tokcli import _native
from tokcli.engine import spec
from tokcli.engine.bytelevel import spell, unspell
from tokcli.engine.observer import Observer
from tokcli.engine.reference.wordpiece import PREFIX
from tokcli.engine.training.alphabet import Alphabet, fixed_tokens
from tokcli.engine.training.recipe import Recipe
from tokcli.engine.training.sources import Corpus
from tokcli.engine.training.trace import CANDIDATES, Candidate, MergeStep, Trace, WordFollower

_STEP = 2048  # merges between reports of progress
_TRACED_STEPS = 20
_MOST_TRACED_STEPS = 200  # when --max-merges asks for them, or the corpus is tiny
_TINY_CORPUS = 12  # distinct pieces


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

    def __init__(self, alphabet: Alphabet, recipe: Recipe) -> None:
        self.alphabet = alphabet
        self.recipe = recipe
        self.tokens = [b"", *alphabet.symbols]  # numbered as the alphabet is
        self.pairs: list[tuple[int, int]] = []
        self.counts: list[int] = []
        self.choosers: list[int] = []  # for each merge, the rival that chose it
        self.corpus_tokens = 0  # after the last merge
        self._prefix = PREFIX if recipe.algo == "wordpiece" else ""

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
        recipe = self.recipe
        observer.begin(stage, merges, "merges")
        rules = Rules(
            score=recipe.merge_score,
            merges=merges,
            min_count=corpus.least(recipe),
            max_length=recipe.longest_token,
            prefix=self._prefix,
            reserved=_reserved(recipe),
            exhaustive=trace is not None,
        )
        loop = _native.Merges(
            [pieces for _, pieces, _ in corpus.rivals] or [corpus.pieces],
            [judge for _, _, judge in corpus.rivals],
            None if self.pairs else self.alphabet.speller,
            [(token, len(token) if recipe.uses_bytes else 1) for token in self.tokens],
            rules,
        )
        if trace is not None:
            self._trace(loop, corpus, trace)
        while made := self._step(loop, _STEP):
            observer.advance(made)
        self.corpus_tokens = loop.tokens
        observer.end()

    def model(self, merges: int, fixed: Sequence[str] | None = None) -> spec.Model:
        """The model of the first `merges`, with the `fixed` tokens in front."""
        recipe = self.recipe
        fixed = fixed_tokens(recipe) if fixed is None else fixed
        learned = self.tokens[1 : 1 + len(self.alphabet.symbols) + merges]
        tokens = (*fixed, *map(spell if recipe.uses_bytes else bytes.decode, learned))
        unk = None if recipe.uses_bytes else recipe.specials.roles["unk"]
        if recipe.algo == "wordpiece":
            return spec.WordPiece(tokens, unk)
        shift = len(fixed) - 1
        return spec.MergeBpe(
            tokens,
            tuple([(left + shift, right + shift) for left, right in self.pairs[:merges]]),
            unk=unk,
            fuse_unk=unk is not None and recipe.split == "sentencepiece",  # as that library does
            byte_fallback=recipe.falls_back,
            end_of_word=recipe.end_of_word or "",
        )

    def _step(self, loop: _native.Merges, limit: int) -> int:
        made, tokens, skip = loop.step(limit), self.tokens, len(self._prefix)
        for left, right, count, _, chooser in made:
            tokens.append(tokens[left] + tokens[right][skip:])
            self.pairs.append((left, right))
            self.counts.append(count)
            self.choosers.append(chooser)
        return len(made)

    def _trace(self, loop: _native.Merges, corpus: Corpus, trace: Trace) -> None:
        words, tokens = WordFollower(corpus.pieces, self.alphabet, corpus.unit), self.tokens
        in_full = self.recipe.max_merges is not None or len(corpus.pieces) <= _TINY_CORPUS
        # A frequency or a gain grows with the unit of the counts, and a ratio shrinks with it.
        scale = corpus.unit if self.recipe.merge_score == "ratio" else 1 / corpus.unit
        for _ in range(_MOST_TRACED_STEPS if in_full else _TRACED_STEPS):
            leaders, tied = loop.leaders(CANDIDATES)
            if not self._step(loop, 1):
                return
            candidates = [
                Candidate(tokens[left], tokens[right], count / corpus.unit, score * scale)
                for left, right, count, score, _ in leaders
            ]
            shown = words.merge(candidates[0].left, candidates[0].right, tokens[-1])
            source = corpus.rivals[self.choosers[-1]][0] if corpus.rivals else ""
            trace.steps.append(MergeStep(candidates, tied, tokens[-1], shown, source))


def _reserved(recipe: Recipe) -> list[bytes]:
    """The spellings that mean something else, so that no merge may make them."""
    if recipe.uses_bytes:
        return [data for data in map(unspell, recipe.specials.tokens) if data]
    # The ByteFallback decoder reads all of these as bytes.
    digits = product(hexdigits + "+", hexdigits) if recipe.falls_back else ()
    tokens = (*recipe.specials.tokens, *(f"<0x{high}{low}>" for high, low in digits))
    return [token.encode() for token in tokens]
