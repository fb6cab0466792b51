"""Rows of documents and of conversations."""

import json
import random
import subprocess
import sys
from collections import Counter
from itertools import accumulate, chain, pairwise
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import tokcli
from tests import real
from tests.data_sets import contents
from tokcli.engine.errors import TokcliError
from tokcli.tools.pack.merge.best_fit import best_fit
from tokcli.tools.pack.reader import decode_packed

CHAT = {"tokenizer": "smollm2", "chat": True}


def rows_of(result, split="train"):
    folder = Path(result.manifest).parent
    shards = [shard for shard in result.shards if shard.split == split]
    return [row for shard in shards for row in pq.read_table(folder / shard.path).to_pylist()]


def examples_of(rows):
    return [
        (tuple(row["input_ids"][start:end]), tuple(row["labels"][start:end]))
        for row in rows
        for start, end in pairwise(accumulate(row["seq_lengths"], initial=0))
    ]


def talk(*contents):
    roles = ("user", "assistant") * len(contents)
    return {"messages": [{"role": r, "content": c} for r, c in zip(roles, contents, strict=False)]}


def write(*records):
    Path("a.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return "a.jsonl"


def example(record):
    result = tokcli.chat(record, real.tokenizer("smollm2"))
    pairs = zip(result.ids, result.assistant_mask, strict=True)
    return result.ids, tuple(id if has_loss else -100 for id, has_loss in pairs)


@pytest.fixture
def talks(pack):
    draw = random.Random(0)
    turns = [
        [f"{n}" + " so" * draw.randrange(30) for _ in range(2 + n % 2 * 2)] for n in range(150)
    ]
    records = [talk(*turn) for turn in turns]
    write(*records)
    return records


@pytest.mark.parametrize("seq_len", [None, 1, 64, 100_000])
def test_plain_documents_run_on(run, documents, small_buffers, seq_len):
    result = run("data", format="parquet", seq_len=seq_len, shard_size=20_000, unit_size=40_000)
    encoded = [[*real.tokenizer("r50k_base").encode(text), 50256] for text in documents]
    if seq_len:
        ids = list(chain(*encoded))
        encoded = [ids[start : start + seq_len] for start in range(0, len(ids), seq_len)]
    assert rows_of(result) == [{"input_ids": ids} for ids in encoded]
    assert (result.rows, result.documents) == (len(encoded), len(documents))
    tokenizer = real.tokenizer("r50k_base")
    texts = decode_packed(tokenizer, result.manifest, ending=b"\0", skip_special=True)
    assert b"".join(texts).decode().split("\0") == [*documents, ""]


def test_a_row_for_each_conversation_has_the_mask_of_chat(run, talks, small_buffers):
    result = run("a.jsonl", **CHAT, unit_size=9000, shard_size=5000)
    rows, expected = rows_of(result), list(map(example, talks))
    assert examples_of(rows) == expected and len(rows) == 150 and len(result.shards) > 2
    stats, lengths = result.to_dict()["conversations"], sorted(len(ids) for ids, _ in expected)
    assert stats["loss_tokens"] == sum(label != -100 for row in rows for label in row["labels"])
    assert [stats[key] for key in ("shortest", "median", "longest")] == [
        lengths[at] for at in (0, 74, -1)
    ]
    assert stats["histogram"] == [
        {"up_to": size, "count": sum(size // 2 < length <= size for length in lengths)}
        for size in (64, 128, 256)
    ]
    reply = talks[0]["messages"][1]["content"]
    assert [text for text, has_loss in result.first_row if has_loss] == [f"{reply}<|im_end|>\n"]


def test_packed_rows_hold_each_conversation_whole_and_once(run, talks):
    job = {**CHAT, "seq_len": 512, "shuffle": True, "val_fraction": 0.1, "unit_size": 9000}
    result = run("a.jsonl", output="whole/x", threads=2, **job)
    rows = rows_of(result) + rows_of(result, "val")
    assert Counter(examples_of(rows)) == Counter(map(example, talks))
    assert all(sum(row["seq_lengths"]) == len(row["input_ids"]) <= 512 for row in rows)
    assert result.fill == result.tokens / (512 * len(rows)) > 0.94
    for index in range(2):
        run("a.jsonl", part=(index, 2), threads=1, **job)
    assert contents(Path("out")) == contents(Path("whole"))
    text = b"".join(decode_packed(real.tokenizer("smollm2"), result.manifest, ending=b"\0"))
    assert text.count(b"<|im_end|>\n\0") == 150


@pytest.mark.parametrize(
    ("mean", "spread", "size", "fill"),
    [(90, 15, 512, 0.98), (400, 80, 2048, 0.98), (450, 150, 2048, 0.99), (400, 80, 1024, 0.92)],
)
def test_rows_are_full(mean, spread, size, fill):
    draw = random.Random(0)
    lengths = [max(20, round(draw.gauss(mean, spread))) for _ in range(5000)]
    rows = best_fit(lengths, size)
    assert sorted(chain(*rows)) == list(range(5000))
    assert max(sum(lengths[index] for index in row) for row in rows) <= size
    assert sum(lengths) / (size * len(rows)) > fill
    longest = [max(lengths[index] for index in row) for row in rows]
    assert sum(longest[:100]) == pytest.approx(sum(longest[-100:]), rel=0.2)  # and not sorted


def test_what_is_dropped_or_cut_is_said(run, pack):
    fits, long_reply, long_question = talk("a", "b"), talk("a", "b " * 90), talk("a " * 90, "b")
    unweighted = talk("a", "b")
    unweighted["messages"][1]["weight"] = 0
    job = {**CHAT, "seq_len": 64, "unit_size": 200}
    path = write(fits, talk("no reply"), unweighted, long_reply, long_question)
    with pytest.raises(TokcliError, match=r"a\.jsonl, line 4: this conversation has 1\d\d tokens"):
        run(path, **job)
    dropped = run(path, overlong="drop", **job)  # the finished units are no obstacle
    assert examples_of(rows_of(dropped)) == [example(fits)]
    assert pack.said[-2:] == [
        "Dropped 2 conversations with no reply to learn from. The first: a.jsonl, line 2.",
        "Dropped 2 conversations that did not fit in a row. The first: a.jsonl, line 4.",
    ]
    cut = run(path, overlong="truncate", force=True, **job)
    assert examples_of(rows_of(cut)) == [example(fits), tuple(c[:64] for c in example(long_reply))]
    assert cut.to_dict()["conversations"]["changes"] == {
        "no-loss": {"count": 2, "first": "a.jsonl, line 2"},
        "truncated": {"count": 1, "first": "a.jsonl, line 4"},
        "truncated-no-loss": {"count": 1, "first": "a.jsonl, line 5"},
    }


def test_the_warnings_of_a_template_reach_the_user_once(run, pack):
    record = talk("a", "b") | {"tools": [{"name": "weather"}]}
    assert run(write(*[record] * 4), **CHAT, unit_size=150).units > 2
    assert ["ignores the tools" in warning for warning in pack.said] == [True]


def test_another_template_is_another_job(run):
    run(write(talk("a", "b")), **CHAT)
    with pytest.raises(TokcliError, match="packed with another chat template"):
        run("a.jsonl", **CHAT, template="chatml")


@pytest.mark.parametrize(
    ("keywords", "said"),
    [
        ({**CHAT, "format": "bin"}, "has no place for the labels"),
        ({"format": "npy", "seq_len": 8}, "has no rows"),
        ({"overlong": "drop", "seq_len": 8}, "overlong needs chat=True and seq_len"),
        ({"template": "chatml"}, "needs chat=True"),
        ({**CHAT, "eos_id": 0}, "the template places every special token"),
        ({"chat": True, "tokenizer": "o200k_base"}, "has no chat template"),
        ({**CHAT, "seq_len": 8, "overlong": "drop"}, "no conversation with a reply fits"),
        ({**CHAT, "max_tokens": 8}, "the first document is longer than max_tokens"),
    ],
)
def test_mistakes_write_nothing(run, keywords, said):
    with pytest.raises(TokcliError, match=said):
        run(write(talk("a", "b")), **keywords)
    assert not list(Path().glob("out/*"))


@pytest.mark.parametrize(
    ("name", "is_misread"),
    [("train", True), ("my_training", True), ("test", True), ("my_train", False), ("rain", False)],
)
def test_a_name_that_datasets_would_take_for_a_split_is_pointed_out(run, pack, name, is_misread):
    run(texts=["a"], format="parquet", output=f"out/{name}")
    assert ["would load a shard" in line for line in pack.said] == ([True] if is_misread else [])


def test_reading_rows_back_does_not_import_pandas(run):
    """The summary reads the first row, and that import takes as long as the rest of a small job."""
    shard = run(texts=['{"prompt": "Hi", "completion": "Hello"}'], **CHAT).shards[0].path
    script = f"""
import importlib.util, sys
from tokcli.tools.pack.parquet import read_rows
assert list(read_rows("out/{shard}", 1)) and importlib.util.find_spec("pandas")
assert "pandas" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
