"""WordPiece: trained like BPE but by another score, and encoded by longest match, not by merges.

>>> model = WordPiece(("[UNK]", "un", "##a", "##able", "##ble"), unk=0)
>>> [step.token for step in Encoder(model).steps("unable")]
['un', '##able']
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from math import log

from tokcli.engine.reference import bpe
from tokcli.engine.spec import WordPiece

PREFIX = "##"


def gain(pair: int, left: int, right: int, total: int) -> float:
    """How far the merge raises the corpus's log-likelihood: freq(ab) × log(P(ab) / P(a) P(b))."""
    return pair * log(pair * total / (left * right))


def ratio(pair: int, left: int, right: int, total: int) -> float:
    """The textbook score. It is highest for rare symbols that only occur together."""
    return pair / (left * right)


SCORES: dict[str, bpe.Score] = {"gain": gain, "ratio": ratio, "frequency": bpe.frequency}


def symbols(word: str) -> bpe.Word:
    return (word[0], *(PREFIX + character for character in word[1:]))


def train(
    words: Mapping[str, int], alphabet: Iterable[str], score: bpe.Score = gain
) -> Iterator[tuple[bpe.Pair, int]]:
    return bpe.train({symbols(word): n for word, n in words.items()}, alphabet, score, PREFIX)


@dataclass(frozen=True)
class Step:
    """The longest token at `start`. If there is none, the whole word is unknown."""

    start: int
    end: int
    token: str | None
    missed: tuple[str, ...]  # the longer spellings that were tried first


class Encoder:
    def __init__(self, model: WordPiece) -> None:
        self.model = model
        self.ids = {token: id for id, token in enumerate(model.tokens) if token is not None}

    def steps(self, pretoken: str) -> Iterator[Step]:
        if len(pretoken) > self.model.max_word_chars:
            yield Step(0, len(pretoken), None, ())
            return
        start = 0
        while start < len(pretoken):
            prefix = self.model.continuing_prefix if start else ""
            tried = tuple(prefix + pretoken[start:end] for end in range(len(pretoken), start, -1))
            misses = next((index for index, token in enumerate(tried) if token in self.ids), None)
            if misses is None:
                yield Step(start, len(pretoken), None, tried)
                return
            yield Step(start, len(pretoken) - misses, tried[misses], tried[:misses])
            start = len(pretoken) - misses

    def encode(self, pretoken: str) -> list[int]:
        tokens = [step.token for step in self.steps(pretoken)]
        if None in tokens:
            return [] if self.model.unk is None else [self.model.unk]
        return [self.ids[token] for token in tokens if token is not None]
