"""The three ways in which a model learns where in the text a token stands."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from tokcli.engine.errors import TokcliError
from tokcli.engine.tools.weights.model import Model

Scheme = Literal["learned", "sinusoidal", "rope"]
Vectors = NDArray[np.float32]

BASE = 10_000.0
_LARGEST = 1e12  # far above any weight, and sums of squares still fit in 32 bits


def as_vectors(rows: NDArray[Any], model: Model) -> Vectors:
    with np.errstate(all="ignore"):
        vectors = rows.astype(np.float32)
    if not -_LARGEST < vectors.min() <= vectors.max() < _LARGEST:
        raise TokcliError(f"{model.name} is damaged: it holds NaN or huge values. Fetch it again.")
    return vectors


def with_positions(rows: Vectors, scheme: Scheme, model: Model) -> Vectors:
    count, width = rows.shape
    if scheme == "learned":
        return rows + learned(model, count)
    if width % 2:
        raise TokcliError(
            f"--positions {scheme} works on pairs, and these rows have {width} values."
        )
    return rows + sinusoidal(count, width) if scheme == "sinusoidal" else rotated(rows)


def learned(model: Model, count: int) -> Vectors:
    if (found := model.positions()) is None:
        raise TokcliError(
            f"{model.name} has no learned positions. Try --positions sinusoidal or rope."
        )
    table = found[0].array()[found[1] :]
    if count > len(table):
        raise TokcliError(
            f"The text has {count:,} tokens, and {model.name} has learned {len(table):,} "
            "positions. Give a shorter text."
        )
    return as_vectors(table[:count], model)


def sinusoidal(count: int, width: int) -> Vectors:
    """Sines in the even columns and cosines in the odd, as in "Attention Is All You Need"."""
    angles = _angles(count, width)
    return np.stack([np.sin(angles), np.cos(angles)], -1).reshape(count, width).astype(np.float32)


def rotated(rows: Vectors) -> Vectors:
    """RoPE: each pair of neighbouring columns is a point, turned further at each position."""
    turned = (rows[:, 0::2] + 1j * rows[:, 1::2]) * np.exp(1j * _angles(*rows.shape))
    return np.stack([turned.real, turned.imag], -1).reshape(rows.shape).astype(np.float32)


def _angles(count: int, width: int) -> NDArray[np.float64]:
    return np.outer(np.arange(count), BASE ** (-np.arange(0, width, 2) / width))
