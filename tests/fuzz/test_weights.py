"""Damaged weights, indexes and configurations give a sound result or an error."""

import contextlib
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

import tokcli
from tests.models import make_model
from tests.mutations import damaged_bytes, damaged_json
from tests.oracles.texts import ROOT
from tokcli.engine.errors import TokcliError
from tokcli.engine.formats.model_folder.source import NO_SOURCE
from tokcli.engine.observer import SILENT
from tokcli.engine.weights.locate import open_weights
from tokcli.render.common.export import to_json
from tokcli.render.common.layout import Screen
from tokcli.render.embed import report
from tokcli.tools.extend.extension import ExtendOptions, build_extension
from tokcli.tools.extend.resize import write_model

pytestmark = pytest.mark.filterwarnings("error")

SIZE = 260
SHARDS = [Path(f"model/model-0000{n}-of-00002.safetensors") for n in (1, 2)]


@pytest.fixture
def use(tmp_path, monkeypatch):
    """Runs `embed` and `extend --weights` on the folder `model`, and says how many succeeded."""
    monkeypatch.chdir(tmp_path)
    nested = {"text_config": {"vocab_size": SIZE}, "model_type": "bart"}
    make_model(Path("model"), SIZE, tied=False, sharded=True, **nested)
    tokenizer = tokcli.train([ROOT / "sample_corpora" / "toy.txt"], SIZE)
    extension = build_extension(tokenizer, "out/", ExtendOptions(add=["zebra"]))

    def opened():
        model = open_weights("model", None, True, SILENT)
        model.check_fit(tokenizer, True)
        return model

    def run():
        done = 0
        with contextlib.suppress(TokcliError):
            options = {"positions": "learned", "neighbors": 2, "similarity": True, "metric": "dot"}
            result = tokcli.embed("a#", tokenizer, weights="model", offline=True, **options)
            assert to_json(result.to_dict()) and list(report(result, Screen(80, False)))
            done += 1
        with contextlib.suppress(TokcliError):
            (model := opened()).check_resizable()
            write_model(model, extension, "random", 0, SILENT, NO_SOURCE)
            for shard in model.shards():
                old, new = (load_file(Path(folder, shard.name)) for folder in ("model", "out"))
                assert old.keys() == new.keys()
                for name, tensor in old.items():
                    assert new[name][(*map(slice, tensor.shape),)].tobytes() == tensor.tobytes()
            shutil.rmtree("out")
            done += 1
        assert not Path("out").exists()
        return done

    assert run() == 2
    return run


def with_header(header, data):
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def parted(path):
    data = path.read_bytes()
    end = 8 + int.from_bytes(data[:8], "little")
    return data[:end], data[end:]


@pytest.mark.parametrize("name", ["model.safetensors.index.json", "config.json"])
def test_json_files(use, name):
    path = Path("model", name)
    data = path.read_bytes()
    structures = (json.dumps(value).encode() for value in damaged_json(json.loads(data), 25))
    for damaged in (*damaged_bytes(data, 15), *structures):
        path.write_bytes(damaged)
        use()


@pytest.mark.parametrize("path", SHARDS, ids=["first", "second"])
def test_shards(use, path):
    head, data = parted(path)
    for damaged in (
        *(damaged + data for damaged in damaged_bytes(head, 15)),
        *(head + damaged for damaged in damaged_bytes(data, 10)),
        *(with_header(header, data) for header in damaged_json(json.loads(head[8:]), 15)),
    ):
        path.write_bytes(damaged)
        use()


def test_whatever_header_the_library_takes_is_read(use):
    head, data = parted(SHARDS[0])
    as_lists = {name: list(entry.values()) for name, entry in json.loads(head[8:]).items()}
    SHARDS[0].write_bytes(with_header(as_lists, data))
    assert use() == 2


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
@pytest.mark.parametrize("name", ["model.embed_tokens.weight", "model.embed_positions.weight"])
def test_values_that_no_model_has_are_not_embedded(use, name, value):
    rows = SIZE if "tokens" in name else 12
    more = {name: np.full((rows, 16), value, np.float32)}
    make_model(Path("model"), SIZE, tied=False, sharded=True, more=more)
    assert use() == 1


def test_a_configuration_that_nests_without_end_is_refused(use):
    for depth in (900, 100_000):
        Path("model/config.json").write_text('{"a":' * depth + "1" + "}" * depth)
        assert use() == 0
