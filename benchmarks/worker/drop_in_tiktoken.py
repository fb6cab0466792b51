"""The timed calls of tiktoken's `Encoding`, in the `module` that offers it."""

import os
from importlib import import_module
from itertools import chain

from benchmarks.worker.digests import digest_rows, digest_texts
from benchmarks.worker.documents import BATCH_SIZE, batched, short_strings
from benchmarks.worker.timing import WARM_UP_LINE, Fields, time_calls


def call(
    module: str, name: str, cache: str, method: str, path: str, total: int, size: int
) -> Fields:
    os.environ["TIKTOKEN_CACHE_DIR"] = cache
    encoding = import_module(module).get_encoding(name)
    # tiktoken would refuse a text with a special token in it.
    texts = [text.replace("<|", "< ") for text in short_strings(path, total, size)]
    if method == "encode":
        return time_calls(encoding.encode, WARM_UP_LINE, texts, digest_rows)
    if method == "decode":
        rows = list(map(encoding.encode, texts))
        return time_calls(encoding.decode, rows[0], rows, digest_texts)
    batches = list(batched(texts, BATCH_SIZE))
    return time_calls(
        encoding.encode_batch, [WARM_UP_LINE], batches, lambda rows: digest_rows(chain(*rows))
    )
