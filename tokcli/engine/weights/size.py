"""How large an embedding matrix is, whether a model has it or not."""

from __future__ import annotations

from dataclasses import dataclass

DTYPE_BITS = {
    **{"float64": 64, "float32": 32, "float16": 16, "bfloat16": 16},
    **{"float8": 8, "int8": 8, "int4": 4},
}


@dataclass(frozen=True)
class MatrixSize:
    rows: int
    dim: int
    dtype: str
    parameters: int
    bytes: int

    @classmethod
    def of(cls, rows: int, dim: int, dtype: str) -> MatrixSize:
        return cls(rows, dim, dtype, rows * dim, -(-rows * dim * DTYPE_BITS[dtype] // 8))
