"""One text on its way into a model."""

from __future__ import annotations

from dataclasses import dataclass

from tokcli.engine.errors import TokcliError
from tokcli.engine.tools.embed.positions import Scheme, Vectors, with_positions
from tokcli.engine.tools.embed.space import Metric, Neighbor, Space, compared, unit

MOST_VALUES = 1 << 26  # tokens × dimension
MOST_COMPARED = 1024


@dataclass(frozen=True)
class Embedding:
    ids: list[int]
    vectors: Vectors  # with positions, if they were asked for
    # Each token's vector if the same tokens stood in the opposite order.
    mirrored: Vectors | None
    neighbors: dict[int, list[Neighbor]]
    similarity: Vectors | None

    def mirror_cosines(self) -> list[float]:
        mirrored = self.vectors if self.mirrored is None else self.mirrored
        cosines: list[float] = (unit(self.vectors) * unit(mirrored)).sum(1).tolist()
        return cosines


def check_length(ids: list[int], limit: int, ending: str) -> None:
    if len(ids) > limit:
        raise TokcliError(f"The text has {len(ids):,} tokens, and at most {limit:,} {ending}.")


def embed(
    space: Space,
    ids: list[int],
    *,
    positions: Scheme | None = None,
    neighbors: int = 0,
    similarity: bool = False,
    metric: Metric = "cosine",
) -> Embedding:
    """Neighbours are those of the plain rows, and the similarity is that of the final vectors."""
    check_length(ids, MOST_VALUES // space.size.dim, "are embedded. Give a shorter one")
    if neighbors or similarity:
        check_length(ids, MOST_COMPARED, "are compared. Give a shorter one")
    rows = vectors = space.rows(ids)
    mirrored = None
    if positions:
        vectors = with_positions(rows, positions, space.model)
        mirrored = with_positions(rows[::-1], positions, space.model)[::-1]
    distinct = list(dict.fromkeys(ids)) if neighbors else []
    skipped = [{id} for id in distinct]
    near = space.nearest(space.rows(distinct), skipped, neighbors, metric) if distinct else []
    grid = compared(vectors, vectors, metric) if similarity else None
    return Embedding(ids, vectors, mirrored, dict(zip(distinct, near, strict=True)), grid)
