"""The timed encoding and decoding tasks. `library` holds the arguments of `libraries.load`."""

import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from benchmarks.worker import libraries
from benchmarks.worker.digests import Digest, digest_ids, digest_text
from benchmarks.worker.documents import documents
from benchmarks.worker.timing import WARM_UP_LINE, Fields, cost_since


def encode_file(library: Fields, path: str, after: Sequence[str] = ()) -> Fields:
    """The files in `after` are encoded first, before the clock starts."""
    tokenizer = libraries.load(**library)
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as line:
        line.write(WARM_UP_LINE)
        line.flush()
        for earlier in (line.name, *after):
            list(tokenizer.encode_file(earlier))
    return _time_file(tokenizer, tokenizer.encode_file, path)


def encode_records(library: Fields, path: str, after: Sequence[str]) -> Fields:
    """As `encode_file`, for JSON Lines or Parquet."""
    tokenizer = libraries.load(**library)
    for earlier in after:
        list(tokenizer.encode_records(earlier))
    return _time_file(tokenizer, tokenizer.encode_records, path)


def write_id_file(library: Fields, path: str, output: str) -> Fields:
    """The script that a peer's user would write to do the job of `tokcli encode`."""
    tokenizer = libraries.load(**library)
    with open(output, "wb") as file:
        for part in tokenizer.encode_file(path):
            file.write(np.ascontiguousarray(tokenizer.as_array(part), "<u4").data)
    return {"by_document": tokenizer.by_document}


def decode_id_file(library: Fields, path: str) -> Fields:
    tokenizer = libraries.load(**library)
    array = np.fromfile(path, "<u4")
    ids = array.tolist() if tokenizer.decodes_lists else array
    tokenizer.decode(ids[:16])
    started = time.perf_counter()
    text = tokenizer.decode(ids)
    return cost_since(started) | {"digest": digest_text(text)}


def digest_by_document(library: Fields, path: str) -> Digest:
    encode = libraries.load(**library).encoder()
    return digest_ids(map(encode, documents(path)), by_document=True)


def _time_file(
    tokenizer: libraries.Library, encode: Callable[[str], Iterable[Any]], path: str
) -> Fields:
    started = time.perf_counter()
    parts = list(encode(path))
    cost = cost_since(started)
    return cost | {"digest": digest_ids(map(tokenizer.as_array, parts), tokenizer.by_document)}
