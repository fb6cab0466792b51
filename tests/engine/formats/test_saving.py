"""What tokcli writes means the same to itself, `tokenizers` 0.23 and 1.0, and transformers."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest
import tokenizers

from tests import real
from tests.engine.formats import samples
from tests.engine.formats.samples import dump, folder
from tests.oracles import texts
from tokcli.engine import formats
from tokcli.engine import spec as s
from tokcli.engine.conversion.saving import save_json
from tokcli.engine.errors import TokcliError
from tokcli.engine.loading.resolve import resolve
from tokcli.engine.observer import Observer
from tokcli.engine.spec.patterns import PATTERNS

SMALL = formats.read(dump(samples.tokenizer_json()))
TEXTS = ["Hello  wörld's 12345 <|endoftext|> 日本\n\n  x  \n ", "a \n  ", "it'S\r\n/ x\t\n"]

ENCODE_WITH_1_0 = """
import json, sys, tokenizers
assert tokenizers.__version__ == "1.0.0"
paths, texts = json.load(sys.stdin)
loaded = (tokenizers.Tokenizer.from_file(path).compile() for path in paths)
print(json.dumps([[list(stock.encode(text).ids) for text in texts] for stock in loaded]))
"""


class Warnings(Observer, list):
    def warning(self, message):
        self.append(message)


def saved(spec, path):
    save_json(spec, path)
    return tokenizers.Tokenizer.from_file(str(path))


def test_every_step_is_written_as_it_was_read(tmp_path):
    original = samples.every_step()
    assert json.loads(saved(formats.read(dump(original)), tmp_path / "t.json").to_str()) == original


@pytest.mark.parametrize("name", ["gpt2", "bert", "t5", "smollm2"])
def test_a_real_tokenizer_survives(tmp_path, name):
    spec = resolve(real.model_folder(name)).read()
    ours = saved(spec, tmp_path / "t.json")
    assert resolve(tmp_path / "t.json").read() == replace(spec, chat_templates={}, advisories=())
    stock = tokenizers.Tokenizer.from_file(str(real.tokenizer_file(name)))
    for text in texts.awkward():
        mine, theirs = ours.encode(text, "second"), stock.encode(text, "second")
        assert (mine.ids, mine.type_ids) == (theirs.ids, theirs.type_ids)


def test_tokenizers_1_0_agrees(tmp_path):
    specs = [resolve(real.model_folder(name)).read() for name in ("gpt2", "bert", "t5")]
    for pattern in PATTERNS.values():
        split = s.Split(s.Pattern(pattern, "tokenizers"))
        specs.append(replace(specs[0], pre_tokenizers=(split, s.ByteLevel(use_regex=False))))
    paths = [str(tmp_path / f"{index}.json") for index in range(len(specs))]
    expected = [
        [encoded.ids for encoded in saved(spec, path).encode_batch(TEXTS)]
        for spec, path in zip(specs, paths, strict=True)
    ]
    output = subprocess.check_output(
        [sys.executable, "-c", ENCODE_WITH_1_0],
        input=json.dumps([paths, TEXTS]).encode(),
        env={**os.environ, "PYTHONPATH": str(real.tokenizers_1())},
    )
    assert json.loads(output) == expected


@pytest.mark.parametrize("roles", [{}, {"eos": 3, "pad": 0}])
def test_roles_survive_in_a_lone_file(tmp_path, roles):
    save_json(replace(SMALL, roles=roles), tmp_path / "t.json")
    assert resolve(tmp_path / "t.json").read().roles == roles


def test_added_tokens_keep_their_ids_past_a_gap(tmp_path):
    spec = replace(SMALL, added=(s.AddedToken(3, "<s>"), s.AddedToken(9, "<x>")))
    assert saved(spec, tmp_path / "t.json").encode("<s>ab<x>").ids == [3, 2, 9]


def test_a_folder_loads_in_transformers(tmp_path):
    from transformers import AutoTokenizer

    templates = {"default": "{{ messages[0].content }}{{ eos_token }}", "rag": "other"}
    save_json(replace(SMALL, roles={"eos": 3}, chat_templates=templates), tmp_path / "out")
    stock = AutoTokenizer.from_pretrained(tmp_path / "out")
    assert (stock.eos_token_id, stock.pad_token_id) == (3, None)
    assert stock.apply_chat_template([{"role": "user", "content": "aba"}])["input_ids"] == [2, 0, 3]
    assert resolve(tmp_path / "out").read().chat_templates == templates


def test_saving_over_another_tokenizer_warns(tmp_path):
    earlier = {"model_max_length": 512, "added_tokens_decoder": {"0": {"content": "old"}}}
    folder(tmp_path, {"added_tokens.json": {}, "tokenizer_config.json": earlier})
    save_json(SMALL, tmp_path, warnings := Warnings())
    assert "added_tokens.json" in warnings[0]
    config = json.loads((tmp_path / "tokenizer_config.json").read_text())
    assert config["model_max_length"] == 512
    assert "0" not in config["added_tokens_decoder"]


def test_what_cannot_be_written_leaves_the_old_file(tmp_path):
    folder(tmp_path, {"t.json": b"old"})
    with pytest.raises(TokcliError, match="cannot give '<x>' the ID 1"):
        save_json(replace(SMALL, added=(s.AddedToken(1, "<x>"),), roles={}), tmp_path / "t.json")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
