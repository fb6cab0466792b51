"""Damaged settings of a model's folder, GGUF keys and hub addresses give a result or an error."""

import json
import os
import random
import shutil
from contextlib import suppress
from itertools import cycle

import pytest

import tokcli
from tests.engine.formats import samples
from tests.engine.formats.samples import added, dump, folder
from tests.fuzz.test_tokenizer_files import SCORED, use
from tests.models import make_model, read_model
from tests.mutations import damaged_bytes, damaged_json
from tokcli import TokcliError, Tokenizer
from tokcli.engine.formats import validation
from tokcli.engine.formats.classes.table import RECIPES
from tokcli.engine.formats.gguf.reader import from_metadata
from tokcli.engine.loading.hub_ref import HubRef
from tokcli.engine.loading.resolve import repository_path, resolve
from tokcli.engine.util.byte_level import to_byte_level

CONFIG = "tokenizer_config.json"
TOKENS = [*to_byte_level(bytes(range(256))), "ab", "abc", "Ġa"]
BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
BPE = {
    "type": "BPE",
    "vocab": {token: id for id, token in enumerate(TOKENS)},
    "merges": [["a", "b"], ["ab", "c"], ["Ġ", "a"]],
}
SETTINGS = {
    **{"bos_token": "<s>", "eos_token": {"content": "</s>", "lstrip": True}, "unk_token": "<unk>"},
    **{"pad_token": "<pad>", "mask_token": "<mask>", "cls_token": "<s>", "sep_token": "</s>"},
    **{"add_bos_token": True, "add_prefix_space": False, "legacy": True, "do_lower_case": False},
    **{"extra_ids": 2, "offset": 5, "src_lang": "en_XX", "strip_accents": None, "unk_id": 0},
    "additional_special_tokens": ["<x>"],
    "extra_special_tokens": {"image_token": "<image>"},
    "auto_map": {"AutoProcessor": "a.B"},
}
VERSION_2 = {
    "version": "2.0",
    "added_tokens": [added(259, "<s>", single_word=True, rstrip=True, normalized=True)],
    "normalizer": {"type": "Lowercase"},
    "piece_normalizer": {
        **{"type": "Metaspace", "replacement": "▁"},
        **{"prepend": "first", "whitespace_match": "any_unicode"},
    },
    "pre_tokenizer": samples.split(r"\s+"),
    "role_to_token": {"bos_token": "<s>"},
    "model": BPE | {"byte_level": True, "byte_fallback": False},
}
KIMI = {
    "tokenizer_class": "TikTokenTokenizer",
    "auto_map": {"AutoTokenizer": ["tokenization_kimi.TikTokenTokenizer", None]},
    "added_tokens_decoder": {"258": {"content": "[BOS]", "special": True}},
    "bos_token": "[BOS]",
}
LONGEST = {"strategy": "BatchLongest", "direction": "Right"}
MODEL = {
    "tokenizer.json": {
        "version": "1.0",
        "truncation": {"max_length": 99, "strategy": "LongestFirst", "stride": 0},
        "padding": {"pad_id": 260, "pad_token": "<r>", "pad_type_id": 0} | LONGEST,
        "added_tokens": [added(259, "<s>"), added(260, "<r>")],
        "pre_tokenizer": BYTE_LEVEL,
        "post_processor": {"type": "RobertaProcessing", "cls": ["<s>", 259], "sep": ["<s>", 259]},
        "decoder": BYTE_LEVEL,
        "model": BPE,
    },
    CONFIG: {
        **{"tokenizer_class": "GPT2Tokenizer", "eos_token": "<s>", "unk_token": {"content": "<s>"}},
        **{"additional_special_tokens": ["<r>"], "vocab_size": 261, "add_bos_token": False},
        **{"auto_map": {"AutoTokenizer": [None, "a.B"]}, "chat_template": "<r>{{ messages }}"},
    },
    "special_tokens_map.json": {"pad_token": "<r>", "extra_special_tokens": {"a_token": "<r>"}},
    "config.json": {
        **{"model_type": "gpt2", "vocab_size": 261, "eos_token_id": [259], "pad_token_id": 260},
        "text_config": {"vocab_size": 261, "bos_token_id": 259},
        "task_specific_params": {"a": {"prefix": "abc "}},
        "auto_map": {"AutoModel": "code.Model"},
    },
    "generation_config.json": {
        **{"eos_token_id": [259, 260], "suppress_tokens": [258], "lang_to_id": {"<r>": 260}},
        **{"forced_decoder_ids": [[1, 259]], "sequence_bias": [[[257], 1.0]]},
        "bad_words_ids": [[256, 257]],
    },
    "modules.json": [{"path": ""}, {"path": "1_Pooling"}],
    "config_sentence_transformers.json": {"prompts": {"query": "a a"}},
    "processor_config.json": {"image_token": "<r>", "sizes": [{"height": 1}]},
}


def load(path):
    """Without the cache of images, which would only fill up."""
    return Tokenizer.from_spec(resolve(path).read())


def check_load(path, files):
    use(load(folder(path, files)))


def class_folders():
    specials = ["<unk>", "<s>", "</s>", "<pad>", "<mask>", "|"]
    mains = {
        "SentencePiece": {
            "tokenizer.model": samples.piece_model(
                vocab_size=90, normalization_rule_name="identity"
            )
        },
        "vocab.json": {
            "vocab.json": {token: id for id, token in enumerate([*specials, *TOKENS[97:99], "ab"])},
            "merges.txt": b"#version: 0.2\na b\n",
        },
        "vocab.txt": {"vocab.txt": "\n".join([*specials, "a", "##b"]).encode()},
        "config": {},
    }
    names = cycle(random.Random(0).sample(sorted(RECIPES), len(RECIPES)))
    for number, settings in enumerate(damaged_json(SETTINGS, 120)):
        name = next(names)
        main = (
            mains[RECIPES[name].reads]
            if number % 3
            else {"tokenizer.json": MODEL["tokenizer.json"]}
        )
        yield main | {CONFIG: settings | {"tokenizer_class": f"{name}Tokenizer"}}


def rank_folders():
    for config in damaged_json(KIMI, 30):
        yield {"tiktoken.model": samples.rank_file(), CONFIG: config}


def check_gguf(path, metadata):
    """What loads is written again, and then gives the same IDs if the conversion says so."""
    validation.validate(spec := from_metadata(metadata))
    ids = use(tokenizer := Tokenizer.from_spec(spec))
    with suppress(TokcliError):
        tokenizer.save(path / "again.gguf")
        assert use(load(path / "again.gguf"))["ab ba<s>a b"] == ids["ab ba<s>a b"]


def gguf_keys():
    more = {"add_space_prefix": True, "remove_extra_whitespaces": True, "add_eos_token": True}
    more |= {"pre": "default", "bos_token_id": 1, "precompiled_charsmap": [""]}
    header = {"general.architecture": "llama", "general.name": "Phi3", "split.no": 0}
    for model in ("gpt2", "llama", "t5", "bert", "gemma4", "whitespace"):
        own = {f"tokenizer.ggml.{key}": one for key, one in (SCORED | more).items()}
        keys = header | own | {"tokenizer.ggml.model": model, "tokenizer.chat_template.a": "t"}
        # No such file can hold half a surrogate pair.
        yield from (one for one in damaged_json(keys, 10) if "\\ud800" not in json.dumps(one))


def check_copies(path, files):
    """Each command refuses, or writes a folder that loads, with a row for each ID."""
    source, out = path / "source", path / "out"
    make_model(source, 261)
    folder(source, files)
    extras = {"rename": "<r>=<n>", "chat_template": "chatml", "pad_to": 8}
    job = random.Random(dump(files)).choice(
        [
            lambda: tokcli.extend(source, out, add="zebra", weights=source, **extras),
            lambda: tokcli.trim(source, out, texts=["ab ab"], weights=source),
            lambda: tokcli.convert(source, out),
        ]
    )
    try:
        job()
    except TokcliError:
        assert not out.exists()
        raise
    try:
        written = load(out)
    except TokcliError as error:
        raise AssertionError(error) from None
    assert written.decode(written.encode("abc a")) == "abc a"
    if tensors := read_model(out):
        assert len(tensors["model.embed_tokens.weight"]) >= len(written.spec.model.tokens)


def model_folders():
    for name, content in MODEL.items():
        if name == "tokenizer.json":  # its model is fuzzed elsewhere
            content = {key: content[key] for key in ("truncation", "padding", "post_processor")}
            yield from (MODEL | {name: MODEL[name] | one} for one in damaged_json(content, 2))
        else:
            yield from (MODEL | {name: damaged} for damaged in damaged_json(content, 3))


def check_address(path, text):
    ref = HubRef.parse(text)
    assert ".." not in (*ref.folder.split("/"), ref.file) and not ref.folder.startswith("/")
    assert os.path.dirname(repository_path(str(ref))) == os.path.dirname(repository_path("a/b"))


def addresses():
    for address in (
        b"https://huggingface.co/a/b/blob/refs%2Fpr%2F3/sub/tokenizer.json?download=true",
        b"hf://models/a/b@refs/pr/3/sub/./spiece.model",
        b"hf:a/b/c/d@refs/pr/1/e",
    ):
        yield from (one.decode(errors="surrogateescape") for one in damaged_bytes(address, 100))


KINDS = {
    "classes": (check_load, class_folders),
    "version 2.0": (
        check_load,
        lambda: ({"tokenizer.json": one} for one in damaged_json(VERSION_2, 60)),
    ),
    "kimi": (check_load, rank_folders),
    "gguf": (check_gguf, gguf_keys),
    "copies": (check_copies, model_folders),
    "addresses": (check_address, addresses),
}


@pytest.mark.parametrize("kind", KINDS)
def test_damaged_settings(tmp_path, kind):
    check, damaged = KINDS[kind]
    outcomes = []
    for case in damaged():
        shutil.rmtree(tmp_path)
        tmp_path.mkdir()
        try:
            outcomes.append(check(tmp_path, case))
        except TokcliError as error:
            outcomes.append(str(error))
    assert None in outcomes and any(outcomes)
    assert all(len(message) < 500 for message in filter(None, outcomes))
