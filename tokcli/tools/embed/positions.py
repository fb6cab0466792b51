"""The three ways in which a model learns where in the text a token stands."""

from __future__ import annotations

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from tokcli.engine.errors import Option, OptionError, TokcliError
from tokcli.engine.weights.model import ModelWeights

Scheme = Literal["learned", "sinusoidal", "rope"]
Vectors = NDArray[np.float32]
Indexes = NDArray[np.intp]  # of tokens in a text, from 0

SCHEME_NOTES = {
    "learned": "The model adds a learned row for each position to the token's own.",
    "sinusoidal": "A fixed wave for each position is added to the token's row, as in the first "
    "Transformer. This model may use another scheme.",
    "rope": "RoPE turns each pair of values by an angle that grows with the position. Real models "
    "rotate queries and keys inside attention, not these rows: this only shows the idea.",
}
_BASE = 10_000.0


def with_positions(
    rows: Vectors, indexes: Indexes, scheme: Scheme, weights: ModelWeights
) -> Vectors:
    width = rows.shape[1]
    if scheme == "learned":
        return rows + learned(weights, indexes)
    if width % 2:
        raise OptionError(
            "{} works on pairs, and these rows have {} values.", Option("positions", scheme), width
        )
    return rows + sinusoidal(indexes, width) if scheme == "sinusoidal" else rotated(rows, indexes)


def learned(weights: ModelWeights, indexes: Indexes) -> Vectors:
    if (found := weights.positions()) is None:
        raise OptionError(
            "{} has no learned positions. Try {} or rope.",
            weights.name,
            Option("positions", "sinusoidal"),
        )
    tensor, first = found
    count = max(tensor.shape[0] - first, 0)
    if indexes.max() >= count:
        raise TokcliError(
            f"The text has more tokens than the {count:,} positions that {weights.name} has "
            "learned. Give a shorter one."
        )
    return tensor.vectors((first + indexes).tolist())


def sinusoidal(indexes: Indexes, width: int) -> Vectors:
    """Sines in the even columns and cosines in the odd, as in "Attention Is All You Need"."""
    angles = _angles(indexes, width)
    return np.stack([np.sin(angles), np.cos(angles)], -1).reshape(-1, width).astype(np.float32)


def rotated(rows: Vectors, indexes: Indexes) -> Vectors:
    """RoPE: each pair of neighbouring columns is a point, turned further at each position."""
    turned = (rows[:, 0::2] + 1j * rows[:, 1::2]) * np.exp(1j * _angles(indexes, rows.shape[1]))
    return np.stack([turned.real, turned.imag], -1).reshape(rows.shape).astype(np.float32)


def _angles(indexes: Indexes, width: int) -> NDArray[np.float64]:
    return np.outer(indexes, _BASE ** (-np.arange(0, width, 2) / width))
