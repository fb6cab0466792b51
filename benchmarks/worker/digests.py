"""Outputs reduced to something small enough to compare between processes."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import TypedDict

import numpy as np
from numpy.typing import ArrayLike

_HISTOGRAM_BUCKETS = 4096


class Digest(TypedDict):
    sha256: str
    length: int
    histogram: list[int]  # IDs counted by their low bits, to tell a few changes from many
    by_document: bool


def digest_ids(parts: Iterable[ArrayLike], by_document: bool = False) -> Digest:
    sha256 = hashlib.sha256()
    histogram = np.zeros(_HISTOGRAM_BUCKETS, np.int64)
    for part in parts:
        ids = np.ascontiguousarray(part, "<u4")
        sha256.update(ids.data)
        histogram += np.bincount(ids % _HISTOGRAM_BUCKETS, minlength=_HISTOGRAM_BUCKETS)
    return Digest(
        sha256=sha256.hexdigest(),
        length=int(histogram.sum()),
        histogram=histogram.tolist(),
        by_document=by_document,
    )


def digest_rows(rows: Iterable[Sequence[int]]) -> Digest:
    """Many short lists of IDs, each followed by its length."""
    return digest_ids([[number for row in rows for number in (*row, len(row))]])


def digest_texts(texts: Iterable[str | None]) -> Digest:
    """A stream may give None for no text."""
    return digest_text("".join(filter(None, texts)))


def digest_text(text: str | bytes) -> Digest:
    content = text.encode() if isinstance(text, str) else text
    sha256 = hashlib.sha256(content).hexdigest()
    return Digest(sha256=sha256, length=len(content), histogram=[], by_document=False)
