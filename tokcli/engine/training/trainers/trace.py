"""Records the first merges, or Unigram's rounds, for `trace`. Tokens are given as bytes."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import pairwise

from tokcli._native import Pretokens
from tokcli.engine.reference.bpe import merge
from tokcli.engine.training.mixing import Corpus
from tokcli.engine.training.trainers.alphabet import Alphabet
from tokcli.engine.training.trainers.bpe import MergeList
from tokcli.engine.training.trainers.merge_loop import MergeLoop

_CANDIDATES = 5
_STEPS = 20
_MAX_STEPS = 200  # when `max_merges` asks for them, or the corpus is tiny
_TINY_CORPUS = 12  # distinct pre-tokens
_WORDS_SHOWN = 6
_WORDS_FOLLOWED = 2000
_MAX_WORD_LENGTH = 200

Word = tuple[tuple[bytes, ...], float]  # a pre-token as its tokens, and its count


@dataclass(frozen=True)
class Candidate:
    left: bytes
    right: bytes
    count: float
    score: float


@dataclass(frozen=True)
class MergeStep:
    candidates: tuple[Candidate, ...]  # the winner first
    tied: int  # how many pairs share the best score, the winner among them
    token: bytes
    words: tuple[Word, ...]  # after the merge, with their counts
    source: str  # under fair training, the source that chose the merge


@dataclass(frozen=True)
class Round:
    """One round of Unigram's EM, and the pruning that follows it."""

    size: int
    likelihood: float
    pruned: int
    # Among the pruned, those with the highest loss of log-likelihood, each with that loss.
    examples: tuple[tuple[bytes, float], ...]
    tied: int  # the tokens on both sides of the threshold that have the same loss, or 0


@dataclass
class Trace:
    steps: list[MergeStep] = field(default_factory=list)
    rounds: list[Round] = field(default_factory=list)

    def follow(self, merges: MergeList, loop: MergeLoop, corpus: Corpus) -> None:
        """Makes the first merges one at a time, and records them."""
        words = _WordFollower(corpus.pretokens, merges.alphabet, corpus.scale)
        config, tokens = merges.config, merges.tokens
        in_full = config.max_merges is not None or len(corpus.pretokens) <= _TINY_CORPUS
        # A frequency or a gain grows with the scale of the counts, and a ratio shrinks with it.
        factor = corpus.scale if config.merge_score == "ratio" else 1 / corpus.scale
        for _ in range(_MAX_STEPS if in_full else _STEPS):
            best, tied = loop.top_candidates(_CANDIDATES)
            if not merges.step(loop, 1):
                return
            candidates = [
                Candidate(tokens[left], tokens[right], count / corpus.scale, score * factor)
                for left, right, count, score, _ in best
            ]
            shown = words.merge(candidates[0].left, candidates[0].right, tokens[-1])
            source = corpus.fair_sources[merges.chosen_by[-1]].name if corpus.fair_sources else ""
            self.steps.append(MergeStep(tuple(candidates), tied, tokens[-1], tuple(shown), source))


class _WordFollower:
    """Applies each merge to the commonest pre-tokens, to show what it does to them."""

    def __init__(self, pretokens: Pretokens, alphabet: Alphabet, scale: int) -> None:
        self._words = [
            (alphabet.to_symbols(pretoken), count / scale)
            for pretoken, count in pretokens.most_common(_WORDS_FOLLOWED)
            if len(pretoken) <= _MAX_WORD_LENGTH
        ]

    def merge(self, left: bytes, right: bytes, token: bytes) -> list[Word]:
        """All words if they are few, or else the commonest that the merge changes."""
        changed = [i for i, (word, _) in enumerate(self._words) if (left, right) in pairwise(word)]
        for index in changed:
            word, count = self._words[index]
            self._words[index] = merge(word, (left, right), token), count
        if len(self._words) <= 2 * _WORDS_SHOWN:
            return list(self._words)
        return [self._words[index] for index in changed[:_WORDS_SHOWN]]
