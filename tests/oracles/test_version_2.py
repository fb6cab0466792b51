"""What `tokenizers` 1.0 saves gives that library's IDs and text."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

import tokcli
from tests import real
from tests.oracles import pipelines, texts
from tests.parts import in_parts
from tokcli.engine import formats

SEEDS = range(int(os.environ.get("TOKCLI_TEST_PIPELINES", "120")))
FAMILIES = ("gpt2", "bert", "t5", "smollm2")
CONVERTED = ("mistral-v3", "r50k_base", "unigram-en")
WORDS = {"type": "WordLevel", "unk_token": "?", "vocab": {"?": 0, "a": 1, "▁a": 2, "2000": 3}}


def ask(cases):
    """The answers of tokenizers_1.py for pairs of a tokenizer.json and some texts."""
    output = subprocess.check_output(
        [sys.executable, "-P", Path(__file__).with_name("tokenizers_1.py")],
        input=json.dumps(cases).encode(),
        env={**os.environ, "PYTHONPATH": str(real.tokenizers_1())},
    )
    return json.loads(output)


def read(source):
    return tokcli.Tokenizer.from_spec(formats.read(source.encode()))


def check(samples, answer, *, decodes=True):
    assert json.loads(answer["saved"])["version"] == "2.0"
    ours = read(answer["saved"])
    for text, ids, decoded in zip(samples, answer["ids"], answer["decoded"], strict=True):
        assert ours.encode(text, add_special=True, allow_special=True) == ids, text
        assert not (decodes and ids) or ours.decode(ids) == decoded, ids
    return ours


@pytest.mark.parametrize("name", [*(real.HUB if texts.FULL else FAMILIES), *CONVERTED])
def test_a_real_tokenizer_keeps_its_ids_and_fingerprint(name, tmp_path):
    path = real.tokenizer_file(name)
    if name in CONVERTED:
        path = tmp_path / "tokenizer.json"
        tokcli.convert(real.tokenizer_file(name), path, lossy=True)
    source, samples = path.read_text(encoding="utf-8"), [*texts.awkward(), *texts.code()]
    (answer,) = ask([(source, samples)])
    ours, original = check(samples, answer), tokcli.load(path)
    if name == "unigram-en":  # the library's saving changes the last bit of some of its scores
        assert ours.spec.model.scores != original.spec.model.scores
    else:
        assert ours.fingerprint == original.fingerprint


def random_piece_normalizer(draw):
    return draw.choice(
        [{"type": "PrefixSpace"}]
        + [
            {"type": "Metaspace", "replacement": "▁", "prepend": prepend, "whitespace_match": match}
            for prepend in ("always", "first", "never")
            for match in ("only_space", "any_unicode")
        ]
    )


def only_in_version_2(draw, saved):
    """A saved file, with options that no file of version 1.0 turns into."""
    file = json.loads(saved.replace('"oniguruma"', draw.choice(['"oniguruma"', '"fancy_regex"'])))
    file["piece_normalizer"] = random_piece_normalizer(draw)
    if file["model"]["type"] == "WordPiece":
        file["model"]["max_input_chars_per_word"] = None
    if file["model"]["type"] == "WordLevel":  # or the library gives UNK for an empty text
        file["pre_tokenizer"] = file["pre_tokenizer"] or {"type": "WhitespaceSplit"}
    return json.dumps(file)


def random_cases():
    """Pipelines of version 1.0 that the library can load, and each with options of version 2.0."""
    draw = random.Random(0)
    samples = [pipelines.text(draw) for _ in range(40)] + [pipelines.text(draw, 400)]
    sources = [json.dumps(pipelines.document(random.Random(seed))) for seed in SEEDS]
    answers = list(filter(None, ask([(source, samples) for source in sources])))
    answers += ask([(only_in_version_2(draw, answer["saved"]), samples) for answer in answers])
    return samples, list(filter(None, answers))


def test_random_pipelines():
    samples, answers = random_cases()
    assert len(answers) > len(SEEDS)
    for answer in answers:
        file = json.loads(answer["saved"])
        if any(
            f'"{old}"' in json.dumps(file["pre_tokenizer"]) for old in ("Metaspace", "ByteLevel")
        ):
            continue  # the library converts such a file anew, and loses a step
        # An added token decodes as its own text here, and not as if its bytes were mapped twice.
        twice = file["model"].get("byte_level") and "ByteLevel" in json.dumps(file["normalizer"])
        ours = check(samples, answer, decodes=not twice)
        data = "".join(samples).encode()
        streamed, _ = in_parts(ours.engine, data, True, random.Random(0))
        assert streamed == ours.encode(data, allow_special=True)


def version_2(**fields):
    return json.dumps({"version": "2.0", "model": WORDS} | fields)


def test_roles_are_read():
    named = {"eos_token": "a", "pad_token": "▁a", "image_token": "?", "bos_token": "absent"}
    assert read(version_2(role_to_token=named)).roles == {"eos": 1, "pad": 2, "unk": 0}


def test_a_pattern_keeps_its_meaning_in_version_1(tmp_path):
    pattern = {"Regex": {"pattern": r"\d{1,3}+", "syntax": "fancy_regex"}}
    (tmp_path / "2.json").write_text(version_2(pre_tokenizer={"type": "Split", "pattern": pattern}))
    tokcli.convert(tmp_path / "2.json", tmp_path / "1.json")
    assert json.loads((tmp_path / "1.json").read_bytes())["version"] == "1.0"
    assert tokcli.load(tmp_path / "1.json").encode("2000") == [0, 0]


FIRST = {"type": "Metaspace", "replacement": "▁", "prepend": "first"}
STRIP = {"type": "Strip", "strip_left": True, "strip_right": False}


@pytest.mark.parametrize(
    "fields",
    [
        {"piece_normalizer": FIRST | {"whitespace_match": "any_unicode"}},
        {"piece_normalizer": FIRST | {"whitespace_match": "only_space"}, "normalizer": STRIP},
        {"added_tokens": [{"content": "a", "rstrip": True}, {"content": "\n"}]},
    ],
)
def test_what_version_1_cannot_say_is_not_written(fields, tmp_path):
    with pytest.raises(tokcli.TokcliError, match="writes version"):
        read(version_2(**fields)).save(tmp_path / "1.json")
    assert not list(tmp_path.iterdir())


def test_steps_of_both_versions_are_refused():
    old = {"type": "Metaspace", "replacement": "▁"}
    with pytest.raises(tokcli.TokcliError, match="Remove one"):
        read(version_2(pre_tokenizer=old, piece_normalizer={"type": "PrefixSpace"}))
