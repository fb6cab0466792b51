"""The cost of a call: 100-byte strings, encoded one at a time."""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks.agreement import IdCheck
from benchmarks.contest import Contest
from benchmarks.settings import Settings
from benchmarks.suites.cell import Cell
from benchmarks.worker.documents import CALL_BYTES

MAX_CALLS = 50_000


def contests(settings: Settings) -> Iterator[Contest]:
    for vocabulary, corpus in settings.cells():
        cell = Cell(settings.runner, vocabulary, corpus, threads=1)
        cell.warm_up()
        count = max(1, min(MAX_CALLS, cell.input_bytes // CALL_BYTES))
        size = count * CALL_BYTES
        contenders = [
            replace(cell.contender(library, "encode_short_strings", count=count), input_bytes=size)
            for library in settings.libraries(vocabulary.files)
        ]
        yield Contest(
            f"calls: {vocabulary.name}, {count:,} strings of {CALL_BYTES} bytes from {corpus.name}",
            cell.labels() | {"bytes": size},
            contenders,
            IdCheck(vocabulary.unigram),
            calls=count,
        )
