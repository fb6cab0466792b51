"""A model's embedding matrix, with the tokenizer whose IDs number its rows."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np

from tokcli.engine.errors import Option, OptionError, TokcliError
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.weights.model import ModelWeights
from tokcli.engine.weights.size import MatrixSize
from tokcli.tools.embed.positions import Vectors

Metric = Literal["cosine", "dot", "euclidean"]

_BLOCK_ROWS = 4096
_SIGN = re.compile(r"(?:^|\s)([-+−])(?:\s|$)")


@dataclass(frozen=True)
class Neighbor:
    """A token, and its score by the metric. Of Euclidean distances, the lowest is the nearest."""

    id: int
    text: str
    score: float


@dataclass(frozen=True)
class Term:
    """A word of an analogy, with the sign 1 or -1. Its vector is the mean of the rows of `ids`."""

    word: str
    sign: int
    ids: tuple[int, ...]


@dataclass(frozen=True)
class Analogy:
    """A sum of words, and the tokens that are nearest to it."""

    expression: str
    terms: tuple[Term, ...]
    results: tuple[Neighbor, ...]

    def to_dict(self) -> dict[str, Any]:
        return {
            "expression": self.expression,
            "terms": [asdict(term) | {"ids": list(term.ids)} for term in self.terms],
            "results": [asdict(result) for result in self.results],
        }


def normalized(vectors: Vectors) -> Vectors:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return (vectors / np.where(lengths == 0, 1, lengths)).astype(np.float32, copy=False)


def pairwise_scores(left: Vectors, right: Vectors, metric: Metric) -> Vectors:
    """Each of `left` against each of `right`. For a distance, less is nearer."""
    if metric == "cosine":
        return normalized(left) @ normalized(right).T
    if metric == "dot":
        return left @ right.T
    a, b = left.astype(np.float64), right.astype(np.float64)  # the terms nearly cancel
    squares = (a * a).sum(1)[:, None] + (b * b).sum(1) - 2 * a @ b.T
    distances: Vectors = np.sqrt(np.maximum(squares, 0)).astype(np.float32)
    return distances


class EmbeddingSpace:
    def __init__(self, tokenizer: Tokenizer, weights: ModelWeights) -> None:
        self.tokenizer, self.weights = tokenizer, weights
        rows, dim = weights.embeddings.shape
        self.size = MatrixSize.of(rows, dim, weights.embeddings.float_type)

    def rows(self, ids: Sequence[int]) -> Vectors:
        if (id := max(ids)) >= self.size.rows:
            raise TokcliError(
                f"{self.tokenizer.vocabulary.text(id)!r} has the ID {id}, and {self.weights.name} "
                f"has only {self.size.rows:,} rows. Leave that token out, or give a resized model."
            )
        return self.weights.embeddings.vectors(ids)

    def neighbors(
        self, ids: Sequence[int], count: int, metric: Metric
    ) -> tuple[tuple[Neighbor, ...], ...]:
        """For each of `ids`, the `count` other tokens whose rows are nearest to its row."""
        distinct = list(dict.fromkeys(ids))
        nearest = self._nearest(self.rows(distinct), [{id} for id in distinct], count, metric)
        by_id = dict(zip(distinct, map(tuple, nearest), strict=True))
        return tuple(by_id[id] for id in ids)

    def _nearest(
        self, queries: Vectors, skipped: Sequence[Collection[int]], count: int, metric: Metric
    ) -> list[list[Neighbor]]:
        """The matrix is read a block at a time. Rows that no token has are left out."""
        vocabulary, sign = self.tokenizer.vocabulary, 1 if metric == "euclidean" else -1
        known = np.array([id for id in vocabulary if id < self.size.rows])
        kept = count + max(map(len, skipped), default=0)
        ids = np.empty((len(queries), 0), np.int64)
        costs = np.empty((len(queries), 0), np.float32)
        for start in range(0, len(known), _BLOCK_ROWS):
            block = known[start : start + _BLOCK_ROWS]
            costs = np.hstack(
                [costs, sign * pairwise_scores(queries, self.rows(block.tolist()), metric)]
            )
            ids = np.hstack([ids, np.tile(block, (len(queries), 1))])
            best = np.argsort(costs, kind="stable")[:, :kept]
            ids, costs = np.take_along_axis(ids, best, 1), np.take_along_axis(costs, best, 1)
        return [
            [
                Neighbor(id, vocabulary.text(id), sign * cost)
                for id, cost in zip(own_ids, own_costs, strict=True)
                if id not in skip
            ][:count]
            for own_ids, own_costs, skip in zip(ids.tolist(), costs.tolist(), skipped, strict=True)
        ]

    def analogy(self, expression: str, count: int, metric: Metric) -> Analogy:
        """As is usual, the words themselves are no results, and the cosine sums unit vectors."""
        parts = [part.strip() for part in _SIGN.split(f"+ {expression}")[1:]]
        if len(parts) < 4 or not all(parts):
            raise OptionError(
                "{} {} is no sum of words. "
                'Put spaces around each sign, as in "king - man + woman".',
                Option("analogy"),
                repr(expression),
            )
        terms = tuple(
            Term(word, 1 if sign == "+" else -1, self._word_ids(word))
            for sign, word in zip(parts[::2], parts[1::2], strict=True)
        )
        vectors = np.stack([term.sign * self.rows(term.ids).mean(0) for term in terms])
        query = (normalized(vectors) if metric == "cosine" else vectors).sum(0, keepdims=True)
        used = {id for term in terms for id in term.ids}
        return Analogy(expression, terms, tuple(self._nearest(query, [used], count, metric)[0]))

    def _word_ids(self, word: str) -> tuple[int, ...]:
        """The word with a space before it, as in mid-text, unless it is fewer tokens without."""
        ids = min(map(self.tokenizer.encode, (f" {word}", word)), key=len)
        if not ids or self.tokenizer.unk_id in ids:
            raise TokcliError(f"{self.tokenizer.name} does not know {word!r}. Try another word.")
        return tuple(ids)
