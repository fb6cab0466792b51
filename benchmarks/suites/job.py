"""The whole job: a file to a file of IDs, from the start of the process to its end."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.contest import Contender, Contest, Sample
from benchmarks.environments import OURS, TOKCLI_SCRIPT
from benchmarks.settings import Settings
from benchmarks.suites.cell import Cell
from benchmarks.worker.digests import digest_ids


def contests(settings: Settings) -> Iterator[Contest]:
    for vocabulary, corpus in settings.cells():
        libraries = settings.libraries(vocabulary.files)
        peers = [library for library in libraries if library != OURS]
        for threads in settings.threads:
            cell = Cell(settings.runner, vocabulary, corpus, threads)
            cell.warm_up()
            contender = partial(Contender, input_bytes=cell.input_bytes)
            contenders = [
                contender(OURS, partial(_ours, cell, "u32"), figures=partial(_serial_shares, cell)),
                contender("tokcli, as text", partial(_ours, cell, "ids"), baseline=OURS),
                *(contender(peer, partial(_peer, cell, peer), is_peer=True) for peer in peers),
            ]
            remark = "All write 32-bit IDs, but for `--format ids`, whose baseline is our binary."
            yield Contest(
                cell.title("job"),
                cell.labels(),
                contenders,
                cell.id_check(libraries),
                remark=remark,
            )


def _arguments(cell: Cell, id_format: str, output: Path) -> list[str]:
    source = ["-t", str(cell.vocabulary.files[OURS]), str(cell.corpus.path)]
    flags = ["--format", id_format, "-o", str(output), "--threads", str(cell.threads)]
    return ["encode", *source, *flags]


def _serial_shares(cell: Cell) -> dict[str, float]:
    if cell.threads > 1:
        return {}
    arguments = _arguments(cell, "u32", _new_output(cell))
    return cell.runner.worker(OURS, "stages.serial_shares", 1, arguments=arguments).answer()


def _ours(cell: Cell, id_format: str) -> Sample:
    output = _new_output(cell)
    done = cell.runner.command([TOKCLI_SCRIPT, *_arguments(cell, id_format, output)], cell.threads)
    ids = np.fromfile(output, "<u4", sep=" " if id_format == "ids" else "")
    return Sample(done.seconds, done.peak_bytes, digest_ids([ids]))


def _peer(cell: Cell, peer: str) -> Sample:
    output = _new_output(cell)
    done = cell.task(peer, "write_id_file", output=output)
    digest = digest_ids([np.fromfile(output, "<u4")], done.answer()["by_document"])
    return Sample(done.seconds, done.peak_bytes, digest)


def _new_output(cell: Cell) -> Path:
    """Remove the last run's file, so that nobody pays for freeing it or is credited with it."""
    output = cell.runner.scratch / "job.out"
    output.unlink(missing_ok=True)
    return output
