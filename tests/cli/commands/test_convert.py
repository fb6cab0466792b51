"""`tokcli convert`, as a user runs it."""

import json

import pytest

import tokcli
from tests import real
from tests.oracles.texts import ROOT

PROSE = ROOT / "sample_corpora" / "prose.txt"


@pytest.fixture
def ours(tmp_path):
    tokcli.train([PROSE], 500).save(tmp_path / "ours.json")
    return ("-t", "ours.json")


def test_it_reports_how_many_texts_agreed(cli, ours, tmp_path):
    (tmp_path / "corpus.jsonl").write_text('{"text": "one"}\n{"text": "two\\nthree"}\n')
    check = ("--check", "corpus.jsonl", "--field", "text")
    report = cli("convert", *ours, "--to", "tiktoken", "-o", "out/", *check, "--json").json
    assert report["exact"] and report["texts"] == report["agreed"] > 2000
    assert report["checks"][-1] == {"name": "corpus", "texts": 4, "agreed": 4}
    assert (report["from"], report["path"]) == ("ours.json", "out/tokenizer.tiktoken")
    assert report["fingerprint"] == tokcli.load(tmp_path / "out").fingerprint
    assert cli("encode", "-t", "out", PROSE).out == cli("encode", *ours, PROSE).out


def test_t5_is_written_only_with_lossy(cli, tmp_path):
    arguments = ("convert", "-t", real.tokenizer_file("t5-spiece"), "--to", "hf", "-o", "t5")
    refused = cli(*arguments)
    assert "character map" in refused.error() and "--lossy" in refused.error()
    assert "U+0301" in refused.data.decode() and not (tmp_path / "t5").exists()
    assert "Exact          no" in cli(*arguments, "--lossy").out
    assert (tmp_path / "t5" / "tokenizer.json").exists()


def test_a_difference_that_only_the_corpus_holds_stops_it(cli, tmp_path):
    tokcli.train([PROSE], 500, split="sentencepiece").save(tmp_path / "raw.json")
    file = json.loads((tmp_path / "raw.json").read_text())
    # A split that the built-in sample never meets.
    cut = {"type": "Split", "pattern": {"String": "zzzi"}, "behavior": "Isolated", "invert": False}
    steps = [file["pre_tokenizer"], cut]
    file["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": steps}
    (tmp_path / "raw.json").write_text(json.dumps(file))
    (tmp_path / "corpus.txt").write_text("fine\nthis line goes on until zzzing very end\n")
    result = cli("convert", "-t", "raw.json", "-o", "raw.model", "--check", "corpus.txt", "--json")
    assert "zzzi" in result.error() and not (tmp_path / "raw.model").exists()
    assert json.loads(result.data)["checks"][-1] == {"name": "corpus", "texts": 3, "agreed": 1}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "Upgrade tokcli"),
        ({"sha256": "0"}, "cut or changed"),
        ({"special_tokens": {"<x>": 5}}, "an ID of its own"),
        ({"prefix": [9999]}, "ID 9999, which no token has"),
        ({"pat_str": None}, "pat_str is missing"),
    ],
)
def test_a_companion_that_does_not_fit_is_an_error(change, message, cli, ours, tmp_path):
    tokcli.load(tmp_path / "ours.json").save(tmp_path / "x.tiktoken")
    companion = tmp_path / "x.tiktoken.json"
    companion.write_text(json.dumps(json.loads(companion.read_text()) | change))
    assert message in cli("encode", "-t", "x.tiktoken", "--text", "a").error()


def test_mistakes_write_nothing(cli, ours, tmp_path):
    (tmp_path / "empty.txt").touch()
    before = (tmp_path / "ours.json").read_bytes()
    assert "would replace" in cli("convert", *ours, "--to", "tiktoken", "-o", "ours.json").error()
    assert "empty" in cli("convert", *ours, "-o", "x.json", "--check", "empty.txt").error()
    assert "--text" not in cli("convert", *ours, "-o", "x.json", "--check", "none.txt").error()
    assert "no/x.tiktoken" in cli("convert", *ours, "-o", "no/x.tiktoken").error()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["empty.txt", "ours.json"]
    assert (tmp_path / "ours.json").read_bytes() == before
