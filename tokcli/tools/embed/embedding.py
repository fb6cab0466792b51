"""Looks up the rows of a text's IDs, and applies positions to them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tokcli.tools.embed.positions import Scheme, Vectors, with_positions
from tokcli.tools.embed.space import EmbeddingSpace, normalized

_BLOCK_TOKENS = 256  # positions are computed in 64 bits, so a whole text at once would be large


@dataclass(frozen=True)
class Embedding:
    """The fields of `EmbedResult` that have the same names."""

    vectors: Vectors
    reversed_vectors: Vectors | None
    cosine_when_reversed: tuple[float, ...]


def embed_ids(space: EmbeddingSpace, ids: Sequence[int], positions: Scheme | None) -> Embedding:
    vectors = np.empty((len(ids), space.size.dim), np.float32)
    first_reversed, cosines = None, list[float]()
    for start in range(0, len(ids), _BLOCK_TOKENS):
        block = slice(start, start + _BLOCK_TOKENS)
        vectors[block] = rows = space.rows(ids[block])
        if positions:
            indexes = start + np.arange(len(rows))
            vectors[block] = with_positions(rows, indexes, positions, space.weights)
            backwards = with_positions(rows, len(ids) - 1 - indexes, positions, space.weights)
            cosines += (normalized(vectors[block]) * normalized(backwards)).sum(1).tolist()
            if first_reversed is None:
                first_reversed = backwards
    return Embedding(vectors, first_reversed, tuple(cosines))
