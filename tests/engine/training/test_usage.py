"""The summary's rare tokens, against `tokenizers` encoding the corpus itself."""

from array import array
from collections import Counter

import pytest
import tokenizers

import tokcli
from tests.training import CODE, CONFIGS, PROSE, on_files
from tokcli._native import Pretokens
from tokcli.engine.formats.tokenizer_json.writer import dump_tokenizer_json
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.training import usage
from tokcli.engine.training.summary import summarize

RECIPES = CONFIGS | {
    "phrases": {"phrases": True},
    "shortest": {"algo": "shortest"},
    "digits": {"digits": 1, "reserve": 3, "special_at": "end"},
    "balanced": {"balance": 0.5},
}


def rare_by_stock(result, paths):
    stock = tokenizers.Tokenizer.from_buffer(dump_tokenizer_json(result.spec))
    texts = [path.read_bytes().decode() for path in paths]
    uses = Counter(id for text in texts for id in stock.encode(text, add_special_tokens=False).ids)
    ordinary = set(stock.get_vocab().values()) - set(stock.get_added_tokens_decoder())
    return sum(uses[id] < 5 for id in ordinary)


@pytest.mark.parametrize("recipe", RECIPES)
def test_rare_tokens_are_exact(recipe):
    result = on_files([str(PROSE), str(CODE)], vocab=900, **RECIPES[recipe])
    summary = summarize(result)
    assert summary.rare_tokens == rare_by_stock(result, [PROSE, CODE]) > 0
    assert not summary.rare_tokens_estimated
    described = tokcli.info(Tokenizer.from_spec(result.spec)).description
    assert summary.vocabulary_stats == described.vocabulary_stats


@pytest.mark.parametrize("recipe", ["default", "superwords", "chars"])
def test_the_merges_give_nearly_the_same_for_a_large_corpus(monkeypatch, recipe):
    result = on_files([str(PROSE)], vocab=900, **RECIPES[recipe])
    exact = summarize(result)
    monkeypatch.setattr(usage, "_MAX_REENCODED_PRETOKENS", 0)
    estimate = summarize(result)
    assert estimate.rare_tokens_estimated and estimate.bytes_per_token == exact.bytes_per_token
    assert estimate.rare_tokens == pytest.approx(exact.rare_tokens, rel=0.01)


def test_ids_past_sixteen_bits_are_counted():
    ids = array("I", [0, 0xD800, 70_000, 70_000]).tobytes()
    record = (3).to_bytes(8, "little") + len(ids).to_bytes(4, "little") + ids
    assert Pretokens([record]).id_counts() == {0: 3, 0xD800: 3, 70_000: 6}
