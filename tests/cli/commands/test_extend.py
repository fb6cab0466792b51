"""`tokcli extend`, and the models that it writes."""

import json
import re

import ml_dtypes
import numpy as np
import pytest
from safetensors import safe_open

import tokcli
from tests import real
from tests.models import make_model, read_model
from tests.oracles.texts import ROOT
from tokcli.engine.errors import TokcliError

SAMPLES = ROOT / "sample_corpora"
SIZE = 400
ARGUMENTS = ("extend", "-t", "ours.json", "--add", "zebra", "--weights", "model", "-o", "out")


@pytest.fixture(autouse=True)
def ours(tmp_path):
    tokenizer = tokcli.train([SAMPLES / "prose.txt"], SIZE)
    tokenizer.save(tmp_path / "ours.json")
    return tokenizer


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("dtype", "tied", "sharded"),
    [(np.float32, True, False), (ml_dtypes.bfloat16, False, True), (np.float16, False, False)],
)
def test_old_rows_stay_and_new_ones_are_means(dtype, tied, sharded, cli, ours, tmp_path):
    nested = {"text_config": {"vocab_size": SIZE}, "intermediate_size": SIZE}
    old = make_model(tmp_path / "model", SIZE, dtype=dtype, tied=tied, sharded=sharded, **nested)
    originals = contents(tmp_path / "model")
    result = cli(*ARGUMENTS, "--special", "pad=<pad>")
    assert "needs fine-tuning" in result.out and not result.err
    assert contents(tmp_path / "model") == originals

    new = read_model(tmp_path / "out")
    assert new.keys() == old.keys()
    for name in old:
        before, after = (t[name].T if "bias" in name else t[name] for t in (old, new))
        if not any(part in name for part in ("embed_tokens", "lm_head", "bias")):
            assert (after.shape, after.tobytes()) == (before.shape, before.tobytes())
            continue
        assert len(after) == SIZE + 3 and after[:SIZE].tobytes() == before.tobytes()
        for id, text in enumerate(("zebra", " zebra", "<pad>"), SIZE):
            mean = before[ours.encode(text)].astype(float).mean(0)
            np.testing.assert_allclose(after[id].astype(float), mean, rtol=0.005, atol=1e-6)
    assert json.loads((tmp_path / "out/config.json").read_text()) == {
        "vocab_size": SIZE + 3,
        "text_config": {"vocab_size": SIZE + 3},
        "intermediate_size": SIZE,
        "pad_token_id": SIZE + 2,
    }
    if sharded:
        index = json.loads((tmp_path / "out/model.safetensors.index.json").read_text())
        assert index["metadata"]["total_size"] == sum(t.nbytes for t in new.values())
    assert tokcli.load(tmp_path / "out").encode("zebra") == [SIZE]


def test_padding_rows_are_used_and_never_dropped(cli, ours, tmp_path):
    old = make_model(tmp_path / "model", SIZE + 28)["model.embed_tokens.weight"]
    assert cli(*ARGUMENTS, "--json").json["weights"]["rows_after"] == SIZE + 28
    new = read_model(tmp_path / "out")["model.embed_tokens.weight"]
    assert np.flatnonzero((old != new).any(1)).tolist() == [SIZE, SIZE + 1]


def test_random_rows_follow_the_seed_and_keep_stored_twins_equal(show, tmp_path):
    rows = make_model(tmp_path / "model", SIZE)["model.embed_tokens.weight"]
    make_model(tmp_path / "model", SIZE, more={"lm_head.weight": rows})
    drawn = []
    for folder, seed in (("a", 1), ("b", 1), ("c", 2)):
        show(*ARGUMENTS[:-1], folder, "--init", "random", "--seed", seed)
        new = read_model(tmp_path / folder)
        assert (new["lm_head.weight"] == new["model.embed_tokens.weight"]).all()
        drawn.append(new["lm_head.weight"][SIZE:])
    assert (drawn[0] == drawn[1]).all() and (drawn[0] != drawn[2]).all()
    assert 0.5 < drawn[0].std() < 1.5


def test_distilgpt2_keeps_every_old_value(cli, tmp_path):
    real.hub_file("distilbert/distilgpt2", "config.json")
    weights = real.hub_file("distilbert/distilgpt2", "model.safetensors")
    gpt2 = real.model_folder("gpt2")
    assert cli("extend", "-t", gpt2, "--add", "gene", "--weights", weights.parent, "-o", "out").out
    copy = tmp_path / "out/model.safetensors"
    with safe_open(weights, "np") as old, safe_open(copy, "np") as new:
        assert (new.keys(), new.metadata()) == (old.keys(), old.metadata())
        assert new.get_slice("transformer.wte.weight").get_shape() == [50258, 768]
        for name in old.keys():  # noqa: SIM118  # it is no dict
            before = old.get_tensor(name)
            assert new.get_tensor(name)[: len(before)].tobytes() == before.tobytes(), name
    copy.unlink()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("cut", "cut, damaged"),
        ("missing", "lacks model-00002"),
        ("small", "does not fit"),
        ("large", "does not fit"),
        ("quantized", "quantized"),
        ("head", "lm_head.weight is (7, 16)"),
        ("config", "vocab_size in config.json is 7"),
        ("escaping", "no file name"),
    ],
)
def test_bad_weights_give_an_error_and_no_output(damage, message, show, tmp_path):
    rows = {"small": SIZE - 1, "large": 2 * SIZE}.get(damage, SIZE)
    heads = {"quantized": np.zeros((SIZE, 16), np.int8), "head": np.zeros((7, 16), np.float32)}
    more = {"lm_head.weight": heads[damage]} if damage in heads else {}
    size = 7 if damage == "config" else rows
    make_model(tmp_path / "model", rows, sharded=True, more=more, vocab_size=size)
    shard = tmp_path / "model/model-00002-of-00002.safetensors"
    index = tmp_path / "model/model.safetensors.index.json"
    if damage == "cut":
        shard.write_bytes(shard.read_bytes()[:-1])
    elif damage == "missing":
        shard.unlink()
    elif damage == "escaping":
        index.write_text(index.read_text().replace(shard.name, f"../model/{shard.name}"))
    with pytest.raises(TokcliError, match=re.escape(message)):
        show(*ARGUMENTS)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "ours.json"]


def test_a_model_is_never_overwritten(cli, tmp_path):
    make_model(tmp_path / "model", SIZE)
    assert "never overwritten" in cli(*ARGUMENTS[:-1], "model").error()


def test_tokens_come_from_files_as_people_save_them(cli, tmp_path):
    (tmp_path / "words.txt").write_bytes("\ufeffzebra \r\n\r\nzebra\r\npočet".encode())
    (tmp_path / "special.txt").write_text("bos=<s>\n<tool>\n")
    (tmp_path / "wide.txt").write_bytes("zebra".encode("utf-16-le"))
    start = ("extend", "-t", "ours.json", "-o", "x.json")
    report = cli(*start, "--add-file", "words.txt", "--special-file", "special.txt", "--json").json
    added = [token["text"] for token in report["tokens"]]
    assert added == ["zebra", " zebra", "počet", " počet", "<s>", "<tool>"]
    assert "UTF-16" in cli(*start, "--add-file", "wide.txt").error()


def test_it_says_when_the_corpus_runs_out_and_when_the_split_is_the_limit(cli, tmp_path):
    tokcli.train([SAMPLES / "prose.txt"], SIZE, split="gpt2").save(tmp_path / "ours.json")
    hindi = (SAMPLES / "languages/hin.txt").read_text()
    start = ("extend", "-t", "ours.json", "-o", "x.json")
    report = " ".join(cli(*start, "--corpus", "-", "--new", 5000, input=hindi * 2).out.split())
    for said in ("in Devanagari", "fewer than the 5,000", "tokens saved", "`tokcli train`"):
        assert said in report
    assert "go together" in cli(*start, "--new", 5).error()
    assert "nothing to add" in cli(*start).error()
