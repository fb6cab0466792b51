"""One text on its way into a model."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tokcli.engine.errors import TokcliError
from tokcli.tools.embed.positions import Scheme, Vectors, with_positions
from tokcli.tools.embed.space import EmbeddingSpace, Metric, Neighbor, normalized, pairwise_scores

MAX_VALUES = 1 << 26  # tokens × dimension
MAX_COMPARED_TOKENS = 1024
_BLOCK = 256  # tokens at a time, since positions are worked out in wider numbers


@dataclass(frozen=True)
class Embedding:
    ids: list[int]
    vectors: Vectors  # with positions, if they were asked for
    # With positions: the first tokens' vectors if the text ran backwards, and for every token the
    # cosine between its two vectors.
    mirrored: Vectors | None
    mirror_cosines: list[float]
    neighbors: dict[int, list[Neighbor]]
    similarity: Vectors | None


def check_length(ids: list[int], limit: int, ending: str) -> None:
    if len(ids) > limit:
        raise TokcliError(f"The text has {len(ids):,} tokens, and at most {limit:,} {ending}.")


def embed(
    space: EmbeddingSpace,
    ids: list[int],
    *,
    positions: Scheme | None = None,
    neighbors: int = 0,
    similarity: bool = False,
    metric: Metric = "cosine",
) -> Embedding:
    """Neighbours are those of the plain rows, and the similarity is that of the final vectors."""
    check_length(ids, MAX_VALUES // space.size.dim, "are embedded. Give a shorter one")
    if neighbors or similarity:
        check_length(ids, MAX_COMPARED_TOKENS, "are compared. Give a shorter one")
    vectors = np.empty((len(ids), space.size.dim), np.float32)
    mirrored, cosines = None, list[float]()
    for start in range(0, len(ids), _BLOCK):
        block = slice(start, start + _BLOCK)
        vectors[block] = rows = space.rows(ids[block])
        if positions:
            indexes = start + np.arange(len(rows))
            vectors[block] = with_positions(rows, indexes, positions, space.model)
            backwards = with_positions(rows, len(ids) - 1 - indexes, positions, space.model)
            cosines += (normalized(vectors[block]) * normalized(backwards)).sum(1).tolist()
            mirrored = backwards if mirrored is None else mirrored
    distinct = list(dict.fromkeys(ids)) if neighbors else []
    skipped = [{id} for id in distinct]
    near = space.nearest(space.rows(distinct), skipped, neighbors, metric) if distinct else []
    grid = pairwise_scores(vectors, vectors, metric) if similarity else None
    return Embedding(ids, vectors, mirrored, cosines, dict(zip(distinct, near, strict=True)), grid)
