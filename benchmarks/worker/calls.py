"""The timed short calls. Each task cuts the first `total` bytes of a file into inputs of `size`."""

from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

from benchmarks.worker import libraries
from benchmarks.worker.digests import Digest, digest_ids, digest_rows, digest_texts
from benchmarks.worker.documents import BATCH_SIZE, batched, short_strings
from benchmarks.worker.timing import WARM_UP_LINE, Fields, time_calls

_ID_SOURCE_BYTES = 4096


def encode(library: Fields, path: str, total: int, size: int) -> Fields:
    call = libraries.load(**library).encoder()
    return time_calls(call, WARM_UP_LINE, short_strings(path, total, size), digest_rows)


def count(library: Fields, path: str, total: int, size: int) -> Fields:
    call, texts = libraries.load(**library).counter(), short_strings(path, total, size)
    return time_calls(call, WARM_UP_LINE, texts, lambda counts: digest_ids([list(counts)]))


def offsets(library: Fields, path: str, total: int, size: int) -> Fields:
    def digest(answers: Iterable[Any]) -> Digest:
        """Of the ends alone: libraries differ on the start of a token inside a character."""
        return digest_rows([*ids, *(end for _, end in spans)] for ids, spans in answers)

    call = libraries.load(**library).aligner()
    return time_calls(call, WARM_UP_LINE, short_strings(path, total, size), digest)


def lists(library: Fields, path: str, total: int, size: int) -> Fields:
    call = libraries.load(**library).list_encoder()
    return _time_batches(call, lambda rows: digest_rows(chain(*rows)), path, total, size)


def flat(library: Fields, path: str, total: int, size: int) -> Fields:
    tokenizer = libraries.load(**library)

    def digest(answers: Iterable[Any]) -> Digest:
        return digest_ids(map(tokenizer.flat_ids, answers))

    return _time_batches(tokenizer.flat_encoder(), digest, path, total, size)


def decode(library: Fields, path: str, total: int, size: int) -> Fields:
    """Here `size` counts IDs."""
    tokenizer = libraries.load(**library)
    inputs = list(batched(_ids(tokenizer, path, total), size))
    return time_calls(tokenizer.decoder(), inputs[0], inputs, digest_texts)


def step(library: Fields, path: str, total: int, size: int) -> Fields:
    tokenizer = libraries.load(**library)
    ids, (warm_up, *_) = _ids(tokenizer, path, total), tokenizer.encoder()(WARM_UP_LINE)
    return time_calls(tokenizer.stepper(), int(warm_up), ids, digest_texts)


def _time_batches(
    call: Callable[[list[str]], Any],
    digest: Callable[[Iterable[Any]], Digest],
    path: str,
    total: int,
    size: int,
) -> Fields:
    inputs = list(batched(short_strings(path, total, size), BATCH_SIZE))
    return time_calls(call, [WARM_UP_LINE], inputs, digest)


def _ids(tokenizer: libraries.Library, path: str, total: int) -> list[int]:
    rows = map(tokenizer.encoder(), short_strings(path, total, _ID_SOURCE_BYTES))
    return [int(id) for row in rows for id in row]
