"""What `train` and `extend` write gives our IDs in llama.cpp, or the report says where not."""

import functools
import json
import re
from dataclasses import replace
from itertools import zip_longest

import pytest
import sentencepiece
from transformers import AutoTokenizer

import tokcli
from tests import real
from tests.docs.pages import ROOT
from tests.downstream import llama_cpp
from tokcli.engine.spec.patterns import PATTERNS

LANGUAGES = ("eng", "fra", "rus", "hin", "tha", "jpn")
WORDS = ["Kubernetes", "kubectl", "New York", "<tool>"]
SENTENCE = "Kubernetes runs kubectl in New York, and Kubernetes has a <tool> for (kubectl)."
KEPT = 5000
_SHAPE = {"hidden_size": 32, "num_attention_heads": 2, "num_hidden_layers": 1}
_ARCHITECTURES = {
    "llama": "LlamaForCausalLM",
    "qwen2": "Qwen2ForCausalLM",
    "bert": "BertModel",
    "xlm-roberta": "XLMRobertaModel",
}


@functools.cache
def text(languages=LANGUAGES, lines=150):
    """News in several languages, and code."""
    news = (real.ntrex()[language].read_text().splitlines(True)[:lines] for language in languages)
    return "".join(map("".join, news)) + (ROOT / "sample_corpora/code.txt").read_text()


def vocabulary(folder, model_type="llama", wrapper=None):
    """The GGUF vocabulary that the converter makes of `folder`, as a model of that type."""
    if model_type == "t5":
        config = json.loads(real.hub_file("t5", "config.json").read_text())
    else:
        config = {"model_type": model_type, "architectures": [_ARCHITECTURES[model_type]], **_SHAPE}
        config |= {"intermediate_size": 32, "max_position_embeddings": 64, "pad_token_id": 1}
    size = json.loads((folder / "tokenizer.json").read_text())
    size = max([len(size["model"]["vocab"]), *(token["id"] + 1 for token in size["added_tokens"])])
    (folder / "config.json").write_text(json.dumps(config | {"vocab_size": size}))
    return llama_cpp.convert(folder, folder.with_suffix(".gguf"), "--vocab-only", wrapper=wrapper)


@functools.cache
def published(name):
    """SmolLM2 and BERT are whole, since the converter knows them by their IDs.

    The others keep their first tokens and BPE's characters, which takes a fraction of the time.
    """
    tokenizer = real.tokenizer(name)
    if name in ("smollm2", "bert"):
        return tokenizer
    spec, model = tokenizer.spec, tokenizer.spec.model
    kept = [*range(KEPT)]
    if name.startswith("mistral"):
        kept += [id for id, token in enumerate(model.tokens) if id >= KEPT and len(token) == 1]
    columns = {key: getattr(model, key, None) for key in ("tokens", "scores", "kinds")}
    cut = {key: tuple(column[id] for id in kept) for key, column in columns.items() if column}
    smaller = replace(
        spec,
        added=tuple(token for token in spec.added if token.id < KEPT),
        model=replace(model, **cut),
        roles={role: id for role, id in spec.roles.items() if id < KEPT},
    )
    return tokcli.Tokenizer.from_spec(smaller)


def train(folder, **options):
    tokenizer = tokcli.train(texts=text().splitlines(True), vocab=3000, **options)
    tokenizer.save(f"{folder}/")
    return tokenizer, tokcli.info(tokenizer).description.llama_cpp


def difference(gguf, tokenizer, text, **flags):
    """The first few pieces from where llama.cpp and tokcli differ, or None."""
    both = llama_cpp.tokenize(gguf, text, **flags), tokenizer.encode(text, **flags)
    for start, (theirs, ours) in enumerate(zip_longest(*both)):
        if theirs != ours:
            return [[tokenizer.vocabulary.text(id) for id in ids[start:][:6]] for ids in both]
    return None


def said(result, loader, kind):
    problems = (one for one in result.loaders if (one.loader, one.kind) == (loader, kind))
    return {id for problem in problems for id in problem.ids}


def never_produced(result, ids):
    """The new tokens that tokcli finds in SENTENCE, and that are not among `ids`."""
    new = {token.id for token in result.tokens} & {*result.tokenizer.encode(SENTENCE)}
    assert new
    return new - {*ids}


@pytest.mark.parametrize(
    ("source", "model_type"),
    [
        ("smollm2", "llama"),
        ("mistral-v3", "llama"),
        ("bert", "bert"),
        ("t5", "t5"),
        ("xlm-roberta", "xlm-roberta"),
    ],
)
@pytest.mark.parametrize("portable", [False, True])
def test_the_report_names_just_the_tokens_that_llama_cpp_never_produces(
    source, model_type, portable, tmp_path
):
    folder = tmp_path / "model"
    result = tokcli.extend(published(source), f"{folder}/", add=WORDS, portable=portable)
    gguf = vocabulary(folder, model_type)
    ids = llama_cpp.tokenize(gguf, SENTENCE)
    assert never_produced(result, ids) == said(result, "llama.cpp", "never_produced")
    if portable:
        assert not any(problem.remedy for problem in result.loaders)
        assert result.tokenizer.encode("Kubernetes")[0] in ids
    if not result.loaders:
        assert not difference(gguf, result.tokenizer, SENTENCE)
    if model_type == "llama":
        assert not difference(gguf, result.tokenizer, text())
    else:  # llama.cpp has its own rules for some other scripts
        english = real.ntrex()["eng"].read_text()[:3000].replace("\n", " ").strip()
        assert not difference(gguf, result.tokenizer, english)


def test_llama_3_keeps_whole_entries_so_nothing_is_said_of_llama_cpp(tmp_path):
    folder = tmp_path / "model"
    ranks = real.tokenizer_file("llama3").read_bytes().splitlines(True)[:KEPT]
    (tmp_path / "first.tiktoken").write_bytes(b"".join(ranks))
    source = tokcli.load(tmp_path / "first.tiktoken", split="llama3")
    result = tokcli.extend(source, f"{folder}/", add="Kubectl")
    assert {problem.loader for problem in result.loaders} == {"AutoTokenizer"}
    ids = llama_cpp.tokenize(vocabulary(folder, wrapper=[]), "Kubectl or Kubectl")
    assert [ids[0], ids[-1]] == [token.id for token in result.tokens]


@pytest.mark.parametrize(
    ("model_type", "portable"), [("qwen2", False), ("qwen2", True), ("gpt2", False)]
)
def test_the_report_names_just_the_tokens_that_auto_tokenizer_never_produces(
    model_type, portable, tmp_path
):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": model_type}))
    source = tokcli.train(texts=[text(("eng",))], vocab=1000, split="gpt2")
    result = tokcli.extend(source, tmp_path, add=WORDS, portable=portable)
    lost = never_produced(result, AutoTokenizer.from_pretrained(tmp_path).encode(SENTENCE))
    assert lost == said(result, "AutoTokenizer", "never_produced")
    assert bool(lost) == (model_type == "qwen2" and not portable)


def test_an_extended_smollm2_generates_as_before(tmp_path):
    real.hub_file("smollm2", "config.json")
    weights = real.hub_file("smollm2", "model.safetensors").parent
    folder, gguf = tmp_path / "model", tmp_path / "model.gguf"
    result = tokcli.extend(
        real.tokenizer("smollm2"), folder, add="Kubernetes", portable=True, weights=weights
    )
    llama_cpp.convert(folder, gguf, "--outtype", "f16")
    assert not difference(gguf, result.tokenizer, SENTENCE, add_special=True)
    assert "Paris" in llama_cpp.generate(gguf, "The capital of France is", 4)


@pytest.mark.parametrize(("source", "model_type"), [("smollm2", "llama"), ("bert", "bert")])
def test_an_extension_that_changes_the_probe_is_converted_as_the_report_says(
    source, model_type, tmp_path
):
    folder, russian = tmp_path / "model", real.ntrex()["rus"]
    result = tokcli.extend(real.tokenizer(source), f"{folder}/", corpus=russian, new=300)
    (problem,) = result.loaders
    assert problem.kind == "unrecognised"
    with pytest.raises(NotImplementedError, match="not recognized"):
        vocabulary(folder, model_type)
    gguf = vocabulary(folder, model_type, re.search(r"--pre [\w-]+", problem.remedy)[0].split())
    assert not difference(gguf, result.tokenizer, text(("eng", "rus"), 50))


def test_mistral_with_learned_tokens(tmp_path):
    folder = tmp_path / "model"
    result = tokcli.extend(
        published("mistral-v1"),
        f"{folder}/",
        corpus=real.ntrex()["hin"],
        new=500,
        special="<|tool|>",
    )
    assert not result.loaders
    gguf, marked = vocabulary(folder), f"{text()}<|tool|>Hi"
    assert not difference(gguf, result.tokenizer, marked, add_special=True, allow_special=True)


@pytest.mark.parametrize(
    ("algo", "byte_fallback", "model_type", "wrapper"),
    [("bpe", True, "llama", None), ("unigram", False, "t5", None), ("unigram", False, "llama", [])],
)
def test_trained_in_the_style_of_sentencepiece(algo, byte_fallback, model_type, wrapper, tmp_path):
    folder = tmp_path / "model"
    tokenizer, support = train(
        folder, algo=algo, split="sentencepiece", byte_fallback=byte_fallback
    )
    assert support.pre_tokenizer == "default"
    assert not difference(vocabulary(folder, model_type, wrapper), tokenizer, text())
    processor = sentencepiece.SentencePieceProcessor(str(folder / "tokenizer.model"))
    assert processor.encode(SENTENCE[:20]) == tokenizer.encode(SENTENCE[:20])


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"split": "gpt2"}, "gpt-2"),
        ({"split": "cl100k"}, "dbrx"),
        ({"pattern": PATTERNS["qwen"]}, "qwen2"),
        ({"pattern": PATTERNS["llama3"]}, "dbrx"),
    ],
)
def test_trained_byte_level_with_an_exact_split(options, name, tmp_path):
    tokenizer, support = train(tmp_path / "model", add_eos=False, **options)
    assert support.pre_tokenizer == name
    gguf, unseen = vocabulary(tmp_path / "model", wrapper=[]), text(lines=400)
    assert not difference(gguf, tokenizer, unseen, add_special=True)


@pytest.mark.parametrize(("split", "sample"), [("o200k", None), ("cl100k", "pass\n    ")])
def test_a_split_that_is_called_inexact_is_refused_and_really_differs(split, sample, tmp_path):
    tokenizer = tokcli.train(texts=[text(), *["pass\n    "] * 50], vocab=3000, split=split)
    tokenizer.save(f"{tmp_path}/model/")
    support = tokcli.info(tokenizer).description.llama_cpp
    assert support.pre_tokenizer is None
    with pytest.raises(SystemExit, match="2"):
        vocabulary(tmp_path / "model", wrapper=[])
    gguf = vocabulary(tmp_path / "model", wrapper=["--pre", support.nearest])
    assert difference(gguf, tokenizer, sample or text())
