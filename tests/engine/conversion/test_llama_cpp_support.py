"""What `info` and `train` say of llama.cpp. tests/downstream runs llama.cpp itself."""

import json
import subprocess
import sys

import pytest

import tokcli
from tests import real
from tests.oracles.texts import ROOT

PROSE = ROOT / "sample_corpora" / "prose.txt"


@pytest.mark.parametrize(
    ("name", "exact", "has_exceptions"),
    [
        ("gpt2", "gpt-2", False),
        ("smollm2", "smollm", True),  # it lacks some bytes
        ("mistral-v1", "default", False),
        ("mistral-v3", "default", True),  # it has user-defined pieces
        ("bert", None, False),
    ],
)
def test_published_tokenizers(name, exact, has_exceptions):
    support = tokcli.info(real.tokenizer(name)).to_dict()["llama_cpp"]
    assert (support["pre_tokenizer"], bool(support["exceptions"])) == (exact, has_exceptions)
    assert (support["reason"] is None) == bool(exact)


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        ((), "Train with --split gpt2."),
        (("--split", "gpt2"), "gpt-2 is exact Its converter knows only published vocabularies."),
        (("--split", "sentencepiece"), "Train with --byte-fallback."),
        (("--split", "sentencepiece", "--algo", "unigram"), "Train with --no-byte-fallback."),
        (("--algo", "word"), "does not run this kind of model"),
    ],
)
def test_train_and_info_say_the_same(flags, phrase, cli):
    arguments = "train", PROSE, "--vocab", 400, "-o", "out/", *flags
    for run in (cli(*arguments), cli("info", "-t", "out")):
        assert phrase in " ".join(run.out.split())


def test_train_speaks_of_it_only_for_a_model_folder(cli):
    for output, is_said in (("out/", True), ("out.json", False)):
        report = json.loads(cli("train", PROSE, "--vocab", 400, "-o", output, "--json").out)
        assert ("llama_cpp" in report) == is_said


def test_the_wrapper_needs_the_converter(tmp_path):
    command = [sys.executable, "-m", "tokcli.compat.llama_cpp", tmp_path / "convert.py", "model"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "checkout of llama.cpp" in done.stderr
