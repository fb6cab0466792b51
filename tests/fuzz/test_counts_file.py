"""A damaged counts file is refused. One that is forged, checksum and all, never crashes."""

import contextlib
import json

import pytest
import xxhash

from tests.mutations import damaged_bytes, damaged_json
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.errors import TokcliError
from tokcli.render.common.export import to_json
from tokcli.tools.train import job

CONFIGS = [
    {"balance": 0.5},
    {"algo": "unigram"},
    {"algo": "word"},
    {"byte_fallback": True, "trace": True},
    {"memory": "200M"},
]
SPECIALS = {"special": ["<|endoftext|>", "<unk>"]}


@pytest.fixture
def valid(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text("low lower lowest, 日本 low")
    (tmp_path / "b.txt").write_text("new newer 12")
    job.run(InputOptions(["a.txt", "b.txt"]), balance=1, save_counts="c", **SPECIALS)
    return (tmp_path / "c").read_bytes()


def learn(data, number=0):
    with open("c", "wb") as file:
        file.write(data)
    settings = CONFIGS[number % len(CONFIGS)] | SPECIALS
    to_json(job.run(InputOptions(), 320, counts="c", force=True, **settings).to_dict())


def signed(header, body):
    data = json.dumps(header).encode() + b"\n" + body
    return data + xxhash.xxh3_128_digest(data)


def test_no_damage_goes_unnoticed(valid):
    for number in range(len(CONFIGS)):
        learn(valid, number)
    for data in set(damaged_bytes(valid, 150)) - {valid}:
        with pytest.raises(TokcliError):
            learn(data)


def test_forged_files_give_a_tokenizer_or_an_error(valid):
    line, _, body = valid[:-16].partition(b"\n")
    header = json.loads(line)
    assert signed(header, body) == valid
    forged = [signed(damaged, body) for damaged in damaged_json(header, 100)]
    forged += [
        signed(header, (damaged + body[len(damaged) :])[: len(body)])
        for damaged in damaged_bytes(body, 100)
    ]
    for number, data in enumerate(forged):
        with contextlib.suppress(TokcliError):
            learn(data, number)
