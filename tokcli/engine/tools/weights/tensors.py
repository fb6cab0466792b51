"""One safetensors file. Its library checks it; the tensors are then mapped where they lie."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokcli.engine.errors import TokcliError

FLOAT_TYPES = {"F64": "float64", "F32": "float32", "F16": "float16", "BF16": "bfloat16"}


def require_extra() -> None:
    try:
        import ml_dtypes  # noqa: F401  # it teaches NumPy bfloat16
        import safetensors  # noqa: F401
    except ImportError:
        raise TokcliError("Weights need the embed extra: pip install 'tokcli[embed]'") from None


@dataclass(frozen=True)
class Tensor:
    name: str
    path: str
    dtype: str
    shape: tuple[int, ...]
    start: int
    size: int

    def bytes(self) -> NDArray[np.uint8]:
        if not self.size:
            return np.zeros(0, np.uint8)
        return np.asarray(np.memmap(self.path, np.uint8, "r", self.start, self.size))

    def array(self) -> NDArray[Any]:
        if self.dtype not in FLOAT_TYPES:
            raise TokcliError(
                f"{self.name} in {self.path} is quantized ({self.dtype}). "
                "Give weights in float32, float16 or bfloat16."
            )
        return self.bytes().view(FLOAT_TYPES[self.dtype]).reshape(self.shape)


@dataclass(frozen=True)
class Shard:
    name: str
    metadata: dict[str, str] | None
    tensors: dict[str, Tensor]  # in the order of their bytes


def read_shard(path: str) -> Shard:
    from safetensors import SafetensorError, safe_open

    with open(path, "rb") as file:
        try:
            with safe_open(path, "np") as checked:
                metadata = checked.metadata()
        except SafetensorError as error:
            raise TokcliError(
                f"{path} is cut, damaged or not safetensors ({error}). Fetch it again."
            ) from None
        length = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(length))
    header.pop("__metadata__", None)
    tensors = {}
    for name, entry in sorted(header.items(), key=lambda item: item[1]["data_offsets"]):
        start, end = entry["data_offsets"]
        shape = tuple(entry["shape"])
        tensors[name] = Tensor(name, path, entry["dtype"], shape, 8 + length + start, end - start)
    return Shard(os.path.basename(path), metadata, tensors)
