"""Encodings, batches and look-ups agree with `tokenizers`, sentencepiece and tiktoken."""

import functools
import json
import random
import re

import pytest
import sentencepiece
import tiktoken
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import real
from tests.oracles import pipelines, texts
from tokcli import TokcliError, Tokenizer
from tokcli.engine import formats

FIELDS = ("ids", "type_ids", "attention_mask", "special_tokens_mask", "sequence_ids", "word_ids")
FAMILIES = ("gpt2", "smollm2", "bert", "t5")
SIDES = ("left", "right")
AWKWARD = list(texts.awkward())[:600]


@functools.cache
def stock_tokenizer(name):
    return tokenizers.Tokenizer.from_file(str(real.tokenizer_file(name)))


def fields(encoding):
    found = {name: getattr(encoding, name) for name in FIELDS}
    # With no post-processor, stock counts a single text's padding as part of sequence 0.
    pairs = zip(found["sequence_ids"], found["attention_mask"], strict=True)
    return found | {"sequence_ids": [sequence if mask else None for sequence, mask in pairs]}


def configure(stock, draw):
    """Sets some truncation and padding on `stock`, and returns our keywords for the same."""
    stock.no_truncation()
    stock.no_padding()
    if draw.random() < 0.2:
        return {}
    length, side = draw.randint(5, 30), draw.choice(SIDES)
    strategy = draw.choice(["longest_first", "longest_first", "only_first", "only_second"])
    stock.enable_truncation(length, strategy=strategy, direction=side)
    keywords = {"max_length": length, "truncation": strategy, "truncate_side": side}
    if draw.random() < 0.5:
        keywords |= {"pad": True, "pad_id": 1, "pad_side": draw.choice(SIDES)}
        stock.enable_padding(
            direction=keywords["pad_side"], pad_id=1, pad_token=stock.id_to_token(1), length=length
        )
    return keywords


@pytest.mark.parametrize("name", FAMILIES)
def test_texts_and_pairs_fitted_in_every_way(name):
    ours, stock, draw = real.tokenizer(name), stock_tokenizer(name), random.Random(name)
    refused = 0
    for text in AWKWARD:
        pair, add_special = draw.choice([None, draw.choice(AWKWARD)]), draw.random() < 0.7
        keywords = configure(stock, draw) | {"add_special": add_special, "allow_special": True}
        try:
            expected = stock.encode(text, pair, add_special_tokens=add_special)
        except Exception:
            refused += 1
            with pytest.raises(TokcliError, match="truncation="):
                ours.encoding(text, pair, **keywords)
            continue
        found = ours.encoding(text, pair, **keywords)
        assert fields(found) == fields(expected), (text, pair, keywords)
        assert found.tokens == list(map(stock.id_to_token, expected.ids))
        assert len(found) == len(expected)
    assert 0 < refused < len(AWKWARD) / 2


@pytest.mark.parametrize("name", FAMILIES)
def test_offsets(name):
    ours, stock, draw = real.tokenizer(name), stock_tokenizer(name), random.Random(name)
    news = list(texts.news())
    # Stock's offsets slip after a control character that its normalizer or its model drops.
    slips = name in ("t5", "smollm2")
    awkward = [
        text for text in AWKWARD if not (slips and re.search("[\x01-\x08\x0b\x0e-\x1f\x7f]", text))
    ]
    for text in news[::3] + awkward:
        pair, side = draw.choice(awkward), draw.choice(SIDES)
        stock.no_padding()
        stock.enable_truncation(30, direction=side)
        found = ours.encoding(
            text, pair, add_special=True, allow_special=True, max_length=30, truncate_side=side
        )
        assert found.offsets == stock.encode(text, pair).offsets, ascii(text)


@pytest.mark.parametrize("seed", range(60))
def test_pairs_in_a_random_pipeline(seed):
    draw = random.Random(seed)
    source = json.dumps(pipelines.document(draw) | {"added_tokens": []})
    stock = tokenizers.Tokenizer.from_str(source)
    ours = Tokenizer.from_spec(formats.read(source.encode()))
    for _ in range(20):
        text, pair = pipelines.text(draw), draw.choice([None, pipelines.text(draw)])
        add_special = draw.random() < 0.5
        found = ours.encoding(text, pair, add_special=add_special, allow_special=True)
        expected = stock.encode(text, pair, add_special_tokens=add_special)
        assert fields(found) == fields(expected), (text, pair, add_special)


@pytest.mark.parametrize("name", ["bert", "t5", "gpt2"])
@pytest.mark.parametrize("truncate_side", SIDES)
@pytest.mark.parametrize("pad_side", SIDES)
@pytest.mark.parametrize("length", [9, None])
def test_batches(name, truncate_side, pad_side, length):
    stock, batch = stock_tokenizer(name), AWKWARD[:300]
    stock.enable_truncation(length or 10_000, direction=truncate_side)
    stock.enable_padding(direction=pad_side, pad_id=1, length=length)
    assert real.tokenizer(name).encode_batch(
        batch,
        add_special=True,
        allow_special=True,
        max_length=length,
        truncate_side=truncate_side,
        pad=True,
        pad_id=1,
        pad_side=pad_side,
    ) == [encoding.ids for encoding in stock.encode_batch(batch)]


def test_a_single_text_may_have_type_ids_of_its_own():
    stock = tokenizers.Tokenizer.from_file(str(real.tokenizer_file("bert")))
    special = [("[SEP]", 102), ("[CLS]", 101)]
    stock.post_processor = tokenizers.processors.TemplateProcessing(
        "$A:0 [SEP]:0 [CLS]:2", "$A:0 [SEP]:0 $B:1 [SEP]:1 [CLS]:2", special
    )
    ours = Tokenizer.from_spec(formats.read(stock.to_str().encode()))
    for pair in None, "b":
        assert fields(ours.encoding("a", pair, add_special=True)) == fields(stock.encode("a", pair))


def check_look_ups(ours, vocab):
    assert ours.get_vocab() == vocab
    assert len(ours) == len(vocab)
    assert {piece: ours.token_to_id(piece) for piece in vocab} == vocab
    assert {ours.id_to_token(id): id for id in vocab.values()} == vocab
    for text in AWKWARD[:200]:
        assert ours.token_to_id(text) == vocab.get(text)


@pytest.mark.parametrize("name", ["gpt2", "bert", "t5", "smollm2"])
def test_look_ups_of_tokenizers(name):
    check_look_ups(real.tokenizer(name), stock_tokenizer(name).get_vocab())


@pytest.mark.parametrize("name", ["mistral-v3", "unigram-ja"])
def test_look_ups_of_sentencepiece(name):
    stock = sentencepiece.SentencePieceProcessor(model_file=str(real.tokenizer_file(name)))
    check_look_ups(real.tokenizer(name), {stock.id_to_piece(id): id for id in range(len(stock))})


def openai(name):
    real.data("openai")  # the session's tiktoken cache is made of these files
    return real.tokenizer(name), tiktoken.get_encoding(name)


def test_the_bytes_of_every_token_of_tiktoken():
    ours, stock = openai("cl100k_base")
    for piece, id in ours.get_vocab().items():
        assert (ours.token_bytes(id), ours.token_to_id(piece)) == (
            stock.decode_single_token_bytes(id),
            id,
        )


def test_sets_of_special_tokens():
    ours, stock = openai("cl100k_base")
    draw, special = random.Random(1), sorted(stock.special_tokens_set)
    for _ in range(500):
        text = "".join(draw.choices([*special, "<|", "|>", " ", "a", "\n"], k=8))
        allowed = set(draw.sample(special, draw.randint(0, len(special))))
        expected = stock.encode(text, allowed_special=allowed, disallowed_special=())
        assert ours.encode(text, allow_special=allowed) == expected, (text, allowed)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"a é🦜", "\ud83e", "\udd9c", "\udc80", "\udbff"])).map("".join))
def test_surrogates(text):
    ours, stock = openai("o200k_base")
    expected, encoding = stock.encode(text), ours.encoding(text)
    assert ours.encode(text) == encoding.ids == ours.encode_batch([text])[0] == expected
    assert [span.id for span in ours.spans(text, unit="bytes")] == expected
    assert [span[2:] for span in ours.spans(text)] == encoding.offsets
    for id, (start, end) in zip(expected, encoding.offsets, strict=True):
        source = text[start:end].encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        assert ours.token_bytes(id) in source.encode()
    assert not text or encoding.offsets[-1][1] == len(text)
