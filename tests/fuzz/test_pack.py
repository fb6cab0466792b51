"""Random jobs give their documents' IDs, and a damaged checkpoint never gives other shards."""

import json
import os
import random
import shutil
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import tokcli
from tests import data_sets
from tests.data_sets import contents
from tests.mutations import damaged_bytes, damaged_json
from tests.tools.pack.conftest import small_buffers  # noqa: F401
from tokcli.engine.errors import TokcliError
from tokcli.render.pack.summary import summary
from tokcli.tools.pack.reader import decode_packed

SCALE = int(os.environ.get("TOKCLI_TEST_FUZZ", "1"))
JOBS = {
    "llmc": {"format": "llmc"},
    "nanogpt": {"format": "nanogpt", "val_fraction": 0.3},
    "rows": {"shuffle": True, "seq_len": 16},
}


@pytest.fixture
def tokenizer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tokcli.load("builtin")


def random_job(draw):
    format = draw.choice(["bin", "npy", "llmc", "megatron", "nanogpt", "parquet"])
    job = {
        "format": format,
        "eos": draw.random() < 0.6,
        "shuffle": draw.random() < 0.5,
        "val_fraction": draw.choice([0, 0, 0.3]),
        "unit_size": draw.choice([900, 10**6]),
        "threads": draw.choice([1, 3]),
        "max_tokens": draw.choice([None, None, 1, 50, 10**6]),
    }
    if format != "nanogpt":
        job["shard_size"] = draw.choice([97, 1000, 10**6])
    if format == "parquet":
        job["seq_len"] = draw.choice([None, 1, 7, 10**5])
    return job


def ids_in(shard, format):
    path = f"out/{shard.path}"
    if format == "parquet":
        rows = pq.read_table(path)["input_ids"].to_pylist()
        assert len(rows) == shard.rows
        return [id for row in rows for id in row]
    if format == "npy":
        return np.load(path).tolist()
    return np.fromfile(path, "<u2", offset=1024 if format == "llmc" else 0).tolist()


@pytest.mark.usefixtures("small_buffers")
def test_random_jobs(tokenizer):
    for seed in range(40 * SCALE):
        draw = random.Random(seed)
        texts = data_sets.texts(draw.choice([1, 2, 9, 90]), seed, draw.choice([1, 2, 3, 30]))
        Path("a.jsonl").write_bytes(data_sets.json_lines(texts))
        job = random_job(draw)
        eos = [tokenizer.roles["eos"]] if job["eos"] else []
        expected = [id for text in texts for id in tokenizer.encode(text) + eos]
        shutil.rmtree("out", ignore_errors=True)
        output = "out" if job["format"] == "nanogpt" else "out/x"
        try:
            result = tokcli.pack("a.jsonl", tokenizer, output=output, **job)
        except TokcliError as error:
            assert "nothing to pack" in str(error) and not expected, (seed, job)
            continue
        ids = [id for shard in result.shards for id in ids_in(shard, job["format"])]
        assert tokcli.pack(verify=result.manifest).tokens == len(ids), (seed, job)
        assert " 0 documents" not in summary(result, False)
        training = sum(shard.tokens for shard in result.shards if shard.split == "train")
        assert training <= (job["max_tokens"] or training)
        is_whole = job["max_tokens"] in (None, 10**6)
        assert Counter(ids) <= Counter(expected), (seed, job)
        assert not is_whole or len(ids) == len(expected), (seed, job)
        if is_whole and (job["eos"] or not job.get("seq_len")):  # else a split may have no row
            assert result.documents == len(texts), (seed, job)
        if not (job["shuffle"] or job["val_fraction"]):
            assert ids == expected[: len(ids)], (seed, job)


def packer(tokenizer, name):
    for file in "ab":
        Path(f"{file}.jsonl").write_bytes(data_sets.json_lines(data_sets.texts(9, ord(file), 9)))

    def pack(folder="out", **keywords):
        output = folder if name == "nanogpt" else f"{folder}/x"
        job = {"unit_size": 500, "threads": 1} | JOBS[name] | keywords
        return tokcli.pack(["a.jsonl", "b.jsonl"], tokenizer, output=output, **job)

    return pack


@pytest.mark.parametrize("name", JOBS)
def test_the_files_of_an_unfinished_job(tokenizer, name):
    """Each is damaged, or is another job's. At worst the first rerun fails."""
    pack = packer(tokenizer, name)
    pack("whole")
    pack("begun", part="0/2")
    pack("other", part="0/2", bos_id=1)
    files = [path.relative_to("begun") for path in Path("begun").rglob("*") if path.is_file()]
    assert len(files) >= 3
    for file in files:
        data = Path("begun", file).read_bytes()
        for damaged in [data[::-1], Path("other", file).read_bytes(), *damaged_bytes(data, 2)]:
            shutil.rmtree("out", ignore_errors=True)
            Path(shutil.copytree("begun", "out"), file).write_bytes(damaged)
            with suppress(TokcliError):
                pack()
            pack(part="0/1", force=True)
            assert contents(Path("out")) == contents(Path("whole")), (file, damaged)


@pytest.mark.parametrize("name", ["nanogpt", "rows"])
def test_the_manifest_of_a_merged_job(tokenizer, name):
    pack = packer(tokenizer, name)
    path = Path(pack().manifest)
    data, text = path.read_bytes(), b"".join(decode_packed(tokenizer, str(path)))
    values = (json.dumps(value).encode() for value in damaged_json(json.loads(data), 30))
    for damaged in (*damaged_bytes(data, 10), *values):
        path.write_bytes(damaged)
        with suppress(TokcliError):
            assert b"".join(decode_packed(tokenizer, str(path))) == text, damaged
        with suppress(TokcliError):
            assert tokcli.pack(verify=path).documents == 18, damaged
        with suppress(TokcliError):
            assert pack().documents == 18, damaged


@pytest.mark.parametrize("ending", ["ids", "index"])
def test_a_run_that_is_cut_during_the_merge(tokenizer, ending):
    class Cuts(tokcli.Observer):
        def begin(self, step, *_):
            if step == "Shuffling":
                os.truncate(f"out/x.unfinished/000000-train.{ending}", 24)

    pack = packer(tokenizer, "rows")
    with pytest.raises(TokcliError, match=rf"train\.{ending} was cut short"):
        pack(observer=Cuts())
    assert pack().packed_units == 1
