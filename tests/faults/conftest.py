import signal
import sys

import pytest

import tokcli
from tests.command import Result
from tests.faults.inputs import TEXT
from tests.faults.runs import Run
from tests.models import make_model
from tokcli.__main__ import main


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """A folder with a small tokenizer, and weights that fit it."""
    folder = tmp_path_factory.mktemp("model")
    (folder / "corpus.txt").write_text(TEXT.replace("foxes", ""))
    markers = ["<|im_start|>", "<|im_end|>"]
    tokenizer = tokcli.train([folder / "corpus.txt"], vocab=280, special=markers, split="gpt2")
    tokenizer.save(folder / "tokenizer.json")
    make_model(folder, 280)
    return folder


@pytest.fixture
def run(request, tmp_path, model):
    """The cell of the table that `row` has chosen."""
    return Run(*request.param, tmp_path, model)


@pytest.fixture
def here(run, monkeypatch, capfd):
    """Like `run()`, but in this process, which is ten times as quick. `play` needs its terminal."""

    def call(arguments=None):
        if run.command == "play":
            return run(arguments)
        monkeypatch.chdir(run.folder)
        monkeypatch.setattr(sys, "argv", ["tokcli", *(arguments or run.arguments())])
        handlers = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGHUP)}
        code = main()
        for number, handler in handlers.items():
            signal.signal(number, handler)
        out, err = capfd.readouterr()
        return Result(code, out.encode(), err)

    return call
