"""JSON Lines to training shards, whole process, beside our own encoding of the same plain text."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.contest import Contender, Contest, Sample
from benchmarks.environments import OURS, script_of
from benchmarks.records import DOCUMENT_CHARACTERS, as_json_lines
from benchmarks.settings import Settings
from benchmarks.suites.cell import Cell
from benchmarks.worker.digests import Digest, digest_ids

_PLAIN = "tokcli encode"
_PEER = "datatrove"
_ID_TYPES = {"o200k": "<u4", "gpt2": "<u2", "llama3": "<u4"}


def contests(settings: Settings) -> Iterator[Contest]:
    for vocabulary, corpus in settings.cells(["o200k", "gpt2"]):
        if vocabulary.name not in _ID_TYPES:
            continue
        records = as_json_lines(corpus.path, settings.runner.scratch / "records.jsonl")
        for threads in settings.threads:
            cell = Cell(settings.runner, vocabulary, corpus, threads)
            cell.warm_up([OURS, *settings.checkouts])
            contender = partial(Contender, input_bytes=cell.input_bytes)
            contenders = [
                *(
                    contender(library, partial(_ours, cell, library, records), library, _PLAIN)
                    for library in settings.libraries([])
                ),
                contender(_PLAIN, partial(_plain, cell)),
            ]
            if _PEER in settings.peers:
                contenders.append(contender(_PEER, partial(_peer, cell, records), _PEER))
            remark = (
                f"Records of {DOCUMENT_CHARACTERS:,} characters; MB/s counts their text alone. "
                "The baseline encodes that text as one plain file."
            )
            yield Contest(cell.title("pack"), cell.labels(), contenders, remark=remark)


def _ours(cell: Cell, library: str, records: Path) -> Sample:
    folder = _new_folder(cell)
    flags = [*_tokcli_flags(cell), "-o", str(folder / "x")]
    done = cell.runner.command([script_of(library), "pack", records, *flags], cell.threads)
    return Sample(done.seconds, done.peak_bytes, _digest(cell, folder, "*.bin", "{0.stem}.ends"))


def _plain(cell: Cell) -> Sample:
    """Its IDs are not compared, since one long document is cut otherwise than many short ones."""
    id_format = "u16" if _ID_TYPES[cell.vocabulary.name] == "<u2" else "u32"
    flags = [*_tokcli_flags(cell), "--format", id_format, "-o", str(_new_folder(cell) / "ids")]
    done = cell.runner.command([script_of(), "encode", cell.corpus.path, *flags], cell.threads)
    return Sample(done.seconds, done.peak_bytes)


def _peer(cell: Cell, records: Path) -> Sample:
    folder, file = _new_folder(cell), cell.vocabulary.files["tokenizers-0.23"]
    done = cell.runner.worker(
        _PEER, "packing.datatrove", cell.threads, records=records, tokenizer=file, folder=folder
    )
    return Sample(done.seconds, done.peak_bytes, _digest(cell, folder, "*.ds", "{0.name}.index"))


def _tokcli_flags(cell: Cell) -> list[str]:
    return ["-t", str(cell.vocabulary.files[OURS]), "--threads", str(cell.threads)]


def _digest(cell: Cell, folder: Path, pattern: str, index_name: str) -> Digest:
    """With each document's last ID as 0: the peer's vocabulary has no EOS, so it writes "!"."""

    def read(shard: Path) -> np.ndarray:
        ids = np.fromfile(shard, _ID_TYPES[cell.vocabulary.name])
        ids[np.fromfile(folder / index_name.format(shard), "<i8") - 1] = 0
        return ids

    return digest_ids(map(read, sorted(folder.glob(pattern))))


def _new_folder(cell: Cell) -> Path:
    folder = cell.runner.scratch / "shards"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    return folder
