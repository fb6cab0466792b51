"""Which of a model's files a resized copy carries over, from a folder and from a mock hub."""

import json

import numpy as np
import pytest
from safetensors.numpy import save

import tokcli
from tokcli.engine.errors import TokcliError
from tokcli.engine.weights.locate import open_weights

ROWS, WIDTH = 260, 8
MODULES = [{"path": ""}, {"path": "1_Pooling"}, {"path": "2_Dense"}, {"path": "../outside"}]
USUAL = {
    "modules.json": json.dumps(MODULES).encode(),
    "1_Pooling/config.json": b"{}",
    "2_Dense/config.json": b"{}",
    "2_Dense/model.safetensors": bytes(ROWS * WIDTH),
    "preprocessor_config.json": b"{}",
    "LICENSE": b"Apache",
    "README.md": b"A card",
}
UNUSUAL = {"figures/loss.png": b"PNG", "sparse_linear.pt": b"a head"}
STALE = {
    "vocab.txt": b"old",
    "tokenizer.model": b"old",
    "pytorch_model.bin": b"old",
    "last.ckpt": bytes(ROWS * WIDTH),
    "onnx/model.onnx": b"old",
    "onnx/config.json": b"{}",
    "checkpoint-5/model.safetensors": b"old",
    "checkpoint-5/trainer_state.json": b"{}",
}
LEFT_OUT = [
    "checkpoint-5/",
    "last.ckpt",
    "onnx/",
    "pytorch_model.bin",
    "tokenizer.model",
    "vocab.txt",
]


class Heard(tokcli.Observer, list):
    warning = notice = list.append


@pytest.fixture
def files(tmp_path):
    tokcli.train(texts=["low lower lowest"], vocab=ROWS).save(tmp_path / "trained")
    own = {path.name: path.read_bytes() for path in (tmp_path / "trained").iterdir()}
    own["model.safetensors"] = save({"wte.weight": np.ones((ROWS, WIDTH), np.float32)})
    own["config.json"] = b'{"model_type": "llama", "eos_token_id": 0}'
    own["generation_config.json"] = b'{"eos_token_id": [0, 7]}'
    own["chat_template.jinja"] = b"{{ messages }}"
    return own | USUAL | UNUSUAL | STALE | {".git/HEAD": b"main"}


@pytest.fixture
def folder(files, tmp_path):
    for name, data in files.items():
        (tmp_path / "model" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "model" / name).write_bytes(data)
    return tmp_path / "model"


def check_copy(out, carried):
    held = {path.relative_to(out).as_posix(): path for path in out.rglob("*") if path.is_file()}
    assert json.loads(held.pop("config.json").read_text())["vocab_size"] == ROWS + 1
    assert json.loads(held.pop("generation_config.json").read_text())["eos_token_id"] == [
        ROWS,
        0,
        7,
    ]
    for name in ("model.safetensors", "tokenizer.json", "tokenizer_config.json"):
        del held[name]
    expected = carried | {"chat_template.jinja": b"{{ messages }}"}
    assert {name: path.read_bytes() for name, path in held.items()} == expected


def extend(name, out, weights=None, **more):
    return tokcli.extend(name, out, special="eos=<end>", weights=weights or name, **more)


@pytest.mark.parametrize("file", ["", "model.safetensors"])
def test_a_folder_loses_only_what_is_stale(folder, tmp_path, file):
    (folder / "loop").symlink_to(tmp_path)
    result = extend(tmp_path / "trained", folder / "out", folder / file)
    check_copy(folder / "out", USUAL | UNUSUAL)
    report = result.to_dict()["weights"]
    assert (report["carried"], report["left_out"]) == (sorted(USUAL | UNUSUAL), LEFT_OUT)


def test_the_neighbours_of_a_loose_file_are_not_copied(folder, tmp_path):
    loose = (folder / "model.safetensors").rename(folder / "download.safetensors")
    extend(folder, tmp_path / "out", loose)
    assert not (tmp_path / "out" / "figures").exists()


def test_a_hub_that_lists_its_files_gives_them_all(server, files, tmp_path):
    server.publish(files)
    sizes = {name: len(data) for name, data in files.items()} | {"../escaped": 1}
    tree = [{"type": "file", "path": name, "size": size, "oid": ""} for name, size in sizes.items()]
    server.publish({"main": tree}, "api/models/maker/model/tree")
    result = extend("maker/model", tmp_path / "out")
    check_copy(tmp_path / "out", USUAL | UNUSUAL)
    assert list(result.weights.left_out) == LEFT_OUT
    assert not [path for path in server.asked if path.endswith((*STALE, "escaped"))]


def test_a_mirror_is_asked_by_name(server, files, tmp_path):
    server.publish(files)
    extend("maker/model", tmp_path / "out", observer=(heard := Heard()))
    check_copy(tmp_path / "out", USUAL)
    assert "only the usual ones were carried over" in heard[-1]


@pytest.fixture
def no_pauses(monkeypatch):
    """The hub's client would sleep for 23 seconds between its retries."""
    monkeypatch.setattr("time.sleep", lambda seconds: None)


@pytest.mark.usefixtures("no_pauses")
def test_a_hub_that_fails_halfway_leaves_no_part_of_a_model(server, files, tmp_path):
    server.publish(files)
    server.fault = lambda method, path: "hang-up" if "1_Pooling" in path else None
    with pytest.raises(TokcliError, match="any 1_Pooling/config"):
        extend("maker/model", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("file", "cause"), [("model.safetensors", "be reached"), ("config.json", "any config.json")]
)
@pytest.mark.usefixtures("no_pauses")
def test_a_file_that_the_hub_fails_on_is_not_taken_for_absent(server, files, file, cause):
    server.publish(files)
    server.fault = lambda method, path: "hang-up" if path.endswith(f"main/{file}") else None
    with pytest.raises(TokcliError, match=cause):
        open_weights("maker/model", None, False, tokcli.Observer()).read_config("config.json")


def test_a_converted_hub_model_keeps_its_ends_unless_it_is_offline(server, files, tmp_path):
    server.publish(files)
    tokcli.load("maker/model")
    server.asked.clear()
    tokcli.convert("maker/model", tmp_path / "a", offline=True, observer=(heard := Heard()))
    assert not server.asked and "generation_config.json of maker/model is left out" in heard[0]
    tokcli.load("maker/model").save(tmp_path / "b")
    assert json.loads((tmp_path / "b/generation_config.json").read_text())["eos_token_id"] == [0, 7]
