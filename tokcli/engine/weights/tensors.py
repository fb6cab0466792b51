"""One safetensors file. Its library checks it; the tensors are then read as they are needed.

They are not mapped, since a mapped file that shrinks kills the process.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokcli.engine.errors import TokcliError, install_command

FLOAT_TYPES = {"F64": "float64", "F32": "float32", "F16": "float16", "BF16": "bfloat16"}
_MAX_MAGNITUDE = 1e9  # so that a product of two lengths fits in float32


def require_extra() -> None:
    try:
        import ml_dtypes  # noqa: F401  # it teaches NumPy bfloat16
        import safetensors  # noqa: F401
    except ImportError:
        raise TokcliError(f"Weights need the embed extra: {install_command('embed')}") from None


@dataclass(frozen=True)
class Tensor:
    name: str
    path: str
    dtype: str
    shape: tuple[int, ...]
    start: int

    @property
    def nbytes(self) -> int:
        bits = re.search(r"\d+", self.dtype)  # as in BF16 and F8_E4M3; only BOOL has none
        return prod(self.shape) * (int(bits[0]) if bits else 8) // 8

    @property
    def float_type(self) -> str:
        if self.dtype not in FLOAT_TYPES:
            raise TokcliError(
                f"{self.name} in {self.path} is quantized ({self.dtype}). "
                "Give weights in float32, float16 or bfloat16."
            )
        return FLOAT_TYPES[self.dtype]

    def read(self, offset: int, size: int) -> NDArray[np.uint8]:
        data = np.fromfile(self.path, np.uint8, size, offset=self.start + offset)
        if len(data) < size:
            raise TokcliError(f"{self.path} shrank while it was being read. Run again.")
        return data

    def array(self) -> NDArray[Any]:
        return self.read(0, self.nbytes).view(self.float_type).reshape(self.shape)

    def rows(self, indexes: Sequence[int]) -> NDArray[Any]:
        """Rows of a matrix, with one read for each run of consecutive ones."""
        distinct, order = np.unique(indexes, return_inverse=True)
        runs = np.split(distinct, np.flatnonzero(np.diff(distinct) > 1) + 1)
        size = self.nbytes // self.shape[0]
        data = np.concatenate([self.read(int(run[0]) * size, len(run) * size) for run in runs])
        return data.view(self.float_type).reshape(len(distinct), -1)[order]

    def vectors(self, indexes: Sequence[int]) -> NDArray[np.float32]:
        """Those rows as float32, which are refused unless it is safe to compute with them."""
        with np.errstate(all="ignore"):
            rows = self.rows(indexes).astype(np.float32, copy=False)
        if not -_MAX_MAGNITUDE < rows.min() <= rows.max() < _MAX_MAGNITUDE:
            raise TokcliError(
                f"{self.name} in {self.path} is damaged: it holds NaN or huge values. "
                "Fetch it again."
            )
        return rows


@dataclass(frozen=True)
class SafetensorsFile:
    name: str
    metadata: dict[str, str] | None
    tensors: dict[str, Tensor]  # in the order of their bytes


def read_safetensors(path: str) -> SafetensorsFile:
    """The library checks that the tensors lie back to back, so each starts where the last ends."""
    from safetensors import SafetensorError, safe_open

    with open(path, "rb") as file:  # for the usual error if it cannot be read
        start = 8 + int.from_bytes(file.read(8), "little")
    tensors = {}
    try:
        with safe_open(path, "np") as opened:
            for name in opened.offset_keys():
                entry = opened.get_slice(name)
                dtype, shape = entry.get_dtype(), tuple(entry.get_shape())
                tensors[name] = Tensor(name, path, dtype, shape, start)
                start += tensors[name].nbytes
            return SafetensorsFile(os.path.basename(path), opened.metadata(), tensors)
    except SafetensorError as error:
        raise TokcliError(
            f"{path} is cut, damaged or not safetensors ({error!s:.120}). Fetch it again."
        ) from None
