"""What a GGUF file keeps, and what is refused. tests/downstream runs the files in llama.cpp."""

import sys
from dataclasses import replace

import gguf
import pytest

import tokcli
from tests.engine.formats.gguf_samples import TEXT
from tokcli.engine import spec as s
from tokcli.engine.conversion.to_gguf import _overlap


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "text.txt"
    path.write_bytes(TEXT.encode() * 3)
    return path


@pytest.fixture(scope="module")
def trained(corpus):
    return tokcli.train(corpus, vocab=400, split="gpt2", chat_template="chatml").spec


def test_the_file_holds_types_roles_and_templates(trained, tmp_path):
    templates = {"default": "{{ messages }}", "tool_use": "{{ tools }}"}
    tool = s.AddedToken(len(trained.model.tokens) + 2, "<tool>", special=False)
    spec = replace(trained, added=(*trained.added, tool), chat_templates=templates)
    tokcli.Tokenizer.from_spec(replace(spec, post=s.PostProcessor((1,)))).save(tmp_path / "t.gguf")

    reader = gguf.GGUFReader(tmp_path / "t.gguf")
    fields = {key.split(".", 1)[1]: field.contents() for key, field in reader.fields.items()}
    assert not reader.tensors and fields["ggml.pre"] == "gpt-2"
    assert fields["ggml.clean_spaces"] is False
    types = fields["ggml.token_type"]
    assert (types[0], types[10], types[-2], types[-1]) == (3, 1, 5, 4)
    assert (fields["ggml.add_bos_token"], fields["ggml.add_eos_token"]) == (True, False)
    assert (fields["ggml.bos_token_id"], fields["ggml.eos_token_id"]) == (1, spec.roles["eos"])
    assert fields["chat_template.tool_use"] == "{{ tools }}"
    assert tokcli.load(tmp_path / "t.gguf").spec.chat_templates == templates


def _whole_word(spec):
    model = replace(spec.model, tokens=(*spec.model.tokens, "Kubernetes"), ignore_merges=True)
    return replace(spec, model=model, added=spec.added[:1], roles={})


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda spec: replace(spec, normalizers=(s.UnicodeForm("nfc"),)), "applies NFC"),
        (lambda spec: replace(spec, pre_tokenizers=(s.ByteLevel(True),)), 'split="gpt2"'),
        (lambda spec: replace(spec, post=s.PostProcessor((0, 1))), "at most one token"),
        (_whole_word, "'Kubernetes'.*ignore_merges"),
        (
            lambda spec: replace(spec, added=tuple(replace(t, rstrip=True) for t in spec.added)),
            "depends on the text around it",
        ),
    ],
)
def test_what_llama_cpp_cannot_run_is_written_only_if_lossy(trained, tmp_path, change, reason):
    tokenizer, path = tokcli.Tokenizer.from_spec(change(trained)), tmp_path / "t.gguf"
    with pytest.raises(tokcli.TokcliError, match=reason):
        tokenizer.save(path)
    assert not path.exists()
    assert not tokcli.convert(tokenizer, path, lossy=True).exact
    assert path.read_bytes().startswith(b"GGUF")


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ("", "--split gpt2"),
        ("--algo unigram", "--split sentencepiece --no-byte-fallback"),
        ("--split sentencepiece", "--byte-fallback"),
    ],
)
def test_train_names_the_flags_that_would_do(cli, corpus, flags, advice):
    command = ("train", corpus, "--vocab", 450, *flags.split(), "-o", "t.gguf")
    assert f"use {advice}," in cli(*command).error()
    assert cli(*command, *advice.split()).code == 0


def test_a_missing_package_is_named(trained, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "gguf", None)
    monkeypatch.delitem(sys.modules, "tokcli.engine.formats.gguf.writer", raising=False)
    with pytest.raises(tokcli.TokcliError, match=r"tokcli\[gguf\]"):
        tokcli.Tokenizer.from_spec(trained).save(tmp_path / "t.gguf")


@pytest.mark.parametrize(
    ("settings", "verdict"),
    [
        ({"split": "gpt2"}, "Exact yes Fingerprint"),
        (
            {"split": "sentencepiece", "algo": "unigram", "byte_fallback": False},
            "Exact but for rare texts A word with two cuts",
        ),
    ],
)
def test_the_verdict_names_the_texts_that_are_known_to_differ(cli, corpus, settings, verdict):
    tokenizer = tokcli.train(corpus, vocab=400, **settings)
    tokenizer.save(corpus.with_name("t.json"))
    screen = cli("convert", "-t", corpus.with_name("t.json"), "-o", "t.gguf").out
    assert verdict in " ".join(screen.split())
    report = tokcli.convert(tokenizer, corpus.with_name("t.gguf")).to_dict()
    assert (report["exact"], bool(report["exceptions"])) == (True, "rare" in verdict)


@pytest.mark.parametrize(
    ("texts", "overlap"),
    [(["<a>", "<b>"], None), (["ab", "abc"], None), (["xab", "abcd", "b"], "'xabcd'")],
)
def test_a_token_that_ends_inside_a_longer_one_is_found(texts, overlap):
    found = _overlap(set(texts))
    assert found is None if overlap is None else overlap in found
