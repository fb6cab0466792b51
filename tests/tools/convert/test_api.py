"""`tokcli.convert`, against the command."""

import dataclasses
import json
import pickle
import re
from pathlib import Path

import pytest

import tokcli
from tests.oracles.texts import ROOT

PROSE = ROOT / "sample_corpora" / "prose.txt"


@pytest.fixture(autouse=True)
def ours(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    tokenizer = tokcli.train([PROSE], 400, special=["bos=<s>"])
    tokenizer.save("ours.json")
    yield tokenizer
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("output", "keywords", "flags"),
    [
        ("x.tiktoken", {}, ()),
        ("x", {"to": "hf", "check": str(PROSE)}, ("--to", "hf", "--check", PROSE)),
        ("x.json", {"check": iter([PROSE]), "lines": True}, ("--check", PROSE, "--lines")),
        ("x.model", {"lossy": True}, ("--lossy",)),
    ],
)
def test_to_dict_is_the_commands_json(output, keywords, flags, cli):
    result = tokcli.convert("ours.json", output=Path(output), **keywords)
    assert result.tokenizer.encode("the cat") == tokcli.load(result.path).encode("the cat")
    assert (
        result.to_dict() == cli("convert", "-t", "ours.json", "-o", output, *flags, "--json").json
    )


def test_an_inexact_conversion_writes_nothing_and_raises_with_its_result(cli):
    tokcli.train([PROSE], 400, algo="unigram").save("unigram.json")
    with pytest.raises(tokcli.TokcliError, match=r'split="sentencepiece".*lossy=True') as raised:
        tokcli.convert("unigram.json", "x.model")
    result = raised.value.result
    assert not re.search("--[a-z]", str(raised.value)) and not Path("x.model").exists()
    assert not result.exact and result.path is None and result.first_difference
    refused = cli("convert", "-t", "unigram.json", "-o", "x.model", "--json")
    assert result.to_dict() == json.loads(refused.data)
    assert result.to_dict()["reasons"][0].endswith("Train with --split sentencepiece.")


def test_the_result_is_frozen_and_its_tokenizer_is_whole(ours):
    spec = dataclasses.replace(ours.spec, chat_templates={"default": "{{ messages }}"})
    result = tokcli.convert(tokcli.Tokenizer.from_spec(spec), "folder")
    assert result.tokenizer.spec.chat_templates == tokcli.load("folder").spec.chat_templates != {}
    assert pickle.loads(pickle.dumps(result.tokenizer)).encode_batch(["a"]) == [ours.encode("a")]
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.to = "tiktoken"
    result.to_dict()["checks"].clear()
    assert result.to_dict()["checks"] and len(repr(result)) < 100


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"to": "onnx"}, "to is one of"),
        ({"check": []}, "check corpus is empty"),
        ({"check": "no such text"}, "no such file"),
        ({"threads": 0}, "threads must be"),
        ({"output": "-"}, "output needs a name"),
        ({"output": "ours.json"}, "would replace"),
    ],
)
def test_errors_name_keywords(keywords, message):
    with pytest.raises(tokcli.TokcliError, match=message) as raised:
        tokcli.convert("ours.json", **{"output": "x.json"} | keywords)
    assert "--" not in str(raised.value) and not Path("x.json").exists()


def test_a_keyword_that_the_command_lacks_is_refused():
    with pytest.raises(TypeError, match="raw"):
        tokcli.convert("ours.json", "x.json", raw=True)


@pytest.mark.parametrize(
    ("algo", "falls_back", "flag"),
    [("bpe", False, "--byte-fallback"), ("unigram", True, "--no-byte-fallback")],
)
def test_the_report_spells_a_switch_as_the_command_takes_it(algo, falls_back, flag):
    settings = {"algo": algo, "split": "sentencepiece", "byte_fallback": falls_back}
    trained = tokcli.train(texts=["low lower lowest"], vocab=300, **settings)
    report = tokcli.convert(trained, "small.gguf", lossy=True).to_dict()
    assert report["reasons"][0].endswith(f"Train with {flag}.")
