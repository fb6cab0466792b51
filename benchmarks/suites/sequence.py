"""A corpus after the others in one process, whose caches then hold the wrong kind of text."""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks.contest import Contender, Contest
from benchmarks.corpora import Corpus
from benchmarks.environments import OURS
from benchmarks.settings import Settings
from benchmarks.suites.cell import Cell

_FRESH = f"{OURS}, fresh"


def contests(settings: Settings) -> Iterator[Contest]:
    corpora = list(settings.corpora())
    for vocabulary, corpus in settings.cells(["o200k"]):
        others = [other for other in corpora if other != corpus] or [corpus]
        libraries = settings.libraries(vocabulary.files)
        cell = Cell(settings.runner, vocabulary, corpus, threads=1)
        cell.warm_up(libraries)
        ours, *rest = (_after(cell, library, others) for library in libraries)
        contenders = [
            replace(_after(cell, OURS, []), name=_FRESH),
            *(
                replace(
                    _after(cell, OURS, [one]), name=f"{OURS}, after {one.name}", baseline=_FRESH
                )
                for one in others
                if len(others) > 1
            ),
            replace(ours, baseline=_FRESH),
            *rest,
        ]
        earlier = " and ".join(other.name for other in others)
        remark = f"Unless its name says otherwise, each first encodes {earlier}."
        check = cell.id_check(libraries)
        yield Contest(cell.title("sequence"), cell.labels(), contenders, check, remark)


def _after(cell: Cell, library: str, earlier: list[Corpus]) -> Contender:
    return cell.contender(library, "encoding.encode_file", after=[one.path for one in earlier])
