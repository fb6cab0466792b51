"""`tokcli embed`, against the tensors as the stock library reads them."""

import json
import os

import ml_dtypes
import numpy as np
import pytest
from safetensors import safe_open

import tokcli
from tests import real
from tests.models import make_model
from tests.oracles.texts import ROOT
from tokcli.engine.errors import TokcliError
from tokcli.engine.weights.tensors import read_safetensors
from tokcli.tools.embed.positions import rotated

SAMPLES = ROOT / "sample_corpora"
SIZE = 400
TEXT = "the dog"


@pytest.fixture
def small(tmp_path):
    """A folder `model` in bfloat16, in shards and with padding rows; its matrix; and TEXT's IDs."""
    tensors = make_model(
        tmp_path / "model", SIZE + 8, dtype=ml_dtypes.bfloat16, sharded=True, model_type="bart"
    )
    tokenizer = tokcli.train([SAMPLES / "prose.txt"], SIZE)
    tokenizer.save(tmp_path / "model" / "tokenizer.json")
    return {name: t.astype(np.float32) for name, t in tensors.items()}, tokenizer.encode(TEXT)


def test_gpt2_gives_the_rows_of_wte_and_wpe(cli, tmp_path):
    weights = real.hub_file("gpt2", "model.safetensors")
    with safe_open(weights, "np") as file:
        rows = file.get_tensor("wte.weight")[[464, 2068, 7586, 21831]]
        positions = file.get_tensor("wpe.weight")[:4]
    start = ("embed", "-t", real.model_folder("gpt2"), "The quick brown fox")
    screen = cli(*start, "-o", "plain.npy", "--analogy", "king - man + woman").out
    assert "50,257 × 768 in float32, 38,597,376 parameters" in screen and "154.4 MB" in screen
    assert screen.split("Cosine\n")[-1].split()[0] == "·queen"
    assert np.array_equal(np.load(tmp_path / "plain.npy"), rows)
    assert "Why order matters" in cli(*start, "-o", "placed.npy", "--positions", "learned").out
    assert np.array_equal(np.load(tmp_path / "placed.npy"), rows + positions)


@pytest.mark.parametrize("metric", ["cosine", "dot", "euclidean"])
def test_neighbors_and_the_grid_agree_with_a_plain_search(metric, small, show):
    tensors, ids = small
    matrix = tensors["model.embed_tokens.weight"][:SIZE]
    score = {
        "cosine": lambda a, b: a @ b / np.linalg.norm(a) / np.linalg.norm(b),
        "dot": lambda a, b: a @ b,
        "euclidean": lambda a, b: np.linalg.norm(a - b),
    }[metric]
    flags = ("--neighbors", 6, "--similarity", "--metric", metric, "--json")
    report = json.loads(show("embed", "-t", "model", TEXT, *flags))
    assert [token["id"] for token in report["tokens"]] == ids
    for id, token, row in zip(ids, report["tokens"], report["similarity"], strict=True):
        scores = {other: score(matrix[id], matrix[other]) for other in range(SIZE) if other != id}
        nearest = sorted(scores, key=scores.get, reverse=metric != "euclidean")[:6]
        assert [near["id"] for near in token["neighbors"]] == nearest
        assert token["neighbors"][0]["score"] == pytest.approx(scores[nearest[0]], rel=1e-4)
        assert token["vector"] == matrix[id].tolist()
        assert row == pytest.approx([score(matrix[id], matrix[i]) for i in ids], abs=1e-4)


def test_positions(small, cli):
    tensors, ids = small
    start = ("embed", "-t", "model", TEXT, "--positions")
    report = cli(*start, "learned", "--json").json
    first = (
        tensors["model.embed_tokens.weight"][ids[0]] + tensors["model.embed_positions.weight"][2]
    )
    assert report["tokens"][0]["vector"] == first.tolist()  # BART's first position is row 2
    assert report["cosine_when_reversed"][0] < 0.99
    assert "rotate queries and keys" in " ".join(cli(*start, "rope").out.split())
    assert "10 positions" in cli("embed", "-t", "model", TEXT * 9, "--positions", "learned").error()


def test_positions_run_on_through_a_long_text(small, show):
    report = json.loads(show("embed", "-t", "model", TEXT * 300, "--positions", "rope", "--json"))
    rows = small[0]["model.embed_tokens.weight"][[token["id"] for token in report["tokens"]]]
    forwards, backwards = (rotated(rows, np.arange(len(rows))[::step]) for step in (1, -1))
    assert len(rows) > 600 and [token["vector"] for token in report["tokens"]] == forwards.tolist()
    cosines = (forwards * backwards).sum(1) / (rows * rows).sum(1)
    assert report["cosine_when_reversed"] == pytest.approx(cosines.tolist(), abs=1e-5)


def test_text_stays_text_and_fits_a_narrow_terminal(small, cli):
    flags = ("--neighbors", 9, "--similarity", "--positions", "sinusoidal", "--color=never", "-q")
    screen = cli.terminal("embed", "-t", "model", "\x1b[31m[bold]\u202e", *flags, columns=44).out
    assert "\x1b" not in screen and "\u202e" not in screen and "\\x1b" in screen
    assert max(map(len, screen.splitlines())) <= 44


def test_no_vectors_are_made_up(small, show, tmp_path):
    tokcli.train([SAMPLES / "code.txt"], SIZE).save(tmp_path / "other.json")
    tokcli.train([SAMPLES / "prose.txt"], 2 * SIZE).save(tmp_path / "large.json")
    whole = (tmp_path / "model/model-00001-of-00002.safetensors").read_bytes()
    (tmp_path / "cut").mkdir()
    (tmp_path / "cut/model.safetensors").write_bytes(whole[:-9])
    for message, flags in {
        "weights=": ("-t", "other.json"),
        "to the model": ("-t", "other.json", "--weights", "model"),
        "800 IDs": ("-t", "large.json", "--weights", "model"),
        "cut, damaged": ("-t", "model", "--weights", "cut"),
        "no weights at": ("-t", "model", "--weights", "./none"),
        "not cached": ("-t", "model", "--weights", "nobody/nothing", "--offline"),
        "model.embed_tokens.weight": ("-t", "model", "--tensor", "wrong"),
        "no sum of words": ("-t", "model", "--analogy", "king-man"),
        "One text": ("-t", "model", "another"),
    }.items():
        with pytest.raises(TokcliError, match=message):
            show("embed", TEXT, *flags, "-o", "x.npy")
    assert not (tmp_path / "x.npy").exists()


def test_weights_that_shrink_while_they_are_read(tmp_path):
    tensors = make_model(tmp_path, SIZE)
    matrix = read_safetensors(str(tmp_path / "model.safetensors")).tensors[
        "model.embed_tokens.weight"
    ]
    ids = [7, 3, 4, 7, SIZE - 1]
    assert (matrix.rows(ids) == tensors[matrix.name][ids]).all()
    os.truncate(matrix.path, matrix.start + matrix.nbytes - 1)
    with pytest.raises(TokcliError, match="shrank"):
        matrix.rows(ids)
