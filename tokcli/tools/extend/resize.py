"""Writes a copy of a model with a row for each new token. It needs no PyTorch."""

from __future__ import annotations

import json
import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from tokcli.engine.errors import Option, OptionError, TokcliError
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.util.filenames import CONFIG
from tokcli.engine.weights.model import INDEX_FILE, MODEL_CONFIG, ModelWeights
from tokcli.engine.weights.tensors import SafetensorsFile, Tensor
from tokcli.tools.extend.extension import Extension
from tokcli.tools.extend.result import ExtendResult, ExtensionToken, Init, ResizedWeights

_COPY_BYTES = 16 << 20
_SAMPLED_ROWS = 4096
_GENERATION = "generation_config.json"
_COPIED_FILES = ("preprocessor_config.json", CONFIG)


@dataclass
class _FinalPathObserver(Observer):
    """Passes on warnings, with the temporary folder's path replaced by the final one."""

    observer: Observer
    temporary: Path
    folder: Path

    def warning(self, message: str) -> None:
        self.observer.warning(message.replace(str(self.temporary), str(self.folder)))


def check_folder(path: str) -> None:
    """The copy gets a folder of its own, so that no original and no stale shard is in it."""
    if os.path.exists(path) and not (os.path.isdir(path) and not os.listdir(path)):
        raise TokcliError(f"{path} exists, and a model is never overwritten. Name a new folder.")
    if not os.path.exists(path) and Path(path).suffix in (".json", ".model", ".tiktoken", ".gguf"):
        raise OptionError(
            "With {}, {} names a folder, not a file such as {}.",
            Option("weights"),
            Option("output"),
            path,
        )


def write_model(
    weights: ModelWeights, extension: Extension, init: Init, seed: int, observer: Observer = SILENT
) -> ResizedWeights:
    """Writes the weights and the tokenizer to a temporary folder, and then renames that."""
    result = extension.result
    folder = Path(extension.conversion.path).resolve()
    shards, old_rows = weights.shards(), weights.embeddings.shape[0]
    rows = max(old_rows, result.tokenizer.max_id + 1)
    per_token = {
        name: t for shard in shards for name, t in shard.tensors.items() if weights.is_per_token(t)
    }
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", suffix=".partial", dir=folder.parent) as scratch:
        temporary = Path(scratch, "model")
        temporary.mkdir()
        observer.begin("Copying", sum(t.nbytes for s in shards for t in s.tensors.values()), "B")
        for shard in shards:
            resized = {
                name: _resized(tensor, old_rows, rows, result.tokens, init, seed)
                for name, tensor in shard.tensors.items()
                if name in per_token
            }
            with open(temporary / shard.name, "wb") as file:
                _write_shard(file, shard, resized, observer)
        observer.end()
        _write_configs(weights, temporary, result, list(per_token.values()), rows)
        replace(extension.conversion, path=str(temporary)).write(
            _FinalPathObserver(observer, temporary, folder)
        )
        with suppress(FileNotFoundError):
            folder.rmdir()  # it is empty, and Windows would not rename onto it
        temporary.rename(folder)
    return ResizedWeights(tuple(per_token), old_rows, rows, init)


@np.errstate(all="ignore")  # a bias may be -inf, and its mean then is too
def _resized(
    tensor: Tensor,
    old_rows: int,
    rows: int,
    tokens: Sequence[ExtensionToken],
    init: Init,
    seed: int,
) -> NDArray[Any]:
    """The tensor with the rows of `tokens` filled in. Tied tensors get the same random numbers."""
    axis = tensor.shape.index(old_rows)
    old = np.moveaxis(tensor.array(), axis, 0)
    resized = np.zeros((rows, *old.shape[1:]), old.dtype)
    resized[:old_rows] = old
    sample = old[:: max(1, old_rows // _SAMPLED_ROWS)].astype(np.float64)
    mean, std, random = sample.mean(0), sample.std(0), np.random.default_rng(seed)
    for token in tokens:
        if init == "random":
            row = random.normal(mean, std)
        elif token.old_ids:
            row = old[list(token.old_ids)].astype(np.float64).mean(0)
        else:
            row = mean
        resized[token.id] = np.asarray(row, np.float32).astype(old.dtype)
    return np.ascontiguousarray(np.moveaxis(resized, 0, axis))


def _write_shard(
    file: BinaryIO, shard: SafetensorsFile, resized: Mapping[str, NDArray[Any]], observer: Observer
) -> None:
    """Other tensors are copied as bytes, so any type will do and no shard is held in memory."""
    header: dict[str, Any] = {"__metadata__": shard.metadata} if shard.metadata else {}
    end = 0
    for name, tensor in shard.tensors.items():
        array = resized.get(name)
        shape, size = (
            (tensor.shape, tensor.nbytes) if array is None else (array.shape, array.nbytes)
        )
        header[name] = {"dtype": tensor.dtype, "shape": shape, "data_offsets": [end, end + size]}
        end += size
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    file.write(len(text).to_bytes(8, "little") + text)
    for name, tensor in shard.tensors.items():
        if name in resized:
            file.write(resized[name].reshape(-1).view(np.uint8).data)
            observer.advance(tensor.nbytes)
            continue
        for start in range(0, tensor.nbytes, _COPY_BYTES):
            observer.advance(
                file.write(tensor.read(start, min(_COPY_BYTES, tensor.nbytes - start)).data)
            )


def _write_configs(
    weights: ModelWeights, folder: Path, result: ExtendResult, per_token: list[Tensor], rows: int
) -> None:
    old_rows = weights.embeddings.shape[0]
    for name in _COPIED_FILES:
        if path := weights.file(name):
            shutil.copyfile(path, folder / name)
    old, new = result.source.roles, result.tokenizer.roles
    changed = [role for role in ("bos", "eos", "pad") if new.get(role) != old.get(role)]
    roles = {f"{role}_token_id": new.get(role) for role in changed}
    files = {
        name: _with_size(config, old_rows, rows) | roles
        for name in (MODEL_CONFIG, _GENERATION)
        if (config := weights.read_config(name))
    }
    if weights.index:
        stated = weights.index.get("metadata")
        totals = dict(stated) if isinstance(stated, dict) else {}
        amounts = {
            "total_size": sum(tensor.nbytes for tensor in per_token),
            "total_parameters": sum(int(np.prod(tensor.shape)) for tensor in per_token),
        }
        for key, amount in amounts.items():
            if isinstance(totals.get(key), int):
                totals[key] += amount // old_rows * (rows - old_rows)
        files[INDEX_FILE] = weights.index | {"metadata": totals}
    for name, values in files.items():
        (folder / name).write_text(json.dumps(values, indent=2) + "\n")


def _with_size(config: Mapping[str, Any], old_rows: int, rows: int) -> dict[str, Any]:
    """A multimodal model keeps its size in a nested configuration."""
    updated = dict(config)
    for key, value in config.items():
        if isinstance(value, dict):
            updated[key] = _with_size(value, old_rows, rows)
        elif "vocab_size" in key and value == old_rows:
            updated[key] = rows
    return updated
