"""What a written folder inherits from its source, and what it does with the files that it finds."""

import json
import os
import pickle
import shutil

import pytest
import tokenizers
from transformers import AutoTokenizer

import tokcli
from tokcli.engine.formats.model_folder.model_config import generation_config, model_config
from tokcli.engine.formats.model_folder.source import Source

TEXT = "the quick brown fox jumps over the lazy dog " * 9 + "lower newest widest"
SPECIAL = ["bos=<s>", "eos=</s>", "<eot>", "<image>", "<pad>"]
SETTINGS = {
    "model_max_length": 77,
    "padding_side": "left",
    "truncation_side": "left",
    "clean_up_tokenization_spaces": True,
    "model_input_names": ["input_ids"],
    "additional_special_tokens": ["<eot>"],
    "image_token": "<image>",
    "processor_class": "LlavaProcessor",
    "eos_token": "<eot>",
    "a_setting_of_tomorrow": [1],
}


class Heard(tokcli.Observer):
    def __init__(self):
        self.warnings, self.notices = [], []

    def warning(self, message):
        self.warnings.append(str(message))

    def notice(self, message):
        self.notices.append(str(message))


def trained(text=TEXT, **settings):
    return tokcli.train(texts=[text], max_merges=12, **settings)


def read(path):
    return json.loads(path.read_text())


def write(folder, files):
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))


@pytest.fixture
def source(tmp_path):
    folder = tmp_path / "source"
    trained(special=SPECIAL).save(folder)
    stock = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    stock.enable_truncation(9)
    stock.save(str(folder / "tokenizer.json"))
    config = SETTINGS | {"chat_template": "{{ messages }}", "vocab_file": "/elsewhere"}
    generation = {"eos_token_id": [1, 2], "temperature": 0.5}
    write(folder, {"tokenizer_config.json": config, "generation_config.json": generation})
    return folder


ROUTES = {
    "convert": tokcli.convert,
    "extend": lambda ref, out: tokcli.extend(ref, out, add="zebra"),
    "save": lambda ref, out: tokcli.load(ref).save(out),
    "pickled": lambda ref, out: pickle.loads(pickle.dumps(tokcli.load(ref))).save(out),
}


@pytest.mark.parametrize("file", ["", "tokenizer.json"])
@pytest.mark.parametrize("route", ROUTES)
def test_every_setting_is_carried_over(source, tmp_path, route, file):
    ROUTES[route](source / file, out := tmp_path / "out")
    config = read(out / "tokenizer_config.json")
    assert config.items() >= SETTINGS.items()
    assert not config.keys() & {"pad_token", "vocab_file", "chat_template"}
    assert (out / "chat_template.jinja").read_text() == "{{ messages }}"
    assert read(out / "generation_config.json") == read(source / "generation_config.json")
    assert tokenizers.Tokenizer.from_file(str(out / "tokenizer.json")).truncation["max_length"] == 9


def test_a_file_with_a_name_of_its_own_inherits_nothing_from_its_neighbours(source, tmp_path):
    trained().save(source / "mine.json")
    tokcli.convert(source / "mine.json", tmp_path / "out")
    assert "model_max_length" not in read(tmp_path / "out" / "tokenizer_config.json")
    assert not (tmp_path / "out" / "generation_config.json").exists()


def test_settings_outlive_the_folder_that_they_were_loaded_from(source, tmp_path):
    tokenizer = tokcli.load(source)
    shutil.rmtree(source)
    tokenizer.save(tmp_path / "out")
    assert read(tmp_path / "out" / "tokenizer_config.json").items() >= SETTINGS.items()


def test_a_new_eos_joins_the_list(source, tmp_path):
    result = tokcli.extend(source, tmp_path / "out", special=["eos=<end>", "pad=<fill>"])
    eos, pad = (token.id for token in result.tokens)
    generation = read(tmp_path / "out" / "generation_config.json")
    assert (generation["eos_token_id"], generation["pad_token_id"]) == ([eos, 1, 2], pad)
    stock = AutoTokenizer.from_pretrained(tmp_path / "out")
    assert (stock.eos_token_id, stock.pad_token_id) == (eos, pad)


def test_only_training_makes_eos_the_pad(tmp_path):
    trained().save(tmp_path / "trained")
    assert read(tmp_path / "trained" / "tokenizer_config.json")["pad_token"] == "<|endoftext|>"
    tokcli.convert(tmp_path / "trained" / "tokenizer.json", tmp_path / "file.json")
    tokcli.convert(tmp_path / "file.json", tmp_path / "converted")
    assert "pad_token" not in read(tmp_path / "converted" / "tokenizer_config.json")


@pytest.mark.parametrize(
    ("split", "expected"), [("gpt2", "GPT2Tokenizer"), ("o200k", "PreTrainedTokenizerFast")]
)
def test_the_class_is_kept_where_it_keeps_the_pipeline(tmp_path, split, expected):
    trained(split=split).save(tmp_path / "source")
    write(tmp_path / "source", {"tokenizer_config.json": {}, "config.json": {"model_type": "gpt2"}})
    tokcli.convert(tmp_path / "source", tmp_path / "out")
    config = read(tmp_path / "out" / "tokenizer_config.json")
    assert (config["tokenizer_class"], config["unk_token"]) == (expected, "<|endoftext|>")


def test_a_class_that_gives_way_leaves_its_defaults(tmp_path):
    trained(special=SPECIAL, lowercase=True).save(tmp_path / "source")
    write(tmp_path / "source", {"tokenizer_config.json": {"tokenizer_class": "CohereTokenizer"}})
    tokenizer = tokcli.convert(tmp_path / "source", tmp_path / "out").tokenizer
    stock = AutoTokenizer.from_pretrained(tmp_path / "out")
    assert (stock.padding_side, len(stock)) == ("left", tokenizer.vocab_size)
    assert stock("The Fox").input_ids == tokenizer.encode("The Fox", add_special=True)


def test_an_earlier_tokenizers_files_stay_and_change_no_id(tmp_path):
    earlier = {
        "added_tokens.json": {"quick": 999},
        "special_tokens_map.json": {"mask_token": "fox", "eos_token": "dog"},
        "vocab.txt": "[UNK]\n",
        "tokenizer_config.json": {"chat_template": "mine", "model_max_length": 5},
    }
    write(tmp_path, earlier)
    before = (tmp_path / "tokenizer_config.json").read_text()
    tokenizer = tokcli.convert(trained(), tmp_path, observer=(heard := Heard())).tokenizer
    stock = AutoTokenizer.from_pretrained(tmp_path)
    ids = tokenizer.encode(TEXT, add_special=True)
    assert stock(TEXT).input_ids == tokcli.load(tmp_path).encode(TEXT, add_special=True) == ids
    assert (stock.model_max_length, len(stock)) == (5, tokenizer.vocab_size)
    assert "vocab.txt, special_tokens_map.json, added_tokens.json" in heard.warnings[0]
    assert all((tmp_path / name).exists() for name in earlier)
    assert (tmp_path / "tokenizer_config.json.bak").read_text() == before


def test_a_models_tokenizer_is_backed_up_and_its_misfit_named(tmp_path):
    trained().save(tmp_path)
    own = (tmp_path / "tokenizer.json").read_bytes()
    write(tmp_path, {"config.json": {"model_type": "llama", "vocab_size": 400}})
    write(tmp_path, {"tokenizer.json.bak": "older"})
    tokcli.convert(trained("ab ab cd cd"), tmp_path, observer=(heard := Heard()))
    assert (tmp_path / "tokenizer.json.1.bak").read_bytes() == own
    assert (tmp_path / "tokenizer.json.bak").read_text() == "older"
    (warning,) = heard.warnings
    assert "does not fit this tokenizer: it knows ID 257" in warning


def test_a_model_with_only_a_tokenizer_model_has_its_misfit_named(tmp_path):
    trained(split="sentencepiece").save(tmp_path / "tokenizer.model")
    write(tmp_path, {"config.json": {"model_type": "llama", "vocab_size": 400}})
    tokcli.convert(trained("ab ab", split="sentencepiece"), tmp_path, observer=(heard := Heard()))
    assert "does not fit this tokenizer: it knows ID" in heard.warnings[0]


@pytest.mark.parametrize("to", ["hf", "sentencepiece"])
@pytest.mark.parametrize("is_linked", [False, True])
def test_a_published_tokenizer_is_never_lost(tmp_path, to, is_linked):
    """With links, the folder is as the hub's cache has it."""
    trained(split="sentencepiece").save(blobs := tmp_path / "blobs")
    write(blobs, {"tokenizer_config.json": {"tokenizer_class": "LlamaTokenizer"}})
    before = {path.name: path.read_bytes() for path in blobs.iterdir()}
    place = os.symlink if is_linked else shutil.copy
    shutil.copytree(blobs, out := tmp_path / "out", copy_function=place)
    tokcli.convert(trained("ab ab", split="sentencepiece"), out, to=to)
    assert {path.name: path.read_bytes() for path in blobs.iterdir()} == before
    replaced = before if to == "hf" else ["tokenizer.model"]
    for name in replaced:
        assert (out / f"{name}.bak").read_bytes() == before[name] != (out / name).read_bytes()


def test_saving_a_folder_over_itself_keeps_the_config_that_it_rewrites(source):
    before = (source / "tokenizer_config.json").read_text()
    for _ in range(2):
        tokcli.load(source).save(source)
    assert (source / "tokenizer_config.json.bak").read_text() == before
    assert not list(source.glob("*.1.bak"))


def test_a_sentencepiece_model_is_not_lost_to_the_folder_made_from_it(tmp_path):
    trained(split="sentencepiece").save(model := tmp_path / "tokenizer.model")
    model.write_bytes(own := model.read_bytes() + b"\xc0\x3e\x01")  # a field that we do not write
    tokcli.convert(model, tmp_path)
    assert model.read_bytes() == own
    trained("ab ab", split="sentencepiece").save(tmp_path)
    assert (tmp_path / "tokenizer.model.bak").read_bytes() == own


@pytest.mark.parametrize("name", ["generation_config.json", "tokenizer_config.json"])
def test_a_damaged_file_that_loading_does_not_need_gets_a_warning(source, tmp_path, name):
    write(source, {name: "{"})
    tokcli.convert(source / "tokenizer.json", tmp_path / "out", observer=(heard := Heard()))
    assert f"{name} is damaged" in heard.warnings[0]


@pytest.mark.parametrize(
    ("settings", "files"),
    [
        ({}, 2),
        ({"split": "sentencepiece", "byte_fallback": True}, 3),
        ({"split": "sentencepiece", "algo": "unigram"}, 3),
    ],
)
def test_training_again_into_a_folder_leaves_no_trace(tmp_path, settings, files):
    tokcli.train(texts=[TEXT], vocab=300, **settings).save(tmp_path)
    again = tokcli.train(texts=["ab ab"], vocab=300, **settings)
    tokcli.convert(again, tmp_path, observer=(heard := Heard()))
    assert (heard.warnings, len(list(tmp_path.iterdir()))) == ([], files)


@pytest.mark.parametrize(("model_type", "is_swapped"), [("qwen2", True), ("llama", False)])
def test_a_swap_of_the_pipeline_is_named_only_when_it_is_so(tmp_path, model_type, is_swapped):
    write(tmp_path, {"config.json": {"model_type": model_type}})
    tokenizer = trained("1234 1234 HelloWorld " * 9)
    tokcli.convert(tokenizer, tmp_path, observer=(heard := Heard()))
    ids = AutoTokenizer.from_pretrained(tmp_path)("1234", add_special_tokens=False).input_ids
    assert (ids != tokenizer.encode("1234")) == is_swapped
    assert any("AutoTokenizer" in warning for warning in heard.warnings) == is_swapped


def test_another_format_does_not_hide_behind_an_earlier_tokenizer(tmp_path):
    trained("ab ab").save(tmp_path)
    tokcli.convert(trained(), tmp_path, to="tiktoken", observer=(heard := Heard()))
    assert "still holds an earlier tokenizer's tokenizer.json" in heard.warnings[0]


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({}, {"vocab_size": 12}),
        ({"text_config": {}}, {"text_config": {"vocab_size": 12}}),
        ({"decoder": {"vocab_size": 10}}, {"decoder": {"vocab_size": 12}}),
        (
            {"vocab_size": 10, "text_config": {}, "vision_config": {}},
            {"vocab_size": 12, "text_config": {"vocab_size": 12}, "vision_config": {}},
        ),
    ],
)
def test_the_new_size_is_always_stated(config, expected):
    spec = trained().spec
    assert model_config(config, spec, Source(spec=spec), 10, 12) == expected


def test_renumbered_ids_are_followed():
    spec = trained().spec
    source = Source(spec=spec, new_ids={0: 0, 50: 5, 60: 6})
    config = {
        "eos_token_id": [50, 55],
        "decoder_start_token_id": 60,
        "bad_words_ids": [[50, 60], [50, 55]],
        "forced_decoder_ids": [[1, 60]],
        "lang_to_id": {"en": 50, "de": 55},
        "top_k": 50,
    }
    assert generation_config(config, spec, source) == {
        "eos_token_id": [5],
        "decoder_start_token_id": 6,
        "bad_words_ids": [[5, 6]],
        "forced_decoder_ids": [[1, 6]],
        "lang_to_id": {"en": 5},
        "top_k": 50,
    }
