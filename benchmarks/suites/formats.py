"""Compressed text and records to IDs, once the tokenizer is loaded. Speed counts the text."""

from collections.abc import Iterator
from itertools import product

from benchmarks import records
from benchmarks.contest import Contest
from benchmarks.settings import Settings
from benchmarks.suites.cell import Cell
from benchmarks.worker.timing import WARM_UP_LINE

# Each format's ending, and its writer.
CASES = {
    "txt.zst": records.as_zst,
    "jsonl.zst": records.as_json_lines_zst,
    "parquet": records.as_parquet,
}
_RECORDS = (
    f"Records of {records.DOCUMENT_CHARACTERS:,} characters. "
    "tokcli's command writes their IDs to a file, and the peer keeps them in memory."
)


def contests(settings: Settings) -> Iterator[Contest]:
    scratch = settings.runner.scratch
    line = scratch / "line.txt"
    line.write_text(WARM_UP_LINE)
    for (vocabulary, corpus), case in product(settings.cells(["o200k"]), settings.cases(CASES)):
        libraries = settings.libraries(vocabulary.files.keys() & {"gigatoken"})
        task, remark = "encoding.encode_records", _RECORDS
        if case == "txt.zst":
            task, remark = "encoding.encode_file", None
        path = CASES[case](corpus.path, scratch / f"corpus.{case}")
        after = [CASES[case](line, scratch / f"line.{case}")]  # so no reader's import is timed
        for threads in settings.threads:
            cell = Cell(settings.runner, vocabulary, corpus, threads)
            cell.warm_up(libraries)
            contenders = [
                cell.contender(library, task, path=path, after=after) for library in libraries
            ]
            labels = cell.labels() | {"case": case}
            yield Contest(cell.title(f"formats, {case}"), labels, contenders, remark=remark)
