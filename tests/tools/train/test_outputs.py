"""The format that an output's name asks for, and runs that find their output already there."""

import os
import re
from pathlib import Path

import pytest
import sentencepiece

import tokcli
from tests.training import CODE, CONFIGS, PROSE, TOY, Messages
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.errors import TokcliError
from tokcli.tools.train import job, outputs


@pytest.fixture(autouse=True)
def _in_the_commands_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("name", "flags"), [("x.tiktoken", []), ("x.model", ["--split", "sentencepiece"])]
)
def test_the_name_gives_the_format_as_convert_writes_it(cli, name, flags):
    for folder in "ab":
        os.mkdir(folder)
    report = cli("train", PROSE, "--vocab", 500, *flags, "-o", f"a/{name}", "--json").json
    cli("train", PROSE, "--vocab", 500, *flags)
    tokcli.convert("tokenizer.json", f"b/{name}")
    trained, converted = ({f.name: f.read_bytes() for f in Path(one).iterdir()} for one in "ab")
    assert trained == converted
    assert report["fingerprint"] == tokcli.load(f"a/{name}").fingerprint


@pytest.mark.parametrize("config", CONFIGS)
@pytest.mark.parametrize("name", ["x.tiktoken", "x.model"])
def test_a_recipe_is_written_or_is_refused_before_reading(tmp_path, name, config):
    def train(corpus):
        job.run(InputOptions([corpus]), 500, output=tmp_path / name, **CONFIGS[config])

    with pytest.raises(TokcliError) as raised:
        train("never-read.txt")
    if "cannot hold" not in str(raised.value):
        train(PROSE)
        assert not (tmp_path / name).read_bytes().startswith(b"{")


@pytest.mark.parametrize("name", ["x.tiktoken", "x.model"])
@pytest.mark.parametrize("flags", ["--algo wordpiece", "--algo word --split bert", "--algo char"])
def test_the_flags_that_a_refusal_names_do(cli, name, flags):
    error = cli("train", PROSE, *flags.split(), "-o", name).error()
    given = dict(re.findall(r"(--\w+) (\w+)", f"{flags} {error}"))
    fixed = [part for flag in given.items() for part in flag]
    assert cli("train", PROSE, "--vocab", 400, *fixed, "-o", name).code == 0


@pytest.mark.parametrize("name", ["x.spm", "X.SPM", "vocab.txt", "merges.txt", "x.json.gz"])
def test_json_is_not_written_under_another_formats_name(cli, name):
    assert "cannot write" in cli("train", TOY, "-o", name).error()
    assert os.listdir() == []


def test_a_rerun_succeeds_only_with_the_same_bytes(cli):
    assert [cli("train", PROSE, "--vocab", 400).code for _ in range(2)] == [0, 0]
    first = Path("tokenizer.json").read_bytes()
    assert "--force" in cli("train", PROSE, "--vocab", 401, "--html", "page.html").error()
    assert Path("tokenizer.json").read_bytes() == first and os.listdir() == ["tokenizer.json"]


def test_a_text_can_be_rerun_too(cli):
    assert [cli("train", "--text", "low lower").code for _ in range(2)] == [0, 0]


def test_a_conversion_that_fails_late_loses_no_training(cli):
    Path("a.txt").write_text("a\0b a\0b")  # a .model file cannot hold a NUL
    Path("x-1.json").write_text("mine")
    result = cli("train", "a.txt", "--split", "sentencepiece", "--max-merges", 2, "-o", "x.model")
    assert "x-2.json" in result.error() and tokcli.load("x-2.json").model == "bpe"
    assert not os.path.exists("x.model") and Path("x-1.json").read_text() == "mine"


def test_a_rerun_keeps_an_edited_template(cli):
    command = "train", PROSE, "--vocab", 400, "--chat-template", "chatml"
    assert [cli(*command).code for _ in range(2)] == [0, 0]
    template = Path("tokenizer.chat_template.jinja")
    template.write_text("mine")
    assert "--force" in cli(*command).error() and template.read_text() == "mine"


def test_a_large_corpus_or_a_pipe_is_refused_unread(cli):
    cli("train", PROSE, "--vocab", 400)
    with open("big.txt", "wb") as file:
        file.truncate(outputs.MAX_RERUN_BYTES + 1)
    os.mkfifo("pipe")  # nothing writes to it, so reading it would never end
    for source in ("big.txt", "pipe", "-"):
        error = cli("train", source, "--vocab", 400, input=PROSE.read_text("utf-8")).error()
        assert "exists. Replace it with --force" in error


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("sentencepiece", "--split sentencepiece"),
        ("SPM", "--split sentencepiece"),
        ("byte-bpe", "Use --algo bpe"),
        ("BPE", "Use --algo bpe"),
        ("wordlevel", "Use --algo word."),
        ("word_piece", "Use --algo wordpiece"),
        ("unigam", "Use --algo unigram"),
    ],
)
def test_a_wrong_algorithm_gets_the_flags_that_were_meant(cli, name, advice):
    assert advice in cli("train", TOY, "--algo", name).error()


@pytest.mark.parametrize(("before", "warns"), [("my notes", True), ("{}", True), ("", False)])
def test_replacing_a_file_that_is_no_tokenizer_is_announced(before, warns):
    Path("notes.txt").write_text(before)
    for expected in (warns, False):  # the second time, it is a tokenizer
        messages = Messages()
        job.run(InputOptions([PROSE]), 300, output="notes.txt", observer=messages)
        assert any("is no tokenizer" in said for said in messages.said) == expected


@pytest.mark.parametrize(
    ("settings", "without"),
    [
        ({"phrases": True, "digits": 1}, "digits or phrases"),
        ({"algo": "shortest"}, 'algo="shortest"'),
        ({"textbook": True}, "textbook"),
        ({"like": "builtin"}, "like"),
        ({"like": "unigram.json"}, "like"),
    ],
)
def test_advice_for_llama_cpp_says_which_settings_must_go(settings, without):
    tokcli.train(PROSE, 400, algo="unigram", split="sentencepiece").save("unigram.json")
    reason = job.run(InputOptions([PROSE]), 400, output="model/", **settings).llama_cpp.reason
    assert reason.endswith(f'. Train BPE with split="gpt2", and without {without}.')


@pytest.mark.parametrize(
    "settings", [{"phrases": True}, {"algo": "shortest"}, {"like": "builtin"}], ids=str
)
def test_a_size_that_is_too_small_names_no_setting_that_would_be_refused(settings):
    with pytest.raises(TokcliError, match=r"too small.*\sRaise (it|vocab)\.$"):
        tokcli.train(PROSE, 200, **settings)


@pytest.mark.parametrize("settings", [{}, {"require": "kubernetes", "chat_template": "chatml"}])
def test_a_unigram_whose_pruned_characters_are_in_longer_pieces_is_saved_as_a_model(settings):
    recipe = {"algo": "unigram", "split": "sentencepiece"} | settings
    with pytest.raises(TokcliError, match="fall back to bytes"):
        tokcli.train([PROSE, CODE], 2000, **recipe).save("plain.model")
    report = job.run(InputOptions([PROSE, CODE]), 2000, output="x.model", **recipe)
    theirs, text = sentencepiece.SentencePieceProcessor("x.model"), CODE.read_text("utf-8")
    assert theirs.vocab_size() == sum(report.summary.composition.values()) == 2000
    assert theirs.encode(text) == tokcli.load("x.model").encode(text)


@pytest.mark.parametrize("flag", ["-o", "--html", "--save-counts"])
def test_no_output_replaces_a_file_of_tokens(cli, flag):
    Path("list.html").write_text("<|a|>")
    error = cli("train", TOY, "--special-file", "list.html", flag, "list.html", "--force").error()
    assert "also an input" in error and Path("list.html").read_text() == "<|a|>"
