"""The library measure: a file to IDs in memory, once the tokenizer is loaded."""

from collections.abc import Iterator

from benchmarks.contest import Contest
from benchmarks.environments import OURS
from benchmarks.settings import Settings
from benchmarks.suites.cell import Cell

_TASK = "encoding.encode_file"


def contests(settings: Settings) -> Iterator[Contest]:
    for vocabulary, corpus in settings.cells():
        libraries = settings.libraries(vocabulary.files)
        for threads in settings.threads:
            cell = Cell(settings.runner, vocabulary, corpus, threads)
            cell.warm_up(libraries)
            contenders = [cell.contender(library, _TASK) for library in libraries]
            contenders += cell.on_one_thread(lambda alone: alone.contender(OURS, _TASK))
            yield Contest(cell.title("encode"), cell.labels(), contenders, cell.id_check(libraries))
