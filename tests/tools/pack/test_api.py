import dataclasses
import json
import os
import sqlite3
from pathlib import Path

import numpy as np
import pytest

import tokcli
from tests import data_sets
from tests.data_sets import contents
from tokcli import TokcliError

GPT2 = "r50k_base"

pytestmark = pytest.mark.usefixtures("openai_names")


@pytest.fixture(autouse=True)
def silent_and_in_a_folder_with_data(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    Path("a.jsonl").write_bytes(data_sets.json_lines(data_sets.texts(300)))
    yield
    assert capfd.readouterr() == ("", "")


def shard_files(folder):
    return {name: data for name, data in contents(Path(folder)).items() if "manifest" not in name}


@pytest.mark.parametrize(
    ("keywords", "flags"),
    [
        ({}, ""),
        ({"format": "megatron", "shard_size": "1k"}, "--format megatron --shard-size 1000"),
        ({"val_fraction": 0.2, "seed": np.int64(3)}, "--val-fraction 0.2 --seed 3"),
        ({"eos": False, "bos_id": 0, "val_fraction": 0}, "--no-eos --bos-id 0"),
        ({"part": (1, 2), "unit_size": 5000}, "--part 1/2 --unit-size 5k"),
    ],
)
def test_it_does_what_the_command_does(cli, keywords, flags):
    report = cli("pack", "a.jsonl", "-t", GPT2, "-o", "out/x", "--json", *flags.split()).json
    os.rename("out", "expected")
    result = tokcli.pack("a.jsonl", GPT2, output=Path("out/x"), **keywords)
    assert result.to_dict() == report | {"seconds": round(result.seconds, 3)}
    assert contents(Path("out")) == contents(Path("expected"))


def test_verify(cli):
    packed = tokcli.pack([Path("a.jsonl")], tokcli.load(GPT2), output="x")
    result = tokcli.pack(verify=Path(packed.manifest), tokenizer=GPT2)
    assert result.to_dict() == cli("pack", "--verify", packed.manifest, "--json").json
    assert result.verified and result.shards == packed.shards
    with pytest.raises(TokcliError, match="was packed with"):
        tokcli.pack(verify=packed.manifest, tokenizer="builtin")
    os.unlink(packed.shards[0].path)
    with pytest.raises(TokcliError, match=r"is missing.\n.* force=True"):
        tokcli.pack(verify=packed.manifest)


def test_the_result_is_frozen():
    result = tokcli.pack(Path("a.jsonl"), GPT2, output="x")
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.shards = ()
    result.to_dict().clear()
    assert hash(result) and result.to_dict()["documents"] == result.documents == 300


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("keywords", [{}, {"format": "megatron", "val_fraction": 0.3}])
def test_texts_give_the_shards_of_json_lines(keywords, threads):
    documents = ["", "\ufeffa\r\nb\n", *data_sets.texts(500), "long one. " * 150_000, "\0", ""]
    Path("a.jsonl").write_bytes(data_sets.json_lines(documents))
    keywords = {"tokenizer": GPT2, "shard_size": 70_000, "threads": threads, **keywords}
    tokcli.pack("a.jsonl", output="file/x", **keywords)
    result = tokcli.pack(texts=iter(documents), output="texts/x", **keywords)
    assert shard_files("texts") == shard_files("file") and result.documents == len(documents)


def test_texts_follow_paths_and_are_read_lazily_on_the_caller_s_thread():
    database = sqlite3.connect(":memory:")
    shards_seen = []

    def texts():
        for _ in range(200):
            shards_seen.append(len(list(Path().glob("*.bin"))))
            yield database.execute("select ?", ["word " * 20_000]).fetchone()[0]

    result = tokcli.pack("a.jsonl", GPT2, texts=texts(), output="x", shard_size="100k", threads=2)
    database.close()
    assert result.documents == 500 and shards_seen[0] <= 1 < shards_seen[-1]


def test_other_texts_are_never_taken_for_the_earlier_ones():
    tokcli.pack(texts=["a"], tokenizer=GPT2, output="out/x")
    before, texts = contents(Path("out")), iter(["b", "c"])
    for refused in (texts, []):
        with pytest.raises(TokcliError, match=r"<texts> may have changed.*\n.*force=True"):
            tokcli.pack(texts=refused, tokenizer=GPT2, output="out/x")
    assert contents(Path("out")) == before
    tokcli.pack(texts=texts, tokenizer=GPT2, output="out/x", force=True)
    assert np.fromfile("out/x_train_000000_00000.bin", "<u2").tolist() == [65, 50256, 66, 50256]


def test_texts_that_fail_midway_are_not_resumed():
    def failing():
        yield from data_sets.texts(300)
        raise LookupError("the caller's own")

    with pytest.raises(LookupError, match="the caller's own"):
        tokcli.pack(texts=failing(), tokenizer=GPT2, output="out/x", shard_size=100)
    assert shard_files("out") and not Path("out/x.manifest.json").exists()
    for folder in ("out", "fresh"):
        tokcli.pack(texts=["a"], tokenizer=GPT2, output=f"{folder}/x", shard_size=100)
    assert contents(Path("out")) == contents(Path("fresh"))


def test_a_unit_record_spells_options_as_released():
    Path("b.txt").write_bytes(b"a\r\n\xff")
    keywords = {"skip_bad": True, "newlines": "lf", "unit_size": 4, "part": "0/2"}
    tokcli.pack(["b.txt", "a.jsonl"], GPT2, output="x", **keywords)
    record = json.loads(Path("x.unfinished/000000.receipt").read_text())
    assert record["format"] == "tokcli-pack-receipt"
    assert "(after --newlines)" in record["first_skipped"]


@pytest.mark.parametrize(
    ("keywords", "said"),
    [
        ({"output": None}, 'as in output="shards/web"'),
        ({"output": "out/"}, 'Try output="out/data"'),
        ({"tokenizer": None}, "There is no tokenizer"),
        ({"paths": None}, "nothing to pack"),
        ({"paths": None, "texts": []}, "nothing to pack"),
        ({"texts": ["a"], "part": "0/2"}, "part and ray need files"),
        ({"texts": ["a"], "ray": "local"}, "part and ray need files"),
        ({"format": "json"}, "format is one of bin, npy, llmc, megatron"),
        ({"shard_size": 0}, "shard_size takes a whole number"),
        ({"unit_size": 1.5}, "unit_size takes a whole number"),
        ({"val_fraction": 1}, "val_fraction is a share"),
        ({"part": (1, 2, 3)}, "part takes I/N"),
        ({"threads": 0}, "threads must be at least 1"),
        ({"eos": False, "eos_id": 1}, "eos_id and eos=False disagree"),
        ({"eos": 50256}, "Give an ID as eos_id"),
        ({"ray": "nowhere"}, "ray takes HOST:PORT"),
        ({"verify": "x.manifest.json"}, "verify checks one manifest"),
    ],
)
def test_errors_name_keywords_and_write_nothing(keywords, said):
    with pytest.raises(TokcliError, match=said) as raised:
        tokcli.pack(**{"paths": "a.jsonl", "tokenizer": GPT2, "output": "x", **keywords})
    assert "--" not in str(raised.value) and os.listdir() == ["a.jsonl"]


def test_a_keyword_that_the_command_lacks():
    with pytest.raises(TypeError, match="no_ignore"):
        tokcli.pack("a.jsonl", GPT2, output="x", no_ignore=True)


def test_a_folder_that_cannot_be_written_stops_only_a_job_with_work_left(monkeypatch):
    tokcli.pack("a.jsonl", GPT2, output="done")
    monkeypatch.setattr(os, "access", lambda *_: False)  # permissions do not bind root
    with pytest.raises(TokcliError, match=r"no writable folder\. Use another output"):
        tokcli.pack("a.jsonl", GPT2, output="out/x")
    assert tokcli.pack("a.jsonl", GPT2, output="done").packed_units == 0
