"""Names and downloads, against a server on loopback."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
import tiktoken.model
from huggingface_hub import hf_hub_download

import tokcli
from tests import real
from tests.engine.formats.samples import dump, tokenizer_json
from tokcli.engine.errors import TokcliError
from tokcli.engine.loading import registry
from tokcli.engine.loading.openai import tiktoken_path
from tokcli.engine.loading.resolve import encoding_path, resolve

TOKENIZER = dump(tokenizer_json())


@pytest.fixture
def r50k():
    return real.tokenizer_file("r50k_base").read_bytes()


def cached(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_an_encoding_is_downloaded_once(server, r50k):
    server.files["/r50k_base.tiktoken"] = r50k
    assert tokcli.load("r50k_base").encode("The quick") == [464, 2068]
    assert resolve("davinci", offline=True).read().roles == {"eos": 50256}
    assert server.asked == ["/r50k_base.tiktoken"]


def test_a_damaged_copy_is_fetched_again(server, r50k):
    server.files["/r50k_base.tiktoken"] = r50k
    resolve("r50k_base").read()
    Path(encoding_path("r50k_base")).write_bytes(r50k[:1000])
    assert len(resolve("r50k_base").read().model.tokens) == 50256


def test_a_wrong_hash_leaves_nothing(server, r50k, empty_cache):
    server.files["/r50k_base.tiktoken"] = r50k[:-100]
    with pytest.raises(TokcliError, match=r"r50k_base.tiktoken is cut or altered.*SHA-256"):
        tokcli.load("r50k_base")
    assert not cached(empty_cache)


def test_a_failed_download_says_what_to_do(server):
    with pytest.raises(TokcliError, match=r"Cannot fetch .*o200k_base.tiktoken: Not Found"):
        tokcli.load("gpt-4o")


def test_the_cache_of_tiktoken_is_used(server, r50k):
    Path(tiktoken_path("r50k_base")).write_bytes(r50k)
    assert tokcli.load("r50k_base", offline=True).max_id == 50256


def test_a_folder_of_rank_files_is_no_network(server, monkeypatch):
    monkeypatch.setenv("TOKCLI_ENCODINGS_URL", real.data("openai").as_uri())
    assert tokcli.load("r50k_base", offline=True).max_id == 50256


@pytest.mark.parametrize("ref", ["cl100k_base", "maker/model"])
@pytest.mark.parametrize("by_variable", [False, True])
def test_offline_asks_nothing(server, monkeypatch, ref, by_variable):
    monkeypatch.setenv("HF_HUB_OFFLINE", str(int(by_variable)))
    with pytest.raises(TokcliError, match="not cached, and the network is forbidden"):
        tokcli.load(ref, offline=not by_variable)
    assert not server.asked


def test_model_names_mean_what_they_mean_to_tiktoken():
    dated = [
        f"{prefix}2024-05-13"
        for prefix in tiktoken.model.MODEL_PREFIX_TO_ENCODING
        if prefix[-1] == "-"
    ]
    for model in [
        *tiktoken.model.MODEL_TO_ENCODING,
        *dated,
        "gpt-5.1-codex",
        "ft:gpt-4o-mini:a::b",
    ]:
        if model not in registry.REPOSITORIES and not any(
            x in model for x in ("search", "similar")
        ):
            assert registry.encoding_for(model) == tiktoken.encoding_name_for_model(model), model


def test_a_repository_gives_only_its_tokenizer_and_only_once(server, capfd):
    for file, content in {
        "tokenizer.json": TOKENIZER,
        "tokenizer_config.json": dump(
            {"eos_token": "<s>", "auto_map": {"AutoTokenizer": "code.T"}}
        ),
        "code.py": b"",
        "model.safetensors": b"",
    }.items():
        server.files[f"/maker/model/resolve/v2/{file}"] = content
    assert tokcli.load("maker/model@v2").roles["eos"] == 3
    assert not [path for path in server.asked if path.endswith((".py", ".safetensors"))]
    assert "Bearer made-up" in server.tokens
    assert capfd.readouterr() == ("", "")

    server.asked.clear()
    warm = "import sys, tokcli; print(tokcli.load('hf:maker/model@v2').encode('ab'), *sys.modules)"
    ids, *modules = subprocess.check_output([sys.executable, "-c", warm], text=True).split()
    assert ids == "[2]"
    assert not server.asked
    for slow in ("huggingface_hub", "json", "dataclasses", "tokcli.engine.formats"):
        assert importlib.util.find_spec(slow) and slow not in modules


def test_a_path_wins_over_a_name_and_hf_forces_the_hub(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    server.files["/google-bert/bert-base-uncased/resolve/main/vocab.txt"] = b"[UNK]\n"
    server.files["/bert/resolve/main/vocab.txt"] = b"a\n[UNK]\n"
    assert tokcli.load("bert").vocab_size == 1
    (tmp_path / "bert").write_bytes(TOKENIZER)
    assert tokcli.load("bert").vocab_size == 4
    assert tokcli.load("hf:bert").vocab_size == 2


@pytest.mark.parametrize(
    ("ref", "refusal", "advice"),
    [
        ("llama3", (403, "GatedRepo"), "meta-llama/.* is gated. Accept its terms.*HF_TOKEN"),
        ("maker/absent", (404, "RepoNotFound"), "no maker/absent.*HF_TOKEN"),
        ("maker/model@v9", (404, "RevisionNotFound"), "no revision 'v9'"),
        ("maker/weights", (404, "EntryNotFound"), "no tokenizer files"),
        ("cl100k_bsae", (401, "RepoNotFound"), "Did you mean cl100k_base"),
        ("lama3", (404, ""), "Did you mean llama3"),
        ("two words", (404, ""), "no file, known name or hub ID"),
    ],
)
def test_what_the_hub_refuses(server, empty_cache, ref, refusal, advice):
    server.refusal = refusal
    with pytest.raises(TokcliError, match=advice):
        tokcli.load(ref)
    assert not cached(empty_cache)


def test_offline_uses_the_cache_of_the_hub(server, empty_cache):
    server.files["/maker/model/resolve/main/tokenizer.json"] = TOKENIZER
    tokcli.load("maker/model")
    shutil.rmtree(empty_cache)
    server.asked.clear()
    assert tokcli.load("maker/model", offline=True).encode("ab") == [2]
    assert not server.asked


@pytest.mark.parametrize("known_absent", [True, False])
def test_offline_says_if_the_config_may_be_missing(server, empty_cache, known_absent):
    server.files["/maker/model/resolve/main/vocab.txt"] = b"[UNK]\n"
    hf_hub_download("maker/model", "vocab.txt")
    if known_absent:
        tokcli.load("maker/model")
        shutil.rmtree(empty_cache)
    observer = mock.Mock(tokcli.Observer)
    tokcli.load("maker/model", offline=True, observer=observer)
    assert observer.warning.called != known_absent


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"{")])
def test_a_damaged_copy_of_a_repository_says_what_to_delete(server, empty_cache, damage):
    server.files["/maker/model/resolve/main/tokenizer.json"] = TOKENIZER
    tokcli.load("maker/model")
    damage(next(empty_cache.rglob("tokenizer.json")))
    with pytest.raises(TokcliError, match=r"delete .*@maker%2Fmodel to fetch maker/model again"):
        tokcli.load("maker/model")


def test_a_hub_cache_that_cannot_be_written(server, tmp_path):
    server.files["/maker/model/resolve/main/tokenizer.json"] = TOKENIZER
    (tmp_path / "hub").write_text("a file where the folder should be")
    with pytest.raises(TokcliError, match=r"Cannot write .*Set HF_HOME"):
        tokcli.load("maker/model")


def test_a_cut_file_from_the_hub_is_not_kept(server, empty_cache):
    server.files["/maker/model/resolve/main/tokenizer.json"] = TOKENIZER[:50]
    with pytest.raises(TokcliError, match=r"tokenizer.json: .*cut"):
        tokcli.load("maker/model")
    assert not cached(empty_cache)


@pytest.mark.parametrize(
    ("ref", "reason"),
    [
        ("claude-sonnet-4-5", "Anthropic does not publish"),
        ("gemini-2.5-pro", 'with Gemma.s: give tokenizer="gemma3"'),
        ("google/gemini-3.5-flash", 'give tokenizer="gemma4"'),
        ("out/tokenizer.json", "no tokenizer file or folder"),
        ("./model", "no tokenizer file or folder"),
        ("", "no tokenizer file or folder"),
    ],
)
def test_what_is_refused_without_asking(server, ref, reason):
    with pytest.raises(TokcliError, match=reason):
        tokcli.load(ref)
    assert not server.asked


@pytest.mark.parametrize(
    ("pipe", "named"),
    [
        ("tokenizer.json", ""),
        ("tokenizer_config.json", ""),
        ("chat_template.jinja", ""),
        ("merges.txt", "vocab.json"),
        ("tokenizer_config.json", "vocab.json"),
    ],
)
def test_a_pipe_that_was_not_named_is_refused_and_not_awaited(tmp_path, pipe, named):
    os.mkfifo(tmp_path / pipe)
    for file in {named or "tokenizer.json"} - {pipe}:
        (tmp_path / file).write_bytes(TOKENIZER)
    with pytest.raises(TokcliError, match=f"{pipe} is a pipe or a device"):
        tokcli.load(tmp_path / named)


def test_a_pipe_in_place_of_the_models_config_is_passed_over(tmp_path):
    (tmp_path / "tokenizer.json").write_bytes(TOKENIZER)
    expected = tokcli.load(tmp_path).fingerprint
    os.mkfifo(tmp_path / "config.json")
    assert tokcli.load(tmp_path).fingerprint == expected


def test_a_folder_with_a_pipe_in_place_of_a_file_is_not_written(tmp_path):
    os.mkfifo(tmp_path / "tokenizer_config.json")
    with pytest.raises(TokcliError, match=r"tokenizer_config\.json is a pipe"):
        tokcli.load("builtin").save(tmp_path)
    assert os.listdir(tmp_path) == ["tokenizer_config.json"]
