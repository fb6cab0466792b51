"""Faults that must not show: each command writes what it writes on a good day."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice

import pytest

from tests.faults.runs import Run, obey_permissions
from tests.faults.table import COMMANDS, ROWS, row

C_LOCALE = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
STEM = "ünï 文"


@pytest.fixture
def run(request, tmp_path, model):
    return Run(*request.param, tmp_path, model, STEM)


@pytest.fixture(scope="module")
def good_day(tmp_path_factory, model):
    """What a command writes, and the cache that it leaves."""
    days = {}

    def of(command):
        if command not in days:
            run = Run(command, 0, tmp_path_factory.mktemp("good"), model, STEM)
            (run.folder / "cache").mkdir()
            run.check(run(env={"TOKCLI_CACHE": "cache"}))
            days[command] = run.written(), run.folder / "cache"
        return days[command]

    return of


@row("read-only cache")
def test_read_only_cache(run, good_day):
    (run.folder / "cache").mkdir(0o555)
    run.check(run(env={"TOKCLI_CACHE": "cache"}, preexec_fn=obey_permissions))
    assert run.written() == good_day(run.command)[0]
    assert not list((run.folder / "cache").iterdir())


@row("damaged cache")
def test_damaged_cache(run, good_day):
    written, cache = good_day(run.command)
    images = list(shutil.copytree(cache, run.folder / "cache").glob("images/*"))
    for image in images:
        data = bytearray(image.read_bytes())
        data[len(data) // 2] ^= 1
        image.write_bytes(data)
    run.check(run(env={"TOKCLI_CACHE": "cache"}))
    assert run.written() == written and (images or run.command == "train")


def test_twenty_processes_on_one_cold_cache(tmp_path, model, good_day):
    cells = islice(cycle(ROWS["crowded cold cache"].items()), 20)
    runs = [Run(*cell, tmp_path / str(number), model, STEM) for number, cell in enumerate(cells)]
    cache = tmp_path / "cache"
    with ThreadPoolExecutor(len(runs)) as pool:
        results = list(pool.map(lambda run: run(env={"TOKCLI_CACHE": str(cache)}), runs))
    for run, result in zip(runs, results, strict=True):
        run.check(result)
        assert run.written() == good_day(run.command)[0]
    images = {path.name for name in COMMANDS for path in good_day(name)[1].glob("images/*")}
    assert {path.name for path in cache.glob("images/*")} == images


@row("c locale")
def test_c_locale(run, good_day):
    run.check(run(env=C_LOCALE))
    assert run.written() == good_day(run.command)[0]


@pytest.mark.parametrize(
    "arguments",
    [
        "encode -t builtin --text да -f tokens",
        "inspect -t builtin да文",
        "chat -t builtin --template chatml --user да -f text",
        "info -t builtin --search é",
        "encode -t builtin ünï.txt",
        "encode -t builtin --separator é --text aéb",
    ],
)
def test_arguments_in_the_c_locale(cli, arguments):
    assert cli(*arguments.split(), env=C_LOCALE) == cli(*arguments.split())
