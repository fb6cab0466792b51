"""No file that a command writes beside its report replaces what it reads."""

from pathlib import Path

import pytest

import tokcli
from tests.oracles.texts import ROOT
from tokcli.engine.errors import TokcliError


@pytest.mark.parametrize(
    "command",
    [
        "inspect -t model a.txt --html a.txt",
        "inspect -t x.tiktoken a.txt --html x.tiktoken",
        "compare -t model . --html a.txt",
        "compare -t model a.txt --html same -o same",
        "info x.tiktoken -o x.tiktoken",
        "convert -t model -o model",
        "convert -t model/tokenizer.json -o model/",
        "convert -t model --to tiktoken -o model/tokenizer.json",
        "convert -t x.tiktoken -o x.tiktoken.json",
        "extend -t model --add zebra -o model",
        "extend -t model --add-file a.txt -o a.txt",
        "extend -t model --corpus model --new 1 --eval a.txt -o a.txt",
    ],
)
def test_an_input_is_never_replaced(show, command):
    tokenizer = tokcli.train([ROOT / "sample_corpora" / "toy.txt"], 260)
    tokenizer.save("model/")
    if "x.tiktoken" in command:
        tokenizer.save("x.tiktoken")
    Path("a.txt").write_text("some words")

    def files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    before = files()
    with pytest.raises(TokcliError, match=r"replace|both name"):
        show(*command.split())
    assert files() == before
