"""A damaged counts file is refused. One that is forged, checksum and all, never crashes."""

import contextlib
import json

import pytest
import xxhash

import tokcli
from tests.mutations import damaged_bytes, damaged_json
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.errors import TokcliError
from tokcli.render.common.export import to_json
from tokcli.tools.train import job

SPECIALS = {"special": ["<|endoftext|>", "<unk>"]}
# How each kind of file is counted, and the settings that then learn from it.
KINDS = {
    "words": (
        SPECIALS,
        [
            {"balance": 0.5},
            {"algo": "unigram"},
            {"algo": "word"},
            {"byte_fallback": True, "trace": True},
            {"memory": "200M"},
        ],
    ),
    "lines": (
        {"phrases": True, "digits": 1, **SPECIALS},
        [
            {},
            {"balance": 0.5, "trace": True},
            {"algo": "shortest", "phrases": False},
            {"memory": "200M"},
        ],
    ),
    "like": ({"like": "like.json"}, [{}]),
}


@pytest.fixture(params=KINDS)
def kind(request):
    return KINDS[request.param]


@pytest.fixture
def valid(tmp_path, monkeypatch, kind):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text("low lower lowest, 日本 low")
    (tmp_path / "b.txt").write_text("new newer 12")
    tokcli.train("a.txt", 99, split="sentencepiece", lowercase=True).save("like.json")
    job.run(InputOptions(["a.txt", "b.txt"]), balance=1, save_counts="c", **kind[0])
    return (tmp_path / "c").read_bytes()


@pytest.fixture
def learn(kind):
    counted, configs = kind

    def from_bytes(data, number=0):
        with open("c", "wb") as file:
            file.write(data)
        settings = counted | configs[number % len(configs)]
        to_json(job.run(InputOptions(), 320, counts="c", force=True, **settings).to_dict())

    return from_bytes


def signed(header, body):
    data = json.dumps(header).encode() + b"\n" + body
    return data + xxhash.xxh3_128_digest(data)


def test_no_damage_goes_unnoticed(valid, kind, learn):
    for number in range(len(kind[1])):
        learn(valid, number)
    for data in set(damaged_bytes(valid, 60)) - {valid}:
        with pytest.raises(TokcliError):
            learn(data)


def test_forged_files_give_a_tokenizer_or_an_error(valid, learn):
    line, _, body = valid[:-16].partition(b"\n")
    header = json.loads(line)
    assert signed(header, body) == valid
    forged = [signed(damaged, body) for damaged in damaged_json(header, 40)]
    forged += [
        signed(header, (damaged + body[len(damaged) :])[: len(body)])
        for damaged in damaged_bytes(body, 40)
    ]
    for number, data in enumerate(forged):
        with contextlib.suppress(TokcliError):
            learn(data, number)


@pytest.mark.parametrize("kind", [KINDS["like"]], ids=["like"])
def test_forged_steps_of_another_tokenizer_give_a_tokenizer_or_an_error(valid, learn):
    line, _, body = valid[:-16].partition(b"\n")
    header = json.loads(line)
    for steps in damaged_json(json.loads(header["splitting"]["like"]), 60):
        header["splitting"]["like"] = json.dumps(steps)
        with contextlib.suppress(TokcliError):
            learn(signed(header, body))
