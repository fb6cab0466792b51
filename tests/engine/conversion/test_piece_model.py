"""The tokenizer.model of a SentencePiece-style folder, against `sentencepiece`."""

import re

import pytest
import sentencepiece

import tokcli
from tests import real
from tests.oracles.texts import ROOT

SAMPLES = ROOT / "sample_corpora"
TEXT = (SAMPLES / "code.txt").read_text() + (SAMPLES / "languages/hin.txt").read_text()


def stock_ids(folder, text):
    return sentencepiece.SentencePieceProcessor(str(folder / "tokenizer.model")).encode(text)


def train(cli, *flags):
    return cli("train", SAMPLES / "prose.txt", "--vocab", 500, "-o", "out/", *flags)


@pytest.mark.parametrize("algo", ["bpe", "unigram"])
def test_train_writes_it(algo, cli, tmp_path):
    run = train(cli, "--split", "sentencepiece", "--algo", algo, "--byte-fallback")
    assert "tokenizer.model" not in run.err
    assert stock_ids(tmp_path / "out", TEXT) == tokcli.load(tmp_path / "out").encode(TEXT)


@pytest.mark.parametrize(
    ("flags", "is_said"), [(("--split", "sentencepiece", "--lowercase"), True), ((), False)]
)
def test_there_is_none_that_would_be_wrong(flags, is_said, cli, tmp_path):
    assert ("has no tokenizer.model" in train(cli, *flags).err) == is_said
    assert not (tmp_path / "out/tokenizer.model").exists()


def test_user_defined_pieces_come_back_from_tokenizer_json(tmp_path):
    source, text = real.tokenizer("mistral-v3"), f"{TEXT} a[REFERENCE_DOC_1]b"
    tokcli.convert(source, tmp_path)
    assert stock_ids(tmp_path, text) == source.encode(text)


def test_an_added_token_gets_a_remark(cli, tmp_path):
    train(cli, "--split", "sentencepiece", "--byte-fallback")
    run = cli("extend", "-t", "out", "--add", "Kubernetes", "-o", "new/")
    assert re.search(
        r"is not exact\..* [1-9][\d,]* of [\d,]+ test texts", " ".join(run.err.split())
    )
    assert stock_ids(tmp_path / "new", TEXT) == tokcli.load(tmp_path / "new").encode(TEXT)


@pytest.mark.parametrize("command", [("convert",), ("extend", "--add", "Kubernetes")])
@pytest.mark.parametrize("source", ["own", "own/tokenizer.model"])
def test_the_file_that_was_read_is_never_replaced(command, source, cli, tmp_path):
    model = tmp_path / "own/tokenizer.model"
    model.parent.mkdir()
    prose = iter((SAMPLES / "prose.txt").read_text().splitlines())
    with model.open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=prose,
            model_writer=file,
            vocab_size=200,
            model_type="bpe",
            normalization_rule_name="identity",
            minloglevel=2,
        )
    before = model.read_bytes()
    cli(*command, "-t", source, "-o", "own/")
    assert model.read_bytes() == before
