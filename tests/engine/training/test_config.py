"""Settings: what is refused, and which special tokens follow."""

import pytest

from tokcli.engine.errors import TokcliError
from tokcli.engine.training.config import TrainConfig
from tokcli.engine.training.validation import validate


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"algo": "lzw"}, "^algo is one of"),
        ({"vocab": 0}, "^vocab is from 1"),
        ({"vocab": 2_000_001}, "to 2,000,000"),  # it would not load
        ({"vocab": 256}, "minimum is 257"),
        ({"sweep": [100, 4000]}, "minimum is 257"),
        ({"coverage": 0.0}, "^coverage is a share"),
        ({"coverage": float("nan")}, "^coverage is a share"),
        ({"balance": float("nan")}, "^balance is from 0 to 1"),
        ({"mix": {"a": 0}}, "above 0"),
        ({"min_count": 0}, "^min_count is from 1"),
        ({"pattern": ""}, "^pattern is empty"),
        ({"special": ["\udcff"]}, "not UTF-8"),
        ({"special": ["bso=<s>"]}, "bso is no role"),
        ({"special": ["eos="]}, "names no token"),
        ({"special": ["eos=<a>", "eos=<b>"]}, "two tokens the role eos"),
        ({"special": ["Ġ"]}, "spelt like a token"),
        ({"special": ["<0x41>"], "algo": "unigram"}, "spelt like a token"),
        ({"score": "gain"}, 'score means nothing to algo="bpe"'),
        ({"algo": "unigram", "max_merges": 0}, "^max_merges means nothing"),
        ({"algo": "unigram", "alphabet": "bytes"}, "built on characters"),
        ({"algo": "unigram", "max_token_length": 65}, "at most 64"),
        ({"algo": "wordpiece", "byte_fallback": True}, "^byte_fallback means nothing"),
        ({"algo": "wordpiece", "split": "o200k"}, 'needs split="whitespace"'),
        ({"algo": "word", "trace": True}, "^trace means nothing"),
        ({"algo": "char", "max_token_length": 2}, "^max_token_length means nothing"),
        ({"alphabet": "bytes", "coverage": 0.9}, "alphabet of characters"),
        ({"end_of_word": "</w>", "split": "gpt2"}, 'needs split="whitespace"'),
        ({"split": "gpt2", "pattern": "a"}, "do not go together"),
        ({"mix": {"a": 1}, "balance": 0}, "do not go together"),
        ({"fair": True}, "fair=True needs eval"),
        ({"superwords": True, "split": "gpt2"}, "superwords=True builds on"),
        ({"memory": 1000}, r"at least \d+M"),
    ],
)
def test_nonsense_is_refused(settings, message):
    with pytest.raises(TokcliError, match=message):
        validate(TrainConfig(**settings))


@pytest.mark.parametrize(
    ("settings", "tokens", "roles"),
    [
        ({}, "<|endoftext|>", {"eos": 0}),
        ({"default_special": False}, "", {}),
        ({"default_special": False, "alphabet": "chars"}, "<unk>", {"unk": 0}),
        ({"special": ["<a=b>", "bos=<s>"]}, "<a=b> <s> <|endoftext|>", {"bos": 1, "eos": 2}),
        ({"special": ["eos=</s>", "pad=</s>"]}, "</s>", {"eos": 0, "pad": 0}),
        ({"special": ["<|endoftext|>", "<x>"]}, "<|endoftext|> <x>", {"eos": 0}),
        (
            {"algo": "wordpiece", "special": ["mask=<m>"]},
            "<m> [PAD] [UNK] [CLS] [SEP]",
            {"mask": 0, "pad": 1, "unk": 2, "cls": 3, "sep": 4},
        ),
    ],
)
def test_special_tokens_come_as_given_and_then_the_free_defaults(settings, tokens, roles):
    specials = TrainConfig(**settings).specials
    assert (list(specials.tokens), specials.roles) == (tokens.split(), roles)


def test_roles_decide_what_goes_around_a_document():
    post = TrainConfig(algo="wordpiece").post
    assert (post.prefix, post.suffix) == ((2,), (3,))
    assert post.pair == ((2, 0), ("A", 0), (3, 0), ("B", 1), (3, 1))
    post = TrainConfig(special=["bos=<s>"]).post
    assert (post.prefix, post.suffix) == ((0,), (1,))
