import itertools

import pytest
from pydantic import TypeAdapter, ValidationError

import tokcli
from tokcli.engine.sizes import parse_size

SIZES = {"4k": 4000, "128K": 128_000, "1M": 10**6, "1.1k": 1100, "2GB": 2 * 10**9, "1e8": 10**8}
SIZES |= {"32_000": 32_000, "32,000": 32_000, "1,000,000": 10**6, "-1k": -1000, "0": 0}


@pytest.mark.parametrize("text", SIZES)
def test_a_size(text):
    assert parse_size(text) == SIZES[text]


@pytest.mark.parametrize(
    "text",
    ["", "k", "4kk", "4Ki", "1.5", "1.0001k", "4,8", "1,5k", "1,500k", "0,500", "1e999", "²"],
)
def test_what_is_no_size(text):
    assert parse_size(text) is None


def test_every_spelling_of_an_int_that_typer_takes_keeps_its_value():
    stock = TypeAdapter(int)
    parts = (
        ["", " "],
        ["", "+", "-"],
        ["0", "007", "1_000", "9" * 30],
        ["", ".0", ".000"],
        ["", " "],
    )
    for text in map("".join, itertools.product(*parts)):
        try:
            expected = stock.validate_python(text)
        except ValidationError:
            continue
        assert parse_size(text) == expected, text


def test_the_functions_take_sizes():
    text = "a " * 1500
    assert not tokcli.count(text, "builtin", max="1k").passed
    assert tokcli.count(text, "builtin", max="2k", max_total="1M").passed
    priced = tokcli.count(text, "builtin", context="128K", output_tokens="1k").pricing
    assert (priced.context, priced.output_tokens) == (128_000, 1000)
    chunks = list(tokcli.chunk(text, "builtin", max="1k", overlap="0.1k"))
    assert chunks == list(tokcli.chunk(text, "builtin", max=1000, overlap=100))
    assert len(tokcli.load("builtin").encode_batch([text], max_length="1k")[0]) == 1000
    assert (
        tokcli.train(texts=["low lower lowest newest widest " * 9], vocab="0.26k").vocab_size == 260
    )
    with pytest.raises(tokcli.TokcliError, match="max takes a whole number"):
        tokcli.count(text, "builtin", max="many")
