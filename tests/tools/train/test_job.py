"""`job.run`, which is the whole command."""

import dataclasses
import subprocess
import sys
from pathlib import Path

import pytest

from tests.modules import existing
from tests.training import CODE, PROSE, TOY
from tokcli import TokcliError
from tokcli.engine.documents.options import InputOptions
from tokcli.tools.common.arguments import corpus_inputs
from tokcli.tools.train import job


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        (["-o", "a.json"], {"output": Path("a.json")}),
        (["--balance", 0.5, "--trace"], {"balance": 0.5, "trace": True}),
        (["--algo", "unigram", "--trace"], {"algo": "unigram", "trace": True}),
        (["--sweep", "450,500", "--eval", TOY], {"sweep": [500, 450], "eval": TOY}),
        (
            ["--part", "1/2", "--unit-size", "9k", "--save-counts", "c/1"],
            {"part": (1, 2), "unit_size": 9000, "save_counts": Path("c/1")},
        ),
    ],
)
def test_the_result_is_the_commands_json(cli, capfd, flags, keywords):
    result = job.run(InputOptions([PROSE, CODE]), 600, **keywords)
    assert capfd.readouterr() == ("", "")
    printed = cli("train", PROSE, CODE, "--vocab", 600, "--force", "--json", *flags).json
    assert result.to_dict() | {"seconds": 0} == printed | {"seconds": 0}
    assert len(repr(result)) < 120
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.path = "other"


def test_a_sweep_does_not_read_texts_twice():
    texts = iter(["some words"])
    with pytest.raises(TokcliError, match="sweep cannot read texts twice"):
        job.run(corpus_inputs(None, texts, {}), sweep=[300, 400])
    assert job.run(corpus_inputs(None, texts, {}), sweep=[300, 400], eval=TOY).sweep_rows


@pytest.mark.parametrize("keywords", [{"output": "file/"}, {"save_counts": "file/a"}])
def test_a_file_in_place_of_a_folder_is_refused_before_reading(keywords):
    Path("file").touch()
    with pytest.raises(TokcliError, match="no writable folder"):
        job.run(InputOptions(["never-read.txt"]), **keywords)


def test_a_run_that_prints_json_imports_nothing_slow():
    program = "import sys; from tokcli.__main__ import main; main(); print(*sys.modules)"
    command = [sys.executable, "-c", program, "train", TOY, "--json", "-q"]
    modules = subprocess.check_output(command, text=True).splitlines()[-1].split()
    assert "tokcli.tools.train.job" in modules
    assert existing("numpy", "regex", "rich", "subprocess", "typer").isdisjoint(modules)
