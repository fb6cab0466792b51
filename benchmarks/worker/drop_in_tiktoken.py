"""Times one method of tiktoken's `Encoding`, in the `module` that offers it."""

import os
import time
from importlib import import_module
from itertools import chain
from typing import Any

from benchmarks.worker.digests import digest_ids, digest_text
from benchmarks.worker.documents import short_strings
from benchmarks.worker.memory import peak_bytes

_BATCH_SIZE = 256


def call(
    module: str, name: str, cache: str, method: str, path: str, count: int, size: int
) -> dict[str, Any]:
    os.environ["TIKTOKEN_CACHE_DIR"] = cache
    encoding = import_module(module).get_encoding(name)
    encoding.decode(encoding.encode("One line, so that lazy set-up is over."))
    # tiktoken would refuse a text with a special token in it.
    texts = [text.replace("<|", "< ") for text in short_strings(path, count, size)]
    inputs = list(map(encoding.encode, texts)) if method == "decode" else texts
    if method == "encode_batch":
        inputs = [texts[start : start + _BATCH_SIZE] for start in range(0, count, _BATCH_SIZE)]
    function = getattr(encoding, method)
    started = time.perf_counter()
    for one in inputs:
        function(one)
    cost = {"seconds": time.perf_counter() - started, "peak_bytes": peak_bytes()}
    # A second pass, since keeping the results would time the garbage collector too.
    outputs = map(function, inputs)
    if method == "decode":
        digest = digest_text("".join(outputs))
    else:
        digest = digest_ids(chain.from_iterable(outputs) if method == "encode_batch" else outputs)
    return cost | {"digest": digest}
