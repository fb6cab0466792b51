"""Ranks tokens by how little their rows of a model's matrix seem to have been trained.

The indicators are those of Land and Bartolo, "Fishing for Magikarp" (arXiv 2405.05417). Training
pushes the output rows of all tokens that never occur in one direction, so such a row is near by
cosine to the mean of rows that are known to be unused. An input row that is not also an output row
is only shrunk by weight decay, so it is short.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from tokcli.engine.observer import Observer
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.weights.locate import open_weights
from tokcli.engine.weights.model import ModelWeights
from tokcli.engine.weights.tensors import Tensor
from tokcli.tools.info.new_rows import new_rows
from tokcli.tools.info.result import Indicator, Reference, Untrained, UntrainedToken
from tokcli.tools.info.rows import Rows, blocks, ids_with_rows, lengths

_RANKED = 20
_LISTED_NEW_ROWS = 20
_HEAD = re.compile(r"(^|\.)(lm_head|embed_out)\.weight$|^output\.weight$")
_PLACEHOLDER = re.compile(r"(?i)[\[<]\|?(unused|reserved|special|extra|pad)[a-z_]*\d+\|?[\]>]")
_COINCIDING = 0.98  # a cosine
_MAX_COMPARED_SPECIALS = 2048
_FIRST_BYTE_NOT_IN_UTF8 = 0xF5


def find_untrained(
    tokenizer: Tokenizer, weights: ModelWeights, offline: bool, observer: Observer
) -> Untrained:
    vocabulary = tokenizer.vocabulary
    head = _untied_head(weights, offline, observer)
    fresh = new_rows(tokenizer, weights.embeddings)
    matrix = head or weights.embeddings
    reference, reference_ids = _reference(tokenizer, matrix, set(fresh))
    indicator: Indicator = "cosine_distance"
    if reference is not None:
        scores = _cosine_distances(matrix, matrix.vectors(reference_ids).mean(0))
    elif head is not None:
        indicator, matrix = "norm", weights.embeddings
        scores = np.concatenate([lengths(block) for block in blocks(matrix)])
    else:
        reference, reference_ids = "all_rows", range(matrix.shape[0])
        scores = _cosine_distances(matrix, _mean_row(matrix))

    def token(id: int) -> UntrainedToken:
        score = float(scores[id])
        return UntrainedToken(id, vocabulary.text(id), vocabulary.kind(id), score, fresh.get(id))

    # Reference rows are unused by definition, so only the special tokens among them are listed.
    left_out = {*fresh, *(() if reference in ("all_rows", "special_tokens") else reference_ids)}
    ordinary: list[int] = []
    special: list[int] = []
    for id in np.argsort(scores, kind="stable").tolist():
        if id in vocabulary and id not in left_out and _is_worth_listing(tokenizer, id):
            (special if vocabulary.kind(id) == "special" else ordinary).append(id)
            if len(ordinary) == _RANKED:
                break
    listed = sorted(fresh, key=lambda id: (not _is_worth_listing(tokenizer, id), id))
    return Untrained(
        weights=weights.name,
        tensor=matrix.name,
        indicator=indicator,
        reference=reference,
        reference_rows=len(reference_ids),
        median=float(np.median(scores[ids_with_rows(vocabulary, matrix)])),
        new_rows=len(fresh),
        tokens=tuple(map(token, [*listed[:_LISTED_NEW_ROWS], *ordinary, *special[:_RANKED]])),
    )


def _untied_head(weights: ModelWeights, offline: bool, observer: Observer) -> Tensor | None:
    """The output matrix, unless it is absent or a copy of the embeddings."""
    embeddings = weights.embeddings
    names = weights.index.get("weight_map") or weights.shards()[0].tensors
    name = next(filter(_HEAD.search, names), None)
    if name is None or name == embeddings.name:
        return None
    head = open_weights(weights.name, name, offline, observer).embeddings
    if head.shape[0] != embeddings.shape[0]:
        return None  # it is for another vocabulary, or for classes
    some = range(0, head.shape[0], max(1, head.shape[0] // 16))
    return None if np.array_equal(head.vectors(some), embeddings.vectors(some)) else head


def _reference(
    tokenizer: Tokenizer, matrix: Tensor, fresh: set[int]
) -> tuple[Reference | None, Sequence[int]]:
    """The first kind of row that the model has and that no text can have trained."""
    vocabulary = tokenizer.vocabulary
    texts = {id: vocabulary.bytes(id) for id in vocabulary}
    kinds: dict[Reference, list[int]] = {
        "invalid_bytes": [
            id
            for id, text in texts.items()
            if len(text) == 1 and text[0] >= _FIRST_BYTE_NOT_IN_UTF8
        ],
        "unused_tokens": [
            id
            for id, text in texts.items()
            if b"unused" in text and _PLACEHOLDER.fullmatch(vocabulary.text(id))
        ],
        "unreachable_tokens": [
            id for id in tokenizer.engine.unreachable() if not vocabulary.is_added(id)
        ],
        "special_tokens": _coinciding_specials(tokenizer, matrix, fresh),
        "padding_rows": [id for id in range(matrix.shape[0]) if id not in texts],
    }
    for kind, found in kinds.items():
        ids = [id for id in ids_with_rows(found, matrix) if id not in fresh]
        if ids and matrix.vectors(ids).any():  # zeros point nowhere
            return kind, ids
    return None, ()


def _coinciding_specials(tokenizer: Tokenizer, matrix: Tensor, fresh: set[int]) -> list[int]:
    """Special tokens whose rows are parallel to two others, as trained rows would not be."""
    special = sorted(set(tokenizer.special_tokens.values()) - fresh)
    ids = ids_with_rows(special, matrix)[:_MAX_COMPARED_SPECIALS]
    if not ids:
        return []
    rows = matrix.vectors(ids)
    alike = (rows @ rows.T > _COINCIDING * np.outer(lengths(rows), lengths(rows))).sum(1)
    return [id for id, count in zip(ids, alike, strict=True) if count > 2]  # itself among them


def _mean_row(matrix: Tensor) -> Rows:
    total: Rows = np.sum([block.sum(0) for block in blocks(matrix)], 0)
    total /= matrix.shape[0]
    return total


def _cosine_distances(matrix: Tensor, target: Rows) -> Rows:
    def distances(block: Rows) -> Rows:
        scale = lengths(block) * lengths(target)
        found: Rows = np.maximum(1 - block @ target / np.where(scale == 0, 1, scale), 0)
        return found

    return np.concatenate([distances(block) for block in blocks(matrix)])


def _is_worth_listing(tokenizer: Tokenizer, id: int) -> bool:
    """PAD, placeholders, control characters and parts of characters are often untrained."""
    vocabulary = tokenizer.vocabulary
    text = vocabulary.text(id)
    is_control = not text or (len(text) == 1 and text.isascii() and not text.isprintable())
    is_filler = id == tokenizer.roles.get("pad") or _PLACEHOLDER.fullmatch(text)
    return not (is_control or is_filler or vocabulary.kind(id) == "byte")
