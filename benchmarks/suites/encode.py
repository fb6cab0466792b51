"""The library measure: a file to IDs in memory, once the tokenizer is loaded."""

from collections.abc import Iterator

from benchmarks.contest import Contest
from benchmarks.settings import Settings
from benchmarks.suites.cell import Cell


def contests(settings: Settings) -> Iterator[Contest]:
    for vocabulary, corpus in settings.cells():
        libraries = settings.libraries(vocabulary.files)
        for threads in settings.threads:
            cell = Cell(settings.runner, vocabulary, corpus, threads)
            cell.warm_up()
            contenders = [cell.contender(library, "encode_file") for library in libraries]
            yield Contest(cell.title("encode"), cell.labels(), contenders, cell.id_check(libraries))
