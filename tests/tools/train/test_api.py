"""`tokcli.train`."""

import json
import os
import sqlite3

import pytest

import tokcli
from tests.training import CODE, CONFIGS, LANGUAGES, PROSE, TOY

DOCUMENTS = [
    "\ufeffA byte-order mark",
    "",
    "two\r\nlines<|endoftext|>\n",
    *PROSE.read_text("utf-8").split("\n\n"),
    LANGUAGES[0].read_text("utf-8"),
]


def as_json_lines(path, documents):
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in documents))
    return path


@pytest.mark.parametrize("name", CONFIGS)
def test_texts_give_the_tokenizer_of_the_same_records(tmp_path, name):
    records = as_json_lines(tmp_path / "a.jsonl", DOCUMENTS)
    from_texts = tokcli.train(texts=iter(DOCUMENTS), vocab=700, **CONFIGS[name])
    assert from_texts.spec == tokcli.train(records, 700, **CONFIGS[name]).spec


@pytest.mark.parametrize(
    "settings", [{}, {"memory": "200M"}, {"balance": 0}, {"mix": {CODE: 3}}, {"mix": f"{CODE}=3"}]
)
def test_texts_are_one_source_beside_the_paths(tmp_path, settings):
    records = as_json_lines(tmp_path / "a.jsonl", DOCUMENTS)
    both = tokcli.train(CODE, 500, texts=iter(DOCUMENTS), **settings)
    assert both.spec == tokcli.train([CODE, records], 500, **settings).spec


def test_texts_are_not_part_of_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text("ab\n" * 9)
    (tmp_path / "b.txt").write_text("cd\n" * 9)
    tokenizer = tokcli.train(".", texts=["xy"], balance=0, max_merges=1)
    assert tokenizer.count("xy") == 1


def test_texts_are_read_on_the_callers_thread():
    with sqlite3.connect(":memory:") as database:
        database.execute("create table t (body)")
        database.executemany("insert into t values (?)", [("some words " * 50_000,)] * 12)
        rows = database.execute("select body from t")
        assert tokcli.train(texts=(body for (body,) in rows), threads=2).count(" words") == 1
    database.close()


def test_the_reading_keywords_are_those_of_the_command(cli, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/.a.txt").write_bytes("één\r\ntwee%%drie ".encode("cp1252") * 9)
    (tmp_path / "data/b.md").write_text("left out " * 99)
    flags = "--separator %% --charset cp1252 --newlines lf --glob *.txt --hidden --skip-bad"
    reading = {"separator": "%%", "charset": "cp1252", "newlines": "lf", "glob": "*.txt"}
    tokenizer = tokcli.train(tmp_path / "data", hidden=True, skip_bad=True, **reading)
    assert (
        tokenizer.fingerprint == cli("train", "data", *flags.split(), "--json").json["fingerprint"]
    )


def test_a_chat_template_gives_the_folder_of_the_command(cli, tmp_path):
    flags = ("--chat-template", "llama3", "--special", "pad=<pad>")
    assert cli("train", TOY, *flags, "-o", "command").code == 0
    tokcli.train(TOY, chat_template="llama3", special="pad=<pad>").save(tmp_path / "python")
    command, python = (
        {file.name: file.read_bytes() for file in (tmp_path / name).iterdir()}
        for name in ("command", "python")
    )
    assert python == command and "chat_template.jinja" in python


def test_nothing_is_printed_or_written(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    tokcli.train(str(TOY), algo="wordpiece", score="ratio")
    assert capfd.readouterr() == ("", "")
    assert os.listdir() == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "nothing to train on"),
        ({"paths": []}, "nothing to train on"),
        ({"texts": []}, "holds no text"),
        ({"texts": ["a"], "score": "gain"}, 'score means nothing to algo="bpe"'),
        ({"texts": ["a"], "eval": TOY}, "fair=True"),
        ({"texts": ["a"], "balance": 0}, "mix, balance and fair weigh"),
        ({"texts": ["a"], "paths": TOY, "fair": True, "eval": TOY}, "texts has none"),
        ({"texts": ["a"], "memory": "lots"}, "memory takes a whole number"),
        ({"texts": ["a"], "chat_template": "x"}, "chat_template"),
        ({"texts": ["abc"], "algo": "unigram", "vocab": 9}, "Raise vocab.*byte_fallback=False"),
    ],
)
def test_errors_name_keywords(arguments, message):
    with pytest.raises(tokcli.TokcliError, match=message) as caught:
        tokcli.train(**arguments)
    assert "--" not in str(caught.value)


@pytest.mark.parametrize("arguments", [{"texts": [TOY]}, {"texts": ["a"], "output": "a.json"}])
def test_wrong_types_and_unknown_keywords(arguments):
    with pytest.raises(TypeError):
        tokcli.train(**arguments)
