"""The timed encoding and decoding tasks. `library` holds the arguments of `libraries.load`."""

import tempfile
import time
from typing import Any

import numpy as np

from benchmarks.worker import libraries
from benchmarks.worker.digests import Digest, digest_ids, digest_text
from benchmarks.worker.documents import documents, short_strings
from benchmarks.worker.memory import peak_bytes

Fields = dict[str, Any]

_WARM_UP_LINE = "One line, so that lazy set-up is over before the clock starts.\n"


def encode_file(library: Fields, path: str) -> Fields:
    tokenizer = libraries.load(**library)
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as line:
        line.write(_WARM_UP_LINE)
        line.flush()
        list(tokenizer.encode_file(line.name))
    started = time.perf_counter()
    parts = list(tokenizer.encode_file(path))
    cost = _cost_since(started)
    return cost | {"digest": digest_ids(map(tokenizer.as_array, parts), tokenizer.by_document)}


def write_id_file(library: Fields, path: str, output: str) -> Fields:
    """The script that a peer's user would write to do the job of `tokcli encode`."""
    tokenizer = libraries.load(**library)
    with open(output, "wb") as file:
        for part in tokenizer.encode_file(path):
            file.write(np.ascontiguousarray(tokenizer.as_array(part), "<u4").data)
    return {"by_document": tokenizer.by_document}


def encode_short_strings(library: Fields, path: str, count: int) -> Fields:
    encode = libraries.load(**library).encoder()
    strings = short_strings(path, count)
    encode(_WARM_UP_LINE)
    started = time.perf_counter()
    for string in strings:
        encode(string)
    cost = _cost_since(started)
    # A second pass, since keeping the results would time the garbage collector too.
    return cost | {"digest": digest_ids(map(encode, strings))}


def decode_id_file(library: Fields, path: str) -> Fields:
    tokenizer = libraries.load(**library)
    array = np.fromfile(path, "<u4")
    ids = array.tolist() if tokenizer.decodes_lists else array
    tokenizer.decode(ids[:16])
    started = time.perf_counter()
    text = tokenizer.decode(ids)
    return _cost_since(started) | {"digest": digest_text(text)}


def digest_by_document(library: Fields, path: str) -> Digest:
    encode = libraries.load(**library).encoder()
    return digest_ids(map(encode, documents(path)), by_document=True)


def _cost_since(started: float) -> Fields:
    return {"seconds": time.perf_counter() - started, "peak_bytes": peak_bytes()}
