"""Unigram: each token has a probability, and a text gets its most probable segmentation.

>>> model = Unigram(("a", "b", "ab"), scores=(log(0.4), log(0.4), log(0.2)))
>>> [(s.tokens, round(s.probability, 2)) for s in Encoder(model).n_best("ab", 5)]
[(('ab',), 0.56), (('a', 'b'), 0.44)]
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from heapq import nlargest
from itertools import groupby
from math import exp, log

from tokcli.engine.spec import Kind, PieceUnigram, Unigram
from tokcli.engine.spec.byte_fallback import byte_tokens

UNKNOWN_PENALTY = 10.0  # below the lowest score, for a character that is no token


@dataclass(frozen=True)
class Edge:
    """A token that could cover `pretoken[start:end]`. Its score is a log-probability."""

    start: int
    end: int
    token: str
    score: float


@dataclass(frozen=True)
class Step:
    """The ways to reach one position, each with the best total score that it allows."""

    end: int
    ways: tuple[tuple[Edge, float], ...]
    best: Edge


@dataclass(frozen=True)
class Segmentation:
    tokens: tuple[str, ...]
    score: float
    probability: float  # among all segmentations of the pre-token


def edges(
    pretoken: str, scores: Mapping[str, float], unknown: float, max_length: int
) -> Iterator[Edge]:
    """The lattice of a pre-token, in order of ends, the longer token first."""
    for end in range(1, len(pretoken) + 1):
        for start in range(max(0, end - max_length), end):
            token = pretoken[start:end]
            if token in scores or len(token) == 1:
                yield Edge(start, end, token, scores.get(token, unknown))


def _add_logs(a: float, b: float) -> float:
    return max(a, b) + log(1 + exp(-abs(a - b)))


def _sums(steps: list[tuple[int, int, float]], origin: int) -> dict[int, float]:
    """For each position, the log of the summed probability of all paths from `origin`."""
    sums = {origin: 0.0}
    for source, target, score in steps:
        total = sums[source] + score
        sums[target] = _add_logs(sums[target], total) if target in sums else total
    return sums


def expect(words: Mapping[str, int], scores: Mapping[str, float]) -> tuple[dict[str, float], float]:
    """The E-step: each token's expected count, and the corpus's log-likelihood."""
    expected, likelihood = dict.fromkeys(scores, 0.0), 0.0
    for word, count in words.items():
        lattice = list(edges(word, scores, 0.0, len(word)))
        forward = _sums([(edge.start, edge.end, edge.score) for edge in lattice], 0)
        backward = _sums([(edge.end, edge.start, edge.score) for edge in lattice[::-1]], len(word))
        for edge in lattice:
            through = forward[edge.start] + edge.score + backward[edge.end]
            expected[edge.token] += count * exp(through - backward[0])
        likelihood += count * backward[0]
    return expected, likelihood


def maximize(expected: Mapping[str, float], min_count: float) -> dict[str, float]:
    """The M-step: a token's probability is its share of the counts, raised to `min_count`."""
    counts = {token: max(count, min_count) for token, count in expected.items()}
    total = sum(counts.values())
    return {token: log(count / total) for token, count in counts.items()}


def loss(token: str, count: float, scores: Mapping[str, float]) -> float:
    """The log-likelihood that is lost if each use of `token` gets its next best segmentation."""
    best = {0: 0.0}
    for edge in edges(token, scores, 0.0, len(token) - 1):
        best[edge.end] = max(best.get(edge.end, -float("inf")), best[edge.start] + edge.score)
    return count * (scores[token] - best[len(token)])


def train(
    words: Mapping[str, int], seed: Mapping[str, float], size: int, keep: float, min_count: float
) -> Iterator[tuple[dict[str, float], float]]:
    """From a seed of token counts, yields each round's scores and likelihood, down to `size`."""
    scores = maximize(seed, min_count)
    while True:
        for _ in range(2):
            expected, likelihood = expect(words, scores)
            scores = maximize(expected, min_count)
        yield scores, likelihood
        if len(scores) <= size:
            return
        losses = {t: loss(t, expected[t], scores) if len(t) > 1 else float("inf") for t in scores}
        kept = set(nlargest(max(size, int(len(scores) * keep)), scores, key=losses.__getitem__))
        scores = {token: score for token, score in scores.items() if token in kept}


class Encoder:
    def __init__(self, model: Unigram | PieceUnigram) -> None:
        self.ids = {token: id for id, token in enumerate(model.tokens)}
        self.scores = dict(zip(model.tokens, model.scores, strict=True))
        if isinstance(model, Unigram):
            self.unk, self.byte_fallback = model.unk, model.byte_fallback
        else:
            self.unk, self.byte_fallback = model.kinds.index(Kind.UNKNOWN), Kind.BYTE in model.kinds
            kinds = zip(model.tokens, model.kinds, strict=True)
            self.scores = {token: self.scores[token] for token, k in kinds if k == Kind.NORMAL}
        self._unknown = min(self.scores.values()) - UNKNOWN_PENALTY
        self._max_length = max(map(len, self.scores))

    def edges(self, pretoken: str) -> list[Edge]:
        return list(edges(pretoken, self.scores, self._unknown, self._max_length))

    def steps(self, pretoken: str) -> Iterator[Step]:
        """Viterbi's search, a position at a time. On a tie the longer token wins."""
        totals = {0: 0.0}
        for end, arriving in groupby(self.edges(pretoken), key=lambda edge: edge.end):
            ways = tuple((edge, totals[edge.start] + edge.score) for edge in arriving)
            best, totals[end] = max(ways, key=lambda way: way[1])
            yield Step(end, ways, best)

    def best(self, pretoken: str) -> list[Edge]:
        arrivals = {step.end: step.best for step in self.steps(pretoken)}
        path, at = [], len(pretoken)
        while at:
            path.append(arrivals[at])
            at = arrivals[at].start
        return path[::-1]

    def n_best(self, pretoken: str, n: int) -> list[Segmentation]:
        lattice = self.edges(pretoken)
        paths: dict[int, list[tuple[float, tuple[str, ...]]]] = {0: [(0.0, ())]}
        for end, arriving in groupby(lattice, key=lambda edge: edge.end):
            longer = [
                (score + edge.score, (*tokens, edge.token))
                for edge in arriving
                for score, tokens in paths[edge.start]
            ]
            paths[end] = nlargest(n, longer, key=lambda path: path[0])
        total = _sums([(edge.start, edge.end, edge.score) for edge in lattice], 0)[len(pretoken)]
        return [
            Segmentation(tokens, score, exp(score - total))
            for score, tokens in paths[len(pretoken)]
        ]

    def encode(self, pretoken: str) -> list[int]:
        ids: list[int] = []
        for known, run in groupby(self.best(pretoken), key=lambda edge: edge.token in self.scores):
            tokens = [edge.token for edge in run]
            if known:
                ids += [self.ids[token] for token in tokens]
            else:
                fallback = byte_tokens("".join(tokens), self.ids) if self.byte_fallback else []
                ids += fallback or ([] if self.unk is None else [self.unk])
        return ids
