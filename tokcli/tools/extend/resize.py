"""Gives a model a row for each new token."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokcli.engine.formats.model_folder.source import Source
from tokcli.engine.observer import Observer
from tokcli.engine.weights import writer
from tokcli.engine.weights.model import ModelWeights
from tokcli.engine.weights.tensors import Tensor
from tokcli.tools.extend.extension import Extension
from tokcli.tools.extend.old_text import effects_on_old_text
from tokcli.tools.extend.result import ExtendResult, Init, ResizedWeights

_SAMPLED_ROWS = 4096


def write_model(
    weights: ModelWeights,
    extension: Extension,
    init: Init,
    seed: int,
    observer: Observer,
    source: Source,
) -> ResizedWeights:
    result, conversion = extension.result, extension.conversion
    old_rows = weights.embeddings.shape[0]
    rows = max(old_rows, result.tokenizer.max_id + 1)

    def resize(tensor: Tensor) -> NDArray[Any]:
        return _resized(tensor, old_rows, rows, result, init, seed)

    path, spec, source = conversion.path, conversion.spec, extension.inheriting(source)
    written = writer.write_model(path, spec, source, weights, rows, resize, observer)
    old_text = tuple(effects_on_old_text(result, weights.config, init))
    return ResizedWeights(
        written.tensors, old_rows, rows, init, old_text, written.carried, written.left_out
    )


@np.errstate(all="ignore")  # a bias may be -inf, and its mean then is too
def _resized(
    tensor: Tensor, old_rows: int, rows: int, result: ExtendResult, init: Init, seed: int
) -> NDArray[Any]:
    """The tensor with the new rows filled in. Tied tensors get the same random numbers."""
    axis = tensor.shape.index(old_rows)
    old = np.moveaxis(tensor.array(), axis, 0)
    resized = np.zeros((rows, *old.shape[1:]), old.dtype)
    resized[:old_rows] = old
    sample = old[:: max(1, old_rows // _SAMPLED_ROWS)].astype(np.float64)
    mean, std, random = sample.mean(0), sample.std(0), np.random.default_rng(seed)
    # For reserved tokens, and special ones that lay past the matrix. A row of zeros would outscore
    # real tokens where their logits are negative, as GPT-2's are.
    unplaced = [*result.reserved, *range(old_rows, result.source.max_id + 1)]
    resized[unplaced] = np.asarray(mean, np.float32).astype(old.dtype)
    for token in result.tokens:
        if init == "random":
            row = random.normal(mean, std)
        elif token.old_ids:
            row = old[list(token.old_ids)].astype(np.float64).mean(0)
        else:
            row = mean
        resized[token.id] = np.asarray(row, np.float32).astype(old.dtype)
    return np.ascontiguousarray(np.moveaxis(resized, 0, axis))
