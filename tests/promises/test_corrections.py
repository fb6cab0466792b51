"""What release 0.1.0 stored with a tokenizer whose reading has since been corrected.

The fingerprints and IDs below are what that release gave.
"""

import json
import shutil

import pytest

import tokcli
from tests import real
from tests.engine.formats.samples import dump, folder, gguf
from tokcli.engine.errors import CheckFailed, TokcliError
from tokcli.engine.loading.local import TokenizerFiles
from tokcli.engine.loading.resolve import resolve

TEXT = "ab ba"
OLD = {
    "opt": ("tk1:7475b42638124cde5c7d2015ff8c6c7b", [6, 7, 5, 4]),
    "pegasus": ("tk1:793e4167442bf3afcae6c9e0172e9969", [703, 4698]),
    "japanese": ("tk1:5c484ccc4225f42e1316206d25bdfba2", [5, 6]),
    "gemma": ("tk1:d583de1dd45a784a9425ef360ffa47b3", [4, 5, 4, 6]),
}


def make(name, path):
    path.mkdir()
    if name == "opt":
        tokens = ["<s>", "<pad>", "</s>", "<unk>", "a", "b", "ab", "Ġ"]
        config = {"tokenizer_class": "GPT2Tokenizer", "add_bos_token": True}
        config |= dict.fromkeys(("bos_token", "eos_token", "unk_token"), "</s>")
        vocab = {token: id for id, token in enumerate(tokens)}
        folder(path, {"vocab.json": vocab, "merges.txt": b"a b\n", "tokenizer_config.json": config})
    elif name == "pegasus":  # its class moves every ID
        shutil.copy(real.hub_file("t5", "spiece.model"), path)
        folder(path, {"tokenizer_config.json": {"tokenizer_class": "PegasusTokenizer"}})
    elif name == "japanese":  # its class is refused
        vocab = b"[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nab\nba\n"
        config = {"tokenizer_class": "BertJapaneseTokenizer"}
        folder(path, {"vocab.txt": vocab, "config.json": config})
    else:  # Gemma 4, as Ollama writes it
        tokens = {"tokens": ["<unk>", "<s>", "a", "b", "▁", "ab", "ba"], "merges": ["a b", "b a"]}
        tokens |= {"token_type": [2, 3, 1, 1, 1, 1, 1], "scores": [float(id) for id in range(7)]}
        data = gguf(model="llama", pre="gemma4", bos_token_id=1, eos_token_id=1, **tokens)
        folder(path, {"gemma.gguf": data})
    return path


def as_released(name, path):
    """The tokenizer that release 0.1.0 made of the files."""
    tokenizer = tokcli.Tokenizer.from_spec(resolve(path).read_uncorrected(), name)
    assert (tokenizer.fingerprint, tokenizer.encode(TEXT)) == OLD[name]
    return tokenizer


@pytest.mark.parametrize("name", OLD)
def test_shards_and_ids_decode_and_verify_with_a_warning(cli, tmp_path, name):
    old = as_released(name, make(name, tmp_path / name))
    tokcli.pack(texts=[TEXT], tokenizer=old, output=tmp_path / "old", eos=False)
    fingerprint, ids = OLD[name]
    # `encode` names the tokenizer before the IDs, and `chat` after them.
    records = [{"tokenizer": fingerprint, "ids": ids}, {"ids": ids, "tokenizer": fingerprint}]
    (tmp_path / "ids.json").write_bytes(b"\n".join(map(dump, records)))

    decoded = cli(
        "decode", "-t", name, "--lines", "--skip-special", "old.manifest.json", "ids.json"
    )
    assert decoded.out == f"{TEXT}\n" * 3
    verified = cli("pack", "--verify", "old.manifest.json", "-t", name, "--json")
    assert verified.json["fingerprint"] == fingerprint
    for result in decoded, verified:
        assert result.err.count("as tokcli 0.1.0 read it") == 1 and "warning" in result.err


def test_each_record_is_decoded_by_its_own_reading(cli, tmp_path):
    today = tokcli.load(make("pegasus", tmp_path / "pegasus"))
    fingerprint, ids = OLD["pegasus"]
    assert today.decode(ids) != TEXT
    old = {"tokenizer": fingerprint, "ids": ids}
    new = {"tokenizer": today.fingerprint, "ids": today.encode(TEXT)}
    records = "\n".join(map(json.dumps, [old, new, old, {"ids": today.encode(TEXT)}]))
    assert cli("decode", "-t", "pegasus", "--lines", input=records).out == f"{TEXT}\n" * 4
    other = json.dumps({"tokenizer": OLD["opt"][0], "ids": ids})
    assert "Name the right one" in cli("decode", "-t", "pegasus", input=other).error()


def test_a_refused_tokenizer_decodes_only_what_bears_its_old_fingerprint(cli, tmp_path):
    make("japanese", tmp_path / "japanese")
    for ids in "5 6", json.dumps({"tokenizer": OLD["opt"][0], "ids": [5]}):
        result = cli("decode", "-t", "japanese", input=ids)
        assert "BertJapaneseTokenizer" in result.error() and not result.data


@pytest.mark.parametrize(
    ("name", "correction"),
    [
        ("opt", "added tokens to match transformers"),
        ("pegasus", "correction of its vocabulary"),
        ("japanese", "BertJapaneseTokenizer"),
        ("gemma", "to match llama.cpp"),
    ],
)
def test_a_pin_fails_and_names_the_correction(tmp_path, name, correction):
    with pytest.raises(CheckFailed, match=f"(?s)as tokcli 0.1.0 read it.*{correction}"):
        tokcli.load(make(name, tmp_path / name), expect=OLD[name][0])


def test_a_project_setting_and_a_baseline_name_the_correction(cli, tmp_path):
    old = as_released("opt", make("opt", tmp_path / "opt"))
    (tmp_path / "a.txt").write_text(TEXT)
    tokcli.count(tmp_path / "a.txt", old, save_baseline=tmp_path / "counts.json")
    message = cli("count", "a.txt", "-t", "opt", "--baseline", "counts.json").error(1)
    assert "before the correction" in message and "--save-baseline" in message
    (tmp_path / "tokcli.toml").write_text(f'tokenizer = "opt"\nexpect = "{old.fingerprint}"\n')
    message = cli("encode", "a.txt").error(1)
    assert "before the correction" in message
    assert tokcli.load(tmp_path / "opt").fingerprint in message


def test_a_job_that_was_begun_before_is_never_mixed(tmp_path):
    path = make("pegasus", tmp_path / "pegasus")
    files = [tmp_path / f"{number}.txt" for number in range(2)]
    for file in files:
        file.write_text(TEXT)
    job = {"output": tmp_path / "out" / "data", "unit_size": 1}
    assert tokcli.pack(files, as_released("pegasus", path), part="0/2", **job).manifest is None
    with pytest.raises(TokcliError, match=r"was begun with .* before the correction"):
        tokcli.pack(files, path, **job)
    assert tokcli.pack(files, path, part="1/2", force=True, **job).manifest is None
    assert tokcli.pack(files, path, force=True, **job).manifest


def test_a_matching_fingerprint_needs_no_old_reading(tmp_path, monkeypatch):
    monkeypatch.setattr(TokenizerFiles, "read_uncorrected", lambda _: pytest.fail("it was read"))
    path = make("opt", tmp_path / "opt")
    tokenizer = tokcli.load(path, expect=tokcli.load(path).fingerprint)
    packed = tokcli.pack(texts=[TEXT], tokenizer=tokenizer, output=tmp_path / "new")
    assert tokcli.pack(verify=packed.manifest, tokenizer=path).verified
