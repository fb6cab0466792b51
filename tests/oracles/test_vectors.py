"""The expected IDs that other projects publish."""

import csv
import json

import pytest

import tokcli
from tests import real
from tests.oracles import texts
from tests.oracles.libraries import library

JTOKKIT = ("r50k_base", "p50k_base", "p50k_edit", "cl100k_base", "o200k_base")
GGUF = (
    *("bert-bge", "command-r", "deepseek-coder", "deepseek-llm", "falcon", "gemma-4", "gpt-2"),
    *("llama-bpe", "llama-spm", "mpt", "phi-3", "qwen2", "qwen35", "refact", "starcoder"),
)


def test_jtokkit():
    passed = 0
    for name in JTOKKIT:
        path = real.data(f"vectors/jtokkit/{name}_encodings.csv")
        tokenizer = tokcli.load(name)
        with path.open(encoding="utf-8", newline="") as file:
            for text, ids, _ in list(filter(None, csv.reader(file, skipinitialspace=True)))[1:]:
                assert tokenizer.encode(text) == json.loads(ids), (name, text)
                assert tokenizer.decode(json.loads(ids)) == text
                passed += 1
    assert passed == 2113


@pytest.mark.parametrize("name", GGUF)
def test_gguf(name):
    path = real.gguf(name)
    tokenizer = tokcli.load(path)
    cases = path.with_suffix(".gguf.inp").read_bytes().decode().split("\n__ggml_vocab_test__\n")
    lines = path.with_suffix(".gguf.out").read_text().splitlines()
    assert len(lines) > 40
    for text, line in zip(cases if cases[-1] else cases[:-1], lines, strict=True):
        ids = list(map(int, line.split()))
        assert tokenizer.encode(text) == ids, ascii(text)
        if name != "bert-bge":
            assert tokenizer.decode(ids) == text


def test_gguf_unigram_is_the_model_that_it_was_made_from():
    """This vocabulary, XLM-R's, comes without vectors."""
    tokenizer, stock = tokcli.load(real.gguf("nomic-bert-moe")), library("xlm-roberta-spiece")
    for text in list(texts.news())[:20]:
        shifted = [id + 1 if id else 3 for id in stock.encode(text)]
        assert tokenizer.encode(text, add_special=True) == [0, *shifted, 2]
