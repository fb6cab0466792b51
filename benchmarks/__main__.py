"""`python -m benchmarks`: resolve the selection, hold each contest, print each as it ends."""

import json
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.text import Text

from benchmarks.cache import cache_folder, write_whole
from benchmarks.contest import hold
from benchmarks.corpora import CORPORA, MIXED
from benchmarks.environments import CHECKOUT, PEERS, script_of
from benchmarks.errors import BenchmarkError
from benchmarks.processes import Runner, usable_cpus
from benchmarks.results import Record, describe_contest, describe_setup
from benchmarks.settings import Settings
from benchmarks.suites import CASES, SUITES
from benchmarks.tables import print_contest, print_setup
from benchmarks.vocabularies import VOCABULARIES

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
console = Console(highlight=False)
notices = Console(stderr=True, highlight=False, markup=False)


@app.command()
def main(
    suites: Annotated[
        list[str] | None, typer.Argument(help=f"{', '.join(SUITES)}. Default: all.")
    ] = None,
    corpus: Annotated[
        list[str] | None,
        typer.Option(help=f"{', '.join(CORPORA)}, {MIXED} or a UTF-8 file. Repeatable."),
    ] = None,
    vocab: Annotated[
        list[str] | None, typer.Option(help=f"{', '.join(VOCABULARIES)}. Repeatable.")
    ] = None,
    peer: Annotated[
        list[str] | None, typer.Option(help=f"{', '.join(PEERS)} or none. Repeatable.")
    ] = None,
    case: Annotated[
        list[str] | None,
        typer.Option(help=f"The parts of a suite to run: {', '.join(CASES)}. Repeatable."),
    ] = None,
    checkout: Annotated[
        Path | None,
        typer.Option(help="Another checkout, whose tokcli in its .venv takes turns with this one."),
    ] = None,
    threads: Annotated[str, typer.Option(help="Thread counts, parted by commas.")] = "1,2",
    runs: Annotated[int, typer.Option(min=1, help="Runs of each contender.")] = 5,
    megabytes: Annotated[
        float | None, typer.Option("--mb", min=0.1, help="Use only this much of each corpus.")
    ] = None,
    timeout: Annotated[int, typer.Option(min=1, help="Seconds allowed for one run.")] = 900,
    json_file: Annotated[
        Path | None, typer.Option("--json", dir_okay=False, help="Also save every run's time.")
    ] = None,
) -> None:
    """Measure tokcli beside its peers. Everything takes hours, so select:

    python -m benchmarks encode --vocab o200k --corpus en --peer gigatoken

    Exits 1 if a contender failed or gave other IDs, and 2 if a suite could not be set up.
    """
    suite_names = _known("suite", suites, SUITES) or list(SUITES)
    if json_file and not json_file.parent.is_dir():
        raise typer.BadParameter(f"there is no folder {json_file.parent}", param_hint="--json")
    setup = describe_setup(runs)
    results: list[Record] = []
    exit_code = 0
    with tempfile.TemporaryDirectory(dir=cache_folder("scratch")) as scratch:
        settings = Settings(
            corpus_names=corpus or list(CORPORA),
            megabytes=megabytes,
            vocabulary_names=_known("vocabulary", vocab, VOCABULARIES),
            peers=_known("peer", peer, [*PEERS, "none"]) or list(PEERS),
            checkouts=[_as_library(checkout)] if checkout else [],
            case_names=_known("case", case, CASES),
            threads=_thread_counts(threads),
            runner=Runner(Path(scratch), timeout),
        )
        print_setup(console, setup)
        for name in suite_names:
            try:
                for result in _run_suite(name, settings, runs):
                    print_contest(console, result)
                    results.append(result)
                    if json_file:
                        report = {"setup": setup, "results": results}
                        write_whole(json_file, json.dumps(report, indent=2).encode() + b"\n")
            except BenchmarkError as error:
                notices.print(f"{name}: {error}", style="red")
                exit_code = 2
    any_failed = any("failure" in row for result in results for row in result["rows"])
    raise typer.Exit(exit_code or int(any_failed))


def _run_suite(name: str, settings: Settings, runs: int) -> Iterator[Record]:
    for contest in SUITES[name](settings):
        # A slow spinner: redrawing it would take time from the cores being measured.
        with notices.status("", refresh_per_second=1) as status:
            standings = hold(contest, runs, lambda message: status.update(Text(message)))
        yield {"suite": name} | describe_contest(contest, standings)


def _known(kind: str, names: list[str] | None, choices: Collection[str]) -> list[str]:
    for name in names or []:
        if name not in choices:
            raise typer.BadParameter(f"no {kind} is named {name}. Choose from {', '.join(choices)}")
    return names or []


def _as_library(checkout: Path) -> str:
    library = f"{CHECKOUT}{checkout.absolute()}"
    if not Path(script_of(library)).exists():
        raise typer.BadParameter(f"there is no {script_of(library)}", param_hint="--checkout")
    return library


def _thread_counts(text: str) -> list[int]:
    available = len(usable_cpus())
    counts = [int(part) if part.strip().isdecimal() else 0 for part in text.split(",")]
    if not all(1 <= count <= available for count in counts):
        raise typer.BadParameter(f"give numbers from 1 to {available}", param_hint="--threads")
    return counts


if __name__ == "__main__":
    app(prog_name="python -m benchmarks")
