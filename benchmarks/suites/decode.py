"""IDs in memory back to text, in one call on one thread. Speed counts the bytes of the text."""

from collections.abc import Iterator

from benchmarks.contest import Contest
from benchmarks.settings import Settings
from benchmarks.suites.cell import Cell

_LOSSLESS = ("o200k", "gpt2", "llama3", "mistral")


def contests(settings: Settings) -> Iterator[Contest]:
    for vocabulary, corpus in settings.cells(_LOSSLESS):
        libraries = settings.libraries(vocabulary.files)
        cell = Cell(settings.runner, vocabulary, corpus, threads=1)
        ids = settings.runner.scratch / "decode.u32"
        cell.first_able(libraries, "encoding.write_id_file", output=ids)
        contenders = [
            cell.contender(library, "encoding.decode_id_file", path=ids) for library in libraries
        ]
        yield Contest(cell.title("decode"), cell.labels(), contenders)
