"""The whole job: a file to a file of IDs, from the start of the process to its end."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.contest import Contender, Contest, Sample
from benchmarks.environments import OURS, PEERS, script_of
from benchmarks.settings import Settings
from benchmarks.suites.cell import Cell
from benchmarks.worker.digests import digest_ids


def contests(settings: Settings) -> Iterator[Contest]:
    for vocabulary, corpus in settings.cells():
        libraries = settings.libraries(vocabulary.files)
        for threads in settings.threads:
            cell = Cell(settings.runner, vocabulary, corpus, threads)
            cell.warm_up(libraries)
            ours, *others = (_contender(cell, library) for library in libraries)
            as_text = partial(_command, cell, OURS, "ids")
            contenders = [
                replace(ours, figures=partial(_serial_shares, cell)),
                replace(ours, name="tokcli, as text", run=as_text, baseline=OURS),
                *cell.on_one_thread(lambda alone: _contender(alone, OURS)),
                *others,
            ]
            remark = "All write 32-bit IDs, but for `--format ids`, whose baseline is our binary."
            yield Contest(
                cell.title("job"),
                cell.labels(),
                contenders,
                cell.id_check(libraries),
                remark=remark,
            )


def _contender(cell: Cell, library: str) -> Contender:
    run = partial(_peer if library in PEERS else _command, cell, library)
    return Contender(library, run, library, input_bytes=cell.input_bytes)


def _arguments(cell: Cell, id_format: str, output: Path) -> list[str]:
    source = ["-t", str(cell.vocabulary.files[OURS]), str(cell.corpus.path)]
    flags = ["--format", id_format, "-o", str(output), "--threads", str(cell.threads)]
    return ["encode", *source, *flags]


def _serial_shares(cell: Cell) -> dict[str, float]:
    if cell.threads > 1:
        return {}
    arguments = _arguments(cell, "u32", _new_output(cell))
    return cell.runner.worker(OURS, "stages.serial_shares", 1, arguments=arguments).answer()


def _command(cell: Cell, library: str, id_format: str = "u32") -> Sample:
    output = _new_output(cell)
    command = [script_of(library), *_arguments(cell, id_format, output)]
    done = cell.runner.command(command, cell.threads)
    ids = np.fromfile(output, "<u4", sep=" " if id_format == "ids" else "")
    return Sample(done.seconds, done.peak_bytes, digest_ids([ids]))


def _peer(cell: Cell, peer: str) -> Sample:
    output = _new_output(cell)
    done = cell.task(peer, "encoding.write_id_file", output=output)
    digest = digest_ids([np.fromfile(output, "<u4")], done.answer()["by_document"])
    return Sample(done.seconds, done.peak_bytes, digest)


def _new_output(cell: Cell) -> Path:
    """Remove the last run's file, so that nobody pays for freeing it or is credited with it."""
    output = cell.runner.scratch / "job.out"
    output.unlink(missing_ok=True)
    return output
