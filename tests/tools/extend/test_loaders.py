"""`portable`, and what the report says of other loaders and of old text.

tests/downstream runs those loaders.
"""

import json
from pathlib import Path

import pytest
import tokenizers

import tokcli
from tests.models import make_model
from tests.oracles.texts import ROOT

PROSE = ROOT / "sample_corpora" / "prose.txt"
SIZE = 500
WORDS = ["Kubernetes", "Kube", "kubectl", "Ærøskøbing", "abababab"]
RECIPES = {
    "bytes": {"split": "gpt2"},
    "pieces": {"split": "sentencepiece", "byte_fallback": True},
    "unigram": {"split": "sentencepiece", "algo": "unigram"},
    "wordpiece": {"algo": "wordpiece", "lowercase": True},
    "word": {"algo": "word"},
}


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def trained(recipe="bytes"):
    return tokcli.train([PROSE], SIZE, **RECIPES[recipe])


def problems(result):
    return [(problem.loader, problem.kind) for problem in result.loaders]


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_portable_word_needs_no_added_token_and_no_ignore_merges(recipe):
    old = trained(recipe)
    result = tokcli.extend(old, "new.json", add=WORDS, portable=True)
    stored = json.loads(Path("new.json").read_text())
    assert not stored["model"].get("ignore_merges")
    assert len(stored["added_tokens"]) == len(old.spec.added)
    stock = tokenizers.Tokenizer.from_file("new.json")
    for word in WORDS:
        (_, id) = stock.encode(f"{word} {word}", add_special_tokens=False).ids
        assert id >= old.vocab_size
    assert result.tokenizer.count(PROSE.read_text()) <= old.count(PROSE.read_text())
    assert all(max(token.old_ids) < old.vocab_size for token in result.tokens)
    assert not result.loaders


@pytest.mark.parametrize(("recipe", "name"), [("bytes", "a.tiktoken"), ("pieces", "a.model")])
def test_a_portable_word_in_the_other_formats(recipe, name):
    trained(recipe).save(name)
    result = tokcli.extend(name, f"new-{name}", add=WORDS, portable=True)
    assert [len(result.tokenizer.encode(word)) for word in WORDS] == [1] * len(WORDS)


def test_portable_gives_merges_to_an_entry_that_had_none():
    first = tokcli.extend(trained(), "first.json", add="Kubernetes")
    second = tokcli.extend("first.json", "second.json", add="Kubernetes", portable=True)
    assert not second.already_present
    assert second.tokenizer.encode("Kubernetes") == first.tokenizer.encode("Kubernetes")
    assert tokcli.info("second.json").description.llama_cpp.pre_tokenizer == "gpt-2"
    third = tokcli.extend("second.json", "third.json", add="Kubernetes", portable=True)
    assert (third.already_present, third.tokens) == (("Kubernetes",), ())


def test_an_entry_is_reported_with_its_remedy(cli):
    trained().save("old.json")
    arguments = "extend", "-t", "old.json", "--add", "Kubernetes", "-o", "new/"
    screen = cli(*arguments).out
    assert "beside a Qwen config.json, never produces" in screen
    assert "Its gpt-2 pre-tokenizer drops ignore_merges" in screen
    assert "--portable" in screen
    report = json.loads(cli(*arguments, "--json").out)
    assert [problem["ids"] for problem in report["loaders"]] == [[SIZE, SIZE + 1]] * 2


@pytest.mark.parametrize(
    ("output", "options", "expected"),
    [
        ("new/", {"special": "<|tool|>"}, []),
        ("new/", {"add": "<tool>"}, []),
        ("new.tiktoken", {"add": "Kubernetes"}, []),
        ("new/", {"add": "New York"}, [("llama.cpp", "matched_differently")]),
        ("new/", {"add": "New York", "portable": True}, []),
    ],
)
def test_nothing_else_is_reported(output, options, expected):
    assert problems(tokcli.extend(trained(), output, **options)) == expected


@pytest.mark.parametrize(("recipe", "name"), [("bytes", "gpt-2"), ("wordpiece", "default")])
def test_learned_tokens_may_stop_the_converter(recipe, name):
    corpus = ROOT / "sample_corpora" / "code.txt"
    (problem,) = tokcli.extend(trained(recipe), "new/", corpus=corpus, new=5).loaders
    assert problem.kind == "unrecognised"
    assert f"tokcli.compat.llama_cpp --pre {name}`" in problem.remedy


@pytest.mark.parametrize(("model_type", "is_named"), [("qwen2", True), ("llama", False)])
def test_the_models_type_decides_about_auto_tokenizer(model_type, is_named):
    result = extended_model({"model_type": model_type})
    found = [problem for problem in result.loaders if problem.loader == "AutoTokenizer"]
    assert [problem.condition for problem in found] == ([None] if is_named else [])


def extended_model(config, **options):
    make_model(Path("model"), SIZE)
    Path("model/config.json").write_text(json.dumps(config | {"vocab_size": SIZE}))
    return tokcli.extend(trained(), "new", add="Kubernetes", weights="model", **options)


@pytest.mark.parametrize(
    ("architecture", "options", "phrases"),
    [
        ("GPT2LMHeadModel", {"init": "random"}, ["Old text is affected:"]),
        (None, {"init": "random"}, ["Old text is affected:"]),
        ("LlamaForCausalLM", {}, ["affected a little"]),
        ("LlamaForCausalLM", {"special": "eos=<|stop|>"}, ["affected a little", "may not stop"]),
        ("BertModel", {"init": "random"}, []),
        ("BertForSequenceClassification", {"init": "random"}, []),
    ],
)
def test_old_text_is_affected_only_through_an_output_layer(architecture, options, phrases):
    result = extended_model({"architectures": architecture and [architecture]}, **options)
    notes = result.to_dict()["weights"]["old_text"]
    assert all(phrase in note for phrase, note in zip(phrases, notes, strict=True))


def test_gguf_takes_a_word_only_in_its_portable_form():
    with pytest.raises(tokcli.TokcliError, match="use portable=True"):
        tokcli.extend(trained(), "new.gguf", add="Kubernetes")
    tokcli.extend(trained(), "new.gguf", add="Kubernetes", portable=True)
    assert len(tokcli.load("new.gguf").encode("Kubernetes")) == 1
