"""Writes a copy of a model for a changed vocabulary. It needs no PyTorch."""

from __future__ import annotations

import json
import math
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from tokcli.engine.conversion.saving import piece_model_for
from tokcli.engine.errors import TokcliError
from tokcli.engine.formats.model_folder.model_config import model_config
from tokcli.engine.formats.model_folder.source import Source
from tokcli.engine.formats.model_folder.writer import (
    dump_json,
    folder_files,
    warn_of_loaders,
    write_files,
)
from tokcli.engine.observer import Observer
from tokcli.engine.spec import Spec
from tokcli.engine.util.filenames import CONFIG, GENERATION_CONFIG, MODEL_CONFIG
from tokcli.engine.weights.model import INDEX_FILE, ModelWeights
from tokcli.engine.weights.new_folder import new_folder
from tokcli.engine.weights.other_files import OtherFiles, other_files
from tokcli.engine.weights.tensors import SafetensorsFile, Tensor

_COPY_BYTES = 16 << 20
_PROCESSOR_TEMPLATE = "chat_template.json"
_PROCESSOR_FILES = (_PROCESSOR_TEMPLATE, "processor_config.json", "preprocessor_config.json")


@dataclass(frozen=True)
class WrittenModel:
    """The `tensors` that have a row for each token, and what became of the model's other files."""

    tensors: tuple[str, ...]
    carried: tuple[str, ...]
    left_out: tuple[str, ...]


def write_model(
    path: str,
    spec: Spec,
    source: Source,
    weights: ModelWeights,
    rows: int,
    resize: Callable[[Tensor], NDArray[Any]],
    observer: Observer,
) -> WrittenModel:
    """Writes the tokenizer `spec` and its model to a temporary folder, and then renames that.

    `resize` gives the new values, with `rows` rows, of each tensor that has a row for each token.
    """
    shards = weights.shards()
    per_token = {
        name: t for shard in shards for name, t in shard.tensors.items() if weights.is_per_token(t)
    }
    old_rows = weights.embeddings.shape[0]
    shapes = {name: _new_shape(tensor.shape, old_rows, rows) for name, tensor in per_token.items()}
    source = _with_settings_of(weights, source)
    piece_model = piece_model_for(spec)
    files = folder_files(spec, source, piece_model)
    if weights.config:
        config = model_config(weights.config, spec, source, old_rows, rows)
        files[MODEL_CONFIG] = dump_json(config)
    if weights.index:
        files[INDEX_FILE] = dump_json(_index(weights, list(per_token.values()), rows))
    files |= _processor_files(weights, spec, source)
    others = other_files(weights, {*files, *(shard.name for shard in shards)})
    if others.unreachable and weights.folder.has_failed:
        raise TokcliError(
            f"The hub failed before any {others.unreachable[0]} of {weights.name} was fetched, so "
            "the copy would be incomplete.\nNothing was written. Try again later."
        )

    with new_folder(path) as temporary:
        write_files(temporary, files)
        for name, original in others.carried.items():
            (temporary / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(original, temporary / name)
        observer.begin("Copying", sum(t.nbytes for s in shards for t in s.tensors.values()), "B")
        for shard in shards:
            with open(temporary / shard.name, "wb") as file:
                _write_shard(file, shard, shapes, resize, observer)
        observer.end()
    _warn_of_missing_files(weights, others, observer)
    warn_of_loaders(spec, path, files, piece_model, observer)
    return WrittenModel(tuple(per_token), tuple(others.carried), others.stale)


def _with_settings_of(weights: ModelWeights, source: Source) -> Source:
    """`source` with the model's configs, which override those of a tokenizer from elsewhere."""
    files = {name: data for name, data in source.files.items() if name != GENERATION_CONFIG}
    for name in (MODEL_CONFIG, GENERATION_CONFIG):
        if config := weights.read_config(name):
            files[name] = dump_json(config)
    if own := weights.read_config(CONFIG):
        settings = source.json(CONFIG)
        for key in ("tokenizer_class", "model_input_names"):
            settings.pop(key, None)
        files[CONFIG] = dump_json(settings | own)
    return replace(source, files=files)


def _processor_files(weights: ModelWeights, spec: Spec, source: Source) -> dict[str, bytes]:
    """New versions of the processor's configs that name a renamed token or hold the template."""
    configs = {}
    for name in _PROCESSOR_FILES if source.new_names else ():
        if (config := source.renamed(old := weights.read_config(name))) != old:
            configs[name] = config
    if source.chat_stops and weights.file(_PROCESSOR_TEMPLATE):
        configs[_PROCESSOR_TEMPLATE] = {"chat_template": spec.chat_templates["default"]}
    return {name: dump_json(config) for name, config in configs.items()}


def _warn_of_missing_files(weights: ModelWeights, others: OtherFiles, observer: Observer) -> None:
    if others.broken:
        names = ", ".join(others.broken[:5])
        observer.warning(f"In {weights.name}, {names} leads to no file, so the copy lacks it.")
    if others.unreachable:
        observer.warning(
            f"Offline, the copy lacks any file of {weights.name} that is not cached, such as "
            f"{others.unreachable[0]}. Run online for a whole one."
        )
    elif not others.is_listed:
        observer.notice(
            f"The files of {weights.name} are not listed, so only the usual ones were carried over."
        )


def _index(weights: ModelWeights, per_token: list[Tensor], rows: int) -> dict[str, Any]:
    old_rows, stated = weights.embeddings.shape[0], weights.index.get("metadata")
    totals = dict(stated) if isinstance(stated, dict) else {}
    amounts = {
        "total_size": sum(tensor.nbytes for tensor in per_token),
        "total_parameters": sum(math.prod(tensor.shape) for tensor in per_token),
    }
    for key, amount in amounts.items():
        if isinstance(totals.get(key), int):
            totals[key] += amount // old_rows * (rows - old_rows)
    return weights.index | {"metadata": totals}


def _new_shape(shape: tuple[int, ...], old_rows: int, rows: int) -> tuple[int, ...]:
    axis = shape.index(old_rows)
    return (*shape[:axis], rows, *shape[axis + 1 :])


def _write_shard(
    file: BinaryIO,
    shard: SafetensorsFile,
    new_shapes: Mapping[str, tuple[int, ...]],
    resize: Callable[[Tensor], NDArray[Any]],
    observer: Observer,
) -> None:
    """One resized tensor at a time is in memory. The others are copied as bytes, of any type."""
    header: dict[str, Any] = {"__metadata__": shard.metadata} if shard.metadata else {}
    end = 0
    for name, tensor in shard.tensors.items():
        shape = new_shapes.get(name, tensor.shape)
        size = replace(tensor, shape=shape).nbytes
        header[name] = {"dtype": tensor.dtype, "shape": shape, "data_offsets": [end, end + size]}
        end += size
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    file.write(len(text).to_bytes(8, "little") + text)
    for name, tensor in shard.tensors.items():
        if name in new_shapes:
            file.write(resize(tensor).reshape(-1).view(np.uint8).data)
            observer.advance(tensor.nbytes)
            continue
        for start in range(0, tensor.nbytes, _COPY_BYTES):
            observer.advance(
                file.write(tensor.read(start, min(_COPY_BYTES, tensor.nbytes - start)).data)
            )
