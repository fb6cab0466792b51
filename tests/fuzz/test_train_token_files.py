"""A damaged file of special or required tokens is refused, or gives a tokenizer that has them."""

import json
import re

import pytest

import tokcli
from tests.mutations import damaged_bytes
from tests.training import stock
from tokcli.engine.observer import SILENT
from tokcli.tools.common.token_files import read_tokens

TOKENS = {
    "special": ["<|a|>", "pad=<|pad|>", "[日本]"],
    "require": ["lowish", "café", "日本", "12"],
}
RECIPES = [{}, {"algo": "unigram"}, {"algo": "wordpiece"}, {"phrases": True}, {"algo": "shortest"}]


@pytest.mark.parametrize("name", ["list.txt", "list.json"])
@pytest.mark.parametrize("option", TOKENS)
def test_each_listed_token_is_one_token_for_stock_tokenizers_too(tmp_path, option, name):
    path, trained = tmp_path / name, 0
    valid = (
        json.dumps(TOKENS[option], ensure_ascii=False)
        if name.endswith("json")
        else "\n".join(TOKENS[option])
    )
    for number, data in enumerate([valid.encode(), *damaged_bytes(valid.encode(), 25)]):
        path.write_bytes(data)
        settings = RECIPES[number % len(RECIPES)] | {f"{option}_file": path}
        try:
            tokenizer = tokcli.train(texts=["low lower lowest"], vocab=500, **settings)
        except tokcli.TokcliError:
            continue
        trained += 1
        theirs = stock(tokenizer.spec)
        for token in read_tokens([str(path)], None, SILENT):
            token = re.sub("(?i)^pad=", "", token)
            ids = tokenizer.encode(token, allow_special=True)
            assert len(ids) == 1, (data, settings)
            assert ids == theirs.encode(token, add_special_tokens=False).ids
    assert trained
