"""`tokcli info`."""

import json

import pytest

from tests import real
from tests.engine.formats.samples import added, every_step, folder, tokenizer_json


@pytest.fixture
def report(show):
    return lambda name, *flags: json.loads(show("info", "-t", name, "--json", *flags))


def diagnostics(about):
    return {found["kind"]: found for found in about["faults"]}


def test_sizes_and_special_tokens(report):
    about = report("cl100k_base", "--dim", 2, "--dtype", "float32")
    assert about["fingerprint"] == real.tokenizer("cl100k_base").fingerprint
    sizes = [about[key] for key in ("model", "vocab_size", "base_size", "added_size", "max_id")]
    assert sizes == ["bpe", 100261, 100256, 5, 100276]
    assert about["special_tokens"]["<|endoftext|>"] == about["roles"]["eos"] == 100257
    assert about["pipeline"]["split"] == ["cl100k pattern"]
    assert about["embeddings"]["bytes"] == 100277 * 2 * 4
    assert about["faults"] == []


def test_scripts_count_tokens_by_their_first_letter(cli, tmp_path):
    vocab = {token: id for id, token in enumerate(["a", "1b", "дa", "世", "ᚠ", "12"])}
    folder(tmp_path, {"tokenizer.json": tokenizer_json(model={"vocab": vocab})})
    scripts = cli("info", tmp_path, "--json").json["scripts"]
    assert scripts == {"Latin": 2, "Cyrillic": 1, "Han": 1, "other": 1}


def test_the_embedding_matrix(cli):
    assert "262.1 MB (250 MiB)" in cli("info", real.tokenizer_file("mistral-v1"), "--dim", 4096).out


def test_missing_bytes(report):
    missing = diagnostics(report("smollm2"))["missing_bytes"]
    assert missing["count"] == 21
    assert "0x04" in missing["examples"]


def test_lossy_normalization(report):
    found = diagnostics(report("bert"))
    assert "'Hello' → 'hello'" in found["lossy_normalization"]["examples"]
    assert "[UNK]" in found["unknown_text"]["message"]


def test_unreachable_tokens(cli, tmp_path):
    model = {"vocab": {"a": 0, "b": 1, "ab": 2, "ba": 3}, "merges": ["a b"]}
    folder(tmp_path, {"tokenizer.json": tokenizer_json(model=model)})
    found = cli("info", tmp_path, "--json").json["faults"]
    assert [f["examples"] for f in found if f["kind"] == "unreachable_tokens"] == [["3 ba"]]


def test_every_step_is_described(cli, tmp_path):
    folder(tmp_path, {"tokenizer.json": every_step()})
    pipeline = cli("info", tmp_path, "--json").json["pipeline"]
    assert [len(steps) for steps in pipeline.values()] == [13, 11, 1, 9]
    assert pipeline["add_special"] == ["<s> … </s>"]


def test_looking_up(report):
    (quick,) = report("gpt2", "--id", 2068)["tokens"]
    assert (quick["text"], quick["piece"]) == (" quick", "Ġquick")
    found = [token["text"] for token in report("gpt2", "--search", "fox")["tokens"]]
    assert {" fox", " Fox", " Firefox"} <= set(found)
    assert all("Fox" in token["text"] for token in report("gpt2", "--search", "Fox")["tokens"])
    merges = report("gpt2", "--list", "merges")["merges"]
    assert len(merges) == 50000
    assert merges[0] == {"rank": 0, "left": " ", "right": "t", "id": 256, "text": " t"}


def test_the_vocabulary_has_one_line_for_each_token(cli):
    assert cli("info", real.tokenizer_file("gpt2"), "--list", "vocab").out.count("\n") == 1 + 50257


def test_names_say_which_are_cached(cli, empty_cache):
    real.data("openai")
    names = cli("info", "--list", "names", "--json").json["names"]
    cached = {name["name"]: name["cached"] for name in names}
    assert (cached["gpt-4o"], cached["llama3"]) == (True, False)
    assert "meta-llama" in cli("info", "--list", "names").out


@pytest.mark.parametrize("arguments", [[], ["--list", "vocab"]])
def test_tokens_are_shown_and_never_obeyed(cli, tmp_path, arguments):
    tokens = [added(3, "\x1b[2J[bold]\u202e")]
    shown = cli(
        "info",
        folder(tmp_path, {"tokenizer.json": tokenizer_json(added_tokens=tokens)}),
        *arguments,
    )
    assert "[2J[bold]" in shown.out
    assert not {"\x1b", "\u202e"} & set(shown.out)


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["--id", 999999], 2, "999999 is not an ID"),
        (["--list", "merges"], 2, "has no merges"),
        (["--id", 1, "--search", "a"], 2, "Give one"),
        (["--dim", 8, "--dtype", "half"], 2, "float16"),
        (["--expect", "tk1:" + "0" * 32], 1, "tk1:"),
    ],
)
def test_errors(cli, arguments, code, message):
    result = cli("info", "-t", real.tokenizer_file("bert"), *arguments)
    assert message in result.error(code)
    assert not result.data
