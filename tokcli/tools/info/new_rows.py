"""Finds rows that still hold what they were given when their tokens were added.

No training has pushed such a row anywhere, so the indicators of `untrained` miss it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import cast
from unicodedata import category, normalize

import numpy as np

from tokcli.engine.metrics.vocabulary import token_bytes
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.weights.tensors import Tensor
from tokcli.tools.info.result import Start
from tokcli.tools.info.rows import Rows, blocks, ids_with_rows, lengths

_SAMPLED_ROWS = 4096
_NEAR_MEAN = 0.05  # of a typical row's distance from the mean, which a sample gives to within 0.02
_ROUNDING = 0.005  # of a row's length; bfloat16 loses about 0.002
_MAX_MISSES = 64  # in a row, going down from the last ID, after which the old tokens have begun
_MAX_PIECE_BYTES, _MAX_TEXT_BYTES = 64, 1024
_CONTROL_ROWS = 64
_NOISE_DEVIATIONS = 6  # a normal value is above this once in a billion draws


def new_rows(tokenizer: Tokenizer, matrix: Tensor) -> dict[int, Start]:
    """How each such token's row was made."""
    ids = ids_with_rows(tokenizer.vocabulary, matrix)
    sample = matrix.vectors(ids[:: max(1, len(ids) // _SAMPLED_ROWS)])
    mean = sample.mean(0)
    limit = _NEAR_MEAN * np.median(lengths(sample - mean))
    flags = [(~block.any(1), lengths(block - mean) < limit) for block in blocks(matrix)]
    is_zero, is_mean = np.concatenate(flags, axis=1)
    found: dict[int, Start] = {}
    for start, is_so in (("mean_of_all", is_mean), ("zeros", is_zero)):
        found |= {id: cast(Start, start) for id in np.flatnonzero(is_so).tolist()}
    # PyTorch keeps the row of PAD at zero, on purpose.
    known = set(ids) - {tokenizer.roles.get("pad")}
    found = {id: start for id, start in found.items() if id in known}
    last_first = [id for id in reversed(ids) if id not in found]
    found |= dict.fromkeys(_means_of_pieces(tokenizer, matrix, last_first), "mean_of_pieces")
    last_first = [id for id in last_first if id not in found]
    found |= dict.fromkeys(_noise(matrix, sample, last_first), "random")
    return found


def _means_of_pieces(tokenizer: Tokenizer, matrix: Tensor, ids: Sequence[int]) -> Iterator[int]:
    """The tokenizer of before is gone, so a row is fitted to all older tokens within its text."""
    by_text = defaultdict(list)
    for id, text in enumerate(token_bytes(tokenizer.spec)):
        if text:
            by_text[text].append(id)
    unknown = [] if tokenizer.unk_id is None else [tokenizer.unk_id]
    misses = 0
    for id in ids:
        parts = {
            text[start:end]
            for text in _spellings(tokenizer.vocabulary.bytes(id))
            for start in range(len(text))
            for end in range(start + 1, min(len(text), start + _MAX_PIECE_BYTES) + 1)
        }
        pieces = [one for part in parts for one in by_text.get(part, ()) if one < id]
        pieces += [one for one in unknown if one < id]
        # Enough rows would fit any row at all.
        if 0 < len(pieces) <= 3 * matrix.shape[1] // 4 and _is_mixture(matrix, id, pieces):
            misses = 0
            yield id
        elif (misses := misses + 1) == _MAX_MISSES:
            return


def _spellings(token: bytes) -> set[bytes]:
    """What the usual normalizers may have made of it before it was cut, with a space in front."""
    text = " " + token[:_MAX_TEXT_BYTES].decode(errors="surrogateescape")
    bare = "".join(one for one in normalize("NFD", text.lower()) if category(one) != "Mn")
    forms = (text, text.lower(), normalize("NFKC", text), bare)
    return {form.encode(errors="surrogateescape") for form in forms}


def _is_mixture(matrix: Tensor, id: int, pieces: list[int]) -> bool:
    rows = matrix.vectors([id, *pieces]).astype(np.float64)
    row, others = rows[0], rows[1:]
    shares = np.linalg.lstsq(others @ others.T, others @ row, rcond=None)[0]
    return bool(np.linalg.norm(row - shares @ others) < _ROUNDING * np.linalg.norm(row))


def _noise(matrix: Tensor, sample: Rows, ids: Sequence[int]) -> Iterator[int]:
    """The last rows, as far back as they resemble no other row more than noise would.

    With each column scaled to a mean of 0 and a deviation of 1, a random row's cosine with any
    other has a deviation of 1/√width. A trained row has some neighbour far beyond that.
    """
    mean, deviation = sample.mean(0), sample.std(0)
    deviation[deviation == 0] = 1

    def directions(rows: Rows) -> Rows:
        scaled = (rows - mean) / deviation
        return cast(Rows, scaled / np.maximum(lengths(scaled), 1e-9)[:, None])

    def are_noise(some: Sequence[int]) -> list[bool]:
        queries, limit = directions(matrix.vectors(some)), _NOISE_DEVIATIONS / len(mean) ** 0.5
        near = sum((queries @ directions(block).T > limit).sum(1) for block in blocks(matrix))
        return cast(list[bool], (np.asarray(near) <= 1).tolist())  # each is near to itself

    if len(ids) < 2 * _CONTROL_ROWS:
        return
    # Where the first half of the rows has few neighbours either, the test tells nothing.
    older = ids[len(ids) // 2 :]
    control = older[:: len(older) // _CONTROL_ROWS]
    verdicts = are_noise([*control, *ids[:_CONTROL_ROWS]])
    if sum(verdicts[: len(control)]) > len(control) // 20:
        return
    verdicts = verdicts[len(control) :]
    while all(verdicts) and len(verdicts) < len(ids):
        verdicts += are_noise(ids[len(verdicts) :][: min(len(verdicts) * 3, _SAMPLED_ROWS)])
    yield from ids[: [*verdicts, False].index(False)]
