"""`tokcli.extend`, against the command."""

import dataclasses
import shutil
from pathlib import Path

import pytest

import tokcli
from tests.models import make_model
from tests.oracles.texts import ROOT

SAMPLES = ROOT / "sample_corpora"
RUSSIAN = SAMPLES / "languages" / "rus.txt"
SIZE = 400


@pytest.fixture(autouse=True)
def ours(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    tokenizer = tokcli.train([SAMPLES / "prose.txt"], SIZE)
    tokenizer.save("ours.json")
    Path("words.txt").write_text("zebra\nx-ray\n")
    make_model(Path("model"), SIZE)
    yield tokenizer
    assert capfd.readouterr() == ("", "")


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize(
    ("keywords", "flags"),
    [
        (
            {"add": ["zebra", "a"], "special": "pad=<pad>"},
            ("--add", "zebra", "--add", "a", "--special", "pad=<pad>"),
        ),
        ({"add_file": Path("words.txt")}, ("--add-file", "words.txt")),
        (
            {"corpus": str(RUSSIAN), "new": 20, "eval": iter([RUSSIAN]), "lines": True},
            ("--corpus", RUSSIAN, "--new", 20, "--eval", RUSSIAN, "--lines"),
        ),
        (
            {"add": "zebra", "weights": Path("model"), "init": "random", "seed": 3},
            ("--add", "zebra", "--weights", "model", "--init", "random", "--seed", 3),
        ),
    ],
)
def test_the_report_and_the_files_are_the_commands(keywords, flags, cli):
    result = tokcli.extend("ours.json", output=Path("out"), **keywords)
    assert result.tokenizer.fingerprint == tokcli.load(result.path).fingerprint
    written = contents("out")
    shutil.rmtree("out")
    assert result.to_dict() == cli("extend", "-t", "ours.json", "-o", "out", *flags, "--json").json
    assert contents("out") == written


def test_the_result_is_frozen_and_its_tokenizer_can_be_extended_again(ours):
    first = tokcli.extend(ours, "1.json", special="<a>")
    second = tokcli.extend(first.tokenizer, "2.json", special=(text for text in ["<b>"]))
    assert second.tokenizer.encode_batch(["<a><b>"], allow_special=True) == [[SIZE, SIZE + 1]]
    with pytest.raises(dataclasses.FrozenInstanceError):
        first.learned = 1
    first.to_dict()["tokens"][0].clear()
    assert first.to_dict()["tokens"][0]["id"] == SIZE and len(repr(first)) < 100


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({}, "Give add, special, or corpus with new"),
        ({"corpus": RUSSIAN}, "corpus and new go together"),
        ({"corpus": [], "new": 5}, "corpus holds no text"),
        ({"corpus": RUSSIAN, "new": 5, "eval": []}, "eval holds no text"),
        ({"corpus": RUSSIAN, "new": 0}, "new must be"),
        ({"corpus": RUSSIAN, "new": 5, "script": "klingon"}, 'script="klingon"'),
        ({"add": "ab", "min_count": 3}, "min_count and eval need corpus"),
        ({"add": "ab", "init": "mean"}, "need weights"),
        ({"add": "ab", "weights": "model", "init": "zero"}, "init is one of"),
        ({"add": "ab", "weights": "model"}, "With weights, output names a folder"),
        ({"add": "zebra", "output": "x.model"}, "for output, or add lossy=True"),
        ({"add_file": "words.txt", "output": "words.txt"}, "also an input"),
    ],
)
def test_errors_name_keywords(keywords, message):
    with pytest.raises(tokcli.TokcliError, match=message) as raised:
        tokcli.extend("ours.json", **{"output": "x.json"} | keywords)
    assert "--" not in str(raised.value) and not list(Path().glob("x.*"))


@pytest.mark.parametrize("keywords", [{"add": [5]}, {"add": "ab", "no_ignore": True}])
def test_wrong_arguments_are_type_errors(keywords):
    with pytest.raises(TypeError):
        tokcli.extend("ours.json", "x.json", **keywords)


def test_a_damaged_json_list_is_not_taken_for_lines(tmp_path):
    words = tmp_path / "words.json"
    words.write_text('[\n"zebra",\n]')
    with pytest.raises(tokcli.TokcliError, match="is damaged JSON"):
        tokcli.extend("builtin", tmp_path / "out.json", add_file=words)
