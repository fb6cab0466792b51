"""What nanoGPT and llm.c need of their files, and the tokens that models expect around a text."""

import struct
from pathlib import Path

import numpy as np
import pytest

import tokcli
from tests import real
from tests.data_sets import contents
from tokcli.engine.errors import TokcliError
from tokcli.tools.pack.checkpoint import Checkpoint
from tokcli.tools.pack.reader import decode_packed

BATCH = 524_289


def ids_of(folder, split):
    """Each shard's IDs, after the checks that llm.c's loader makes of its header."""
    shards = []
    for path in sorted(Path(folder).glob(f"x_{split}_*.bin")):
        data = path.read_bytes()
        assert struct.unpack_from("<3i", data) == (20240520, 1, (len(data) - 1024) // 2)
        shards.append(np.frombuffer(data, "<u2", offset=1024))
    return shards


@pytest.fixture
def lines(pack):
    """1.5 million tokens, in lines that differ."""
    Path("a.txt").write_text("".join(f"{n}{' a' * 997}\n" for n in range(1500)))
    return {"paths": "a.txt", "lines": True, "format": "llmc"}


@pytest.mark.parametrize(
    "job",
    [{"unit_size": "300k"}, {"shard_size": "600k"}, {"shard_size": "600k", "shuffle": True}],
    ids=str,
)
def test_no_shard_is_short_for_llm_c(run, pack, lines, job):
    result = run(**lines, **job)
    shards = ids_of("out", "train")
    assert len(shards) == 2 and min(map(len, shards)) >= BATCH and not pack.said
    plain = run(**lines | job | {"format": "bin"}, output="plain/x")
    expected = [np.fromfile(f"plain/{shard.path}", "<u2") for shard in plain.shards]
    assert np.array_equal(np.concatenate(shards), np.concatenate(expected))
    tokcli.pack(verify=result.manifest)
    text = b"".join(decode_packed(real.tokenizer("r50k_base"), result.manifest, ending=b"\n"))
    assert text.count(b"<|endoftext|>\n") == text.count(b"\n") == 1500


def test_parts_join_the_same_shards_even_after_a_kill_in_the_join(run, lines, monkeypatch):
    run(**lines, output="whole/x", unit_size="300k")
    run(**lines, unit_size="300k", part="0/2")

    def stop(checkpoint, path, data, write=Checkpoint.write_atomic):
        if path.endswith(".manifest.json"):
            raise KeyboardInterrupt
        write(checkpoint, path, data)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoint, "write_atomic", stop)
        run(**lines, unit_size="300k", part="1/2")
    assert run(**lines, unit_size="300k", part="1/2").packed_units == 0
    assert contents(Path("out")) == contents(Path("whole"))


def test_a_small_split_is_pointed_out_and_small_shards_are_kept(run, pack, lines):
    run(**lines, unit_size="300k", val_fraction=0.1)
    (val,) = ids_of("out", "val")
    assert pack.said[0].startswith(f"The validation split has only {len(val):,} tokens.")
    run(**lines, output="small/x", shard_size="500k")
    assert max(map(len, ids_of("small", "train"))) == 500_000 and len(pack.said) == 1


def test_nanogpt_gets_one_file_for_each_split(run, pack, documents):
    job = {"val_fraction": 0.1, "unit_size": 40_000}
    result = run("data", output="data/", format="nanogpt", **job)
    assert run("data", output="data", format="nanogpt", **job).packed_units == 0
    plain = run("data", output="plain/x", **job)
    for split in ("train", "val"):
        shards = (Path("plain", one.path) for one in plain.shards if one.split == split)
        assert Path(f"data/{split}.bin").read_bytes() == b"".join(map(Path.read_bytes, shards))
    assert result.manifest == "data/nanogpt.manifest.json"
    assert pack.said == ["Skipped 3 written by pack."]
    run(texts=["a"], output="data", format="nanogpt", force=True)
    assert not Path("data/val.bin").exists() and "There is no val.bin" in pack.said[-1]


@pytest.mark.parametrize("share", [0.1, 0.99])
def test_nanogpt_validates_one_long_text_on_its_end(run, pack, share):
    text = " ".join(map(str, range(499)))
    run(texts=[text], output="out", format="nanogpt", val_fraction=share)
    train, val = (np.fromfile(f"out/{name}.bin", "<u2").tolist() for name in ("train", "val"))
    assert train + val == [*real.tokenizer("r50k_base").encode(text), 50256]
    assert len(val) == round(len(train + val) * share)
    assert not any("drew" in line for line in pack.said)


@pytest.mark.parametrize("val_tokens", [1024, 1025])
def test_a_file_without_one_block_for_nanogpt_is_pointed_out(run, pack, val_tokens):
    text = " a" * (10 * val_tokens - 1)
    result = run(texts=[text], output="out", format="nanogpt", val_fraction=0.1)
    assert result.shards[1].tokens == val_tokens
    assert any("val.bin is too short" in line for line in pack.said) == (val_tokens == 1024)


def test_what_nanogpt_would_misread_is_refused(run):
    with pytest.raises(TokcliError, match="nanoGPT reads IDs of 16 bits"):
        run(texts=["a"], tokenizer="o200k_base", output="out", format="nanogpt")
    Path("out").mkdir()
    Path("out/val.bin").write_bytes(b"mine")
    with pytest.raises(TokcliError, match=r"out/val\.bin exists, and no manifest lists it"):
        run(texts=["a"], output="out", format="nanogpt")
    assert contents(Path("out")) == {"val.bin": b"mine"}


@pytest.mark.parametrize(
    ("tokenizer", "flags", "said"),
    [
        (
            "mistral-v1",
            {},
            "starts a text with <s>, and these documents will not. To add it, give bos",
        ),
        ("mistral-v1", {"bos": True}, None),
        ("r50k_base", {}, None),
        (
            "smollm2",
            {},
            "end in <|im_end|>, which ends a turn of a chat. For <|endoftext|>, give eos_id=0",
        ),
        ("smollm2", {"eos_id": 2}, None),
    ],
)
def test_unusual_ends_get_a_notice(run, pack, tokenizer, flags, said):
    result = run(texts=["a"], tokenizer=tokenizer, **flags)
    assert [said in notice for notice in pack.said] == [True] if said else not pack.said
    assert result.eos_token in ("</s>", "<|endoftext|>", "<|im_end|>")


@pytest.mark.parametrize(("text", "sizes"), [("", [0]), ("a", [1]), ("a b", [1, 1])])
def test_nanogpt_s_tail_leaves_a_token_for_training(run, text, sizes):
    result = run(texts=[text], output="data", format="nanogpt", val_fraction=0.9, eos=False)
    assert [shard.tokens for shard in tokcli.pack(verify=result.manifest).shards] == sizes


def test_trl_s_own_limit_is_pointed_out_for_plain_rows(run, pack):
    run(texts=["a"], seq_len=2048)
    assert pack.said[-1].startswith("Give TRL max_length=2048")
