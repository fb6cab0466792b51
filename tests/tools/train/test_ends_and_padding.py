"""What a trained tokenizer puts around a text, and what it pads with."""

import json
from pathlib import Path

import pytest
import tokenizers

import tokcli
from tokcli import TokcliError
from tokcli.tools.chat.templates import BUILT_IN

PROSE = Path(__file__).parents[3] / "sample_corpora" / "prose.txt"
TEXT = PROSE.read_text(encoding="utf-8")[:20_000]
CHATML = ["eos=<|im_end|>", "<|im_start|>"]


def trained(vocab=500, text=TEXT, **settings):
    return tokcli.train(texts=[text], vocab=vocab, **settings)


def stock(tokenizer, folder):
    tokenizer.save(folder / "t.json")
    return tokenizers.Tokenizer.from_file(str(folder / "t.json"))


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, "<s> a </s>"),
        ({"add_bos": False}, "a </s>"),
        ({"add_eos": False}, "<s> a"),
        ({"add_bos": False, "add_eos": False}, "a"),
        ({"chat_template": "llama2"}, "<s> a"),
        ({"chat_template": "llama2", "add_eos": True}, "<s> a </s>"),
    ],
)
def test_the_ends_are_chosen(tmp_path, settings, expected):
    tokenizer = trained(special=["bos=<s>", "eos=</s>"], **settings)
    encoding = stock(tokenizer, tmp_path).encode("a")
    assert encoding.tokens == expected.split()
    assert encoding.ids == tokenizer.encode("a", add_special=True)


def test_a_pair_keeps_its_separator_without_eos(tmp_path):
    encoding = stock(trained(algo="wordpiece", add_eos=False), tmp_path).encode("a", "b")
    assert (encoding.tokens, encoding.type_ids) == (["[CLS]", "a", "[SEP]", "b"], [0, 0, 0, 1])


def test_an_end_that_is_asked_for_must_exist():
    with pytest.raises(TokcliError, match="add_bos=True has no BOS token"):
        trained(add_bos=True)
    with pytest.raises(TokcliError, match="add_eos=True has no EOS token"):
        trained(add_eos=True, default_special=False)


@pytest.mark.parametrize("name", BUILT_IN)
def test_each_chat_format_has_its_own_pad_and_adds_no_eos(tmp_path, name):
    tokenizer = trained(chat_template=name)
    assert (tokenizer.vocab_size, tokenizer.roles["pad"], tokenizer.suffix_ids) == (500, 499, ())
    assert stock(tokenizer, tmp_path).token_to_id("<|endoftext|>") == 499


@pytest.mark.parametrize(
    "settings",
    [{}, {"superwords": True}, {"algo": "unigram"}, {"algo": "word"}, {"split": "sentencepiece"}],
    ids=str,
)
@pytest.mark.parametrize("vocab", [498, 30_000])
def test_pad_moves_no_other_id(tmp_path, settings, vocab):
    plain = stock(trained(vocab, special=CHATML, **settings), tmp_path).get_vocab()
    padded = stock(trained(vocab, chat_template="chatml", **settings), tmp_path).get_vocab()
    assert padded.pop("<|endoftext|>") == len(padded) == min(len(plain), vocab - 1)
    assert padded.items() <= plain.items()


@pytest.mark.parametrize("settings", [{"byte_fallback": False}, {"split": "sentencepiece"}])
def test_unigrams_pad_neither_displaces_nor_moves_a_character_that_it_needs(tmp_path, settings):
    text, settings = TEXT + " ☃", settings | {"algo": "unigram"}
    plain = stock(trained(500, text, special=CHATML, **settings), tmp_path).get_vocab()
    tokenizer = trained(500, text, chat_template="chatml", **settings)
    padded = stock(tokenizer, tmp_path).get_vocab()
    assert len(padded) == tokenizer.vocab_size == 500
    assert padded.pop("<|endoftext|>") == tokenizer.roles["pad"]
    assert padded.items() < plain.items()
    assert tokenizer.decode(tokenizer.encode(text)) == text
    assert tokenizer.roles["pad"] not in tokenizer.encode(f"{text}<|endoftext|>")


@pytest.mark.parametrize("algo", ["bpe", "unigram", "word"])
def test_pad_is_never_learned_from_the_corpus(algo):
    text = "<|endoftext|> " * 999 + TEXT
    tokenizer = trained(text=text, algo=algo, split="whitespace", chat_template="chatml")
    pad = tokenizer.roles["pad"]
    assert tokenizer.encode("<|endoftext|>", allow_special=True) == [pad]
    assert pad not in tokenizer.encode("<|endoftext|>")


@pytest.mark.parametrize(
    ("settings", "pad"),
    [
        ({"special": "pad=<p>"}, "<p>"),
        ({"special": "<|endoftext|>"}, "<|endoftext|>"),
        ({"special": "eos=<|endoftext|>"}, "<|pad|>"),
        ({"algo": "wordpiece"}, "[PAD]"),
        ({"default_special": False}, None),
    ],
)
def test_a_chat_folder_never_pads_with_eos(tmp_path, settings, pad):
    tokenizer = trained(chat_template="chatml", **settings)
    tokenizer.save(tmp_path)
    assert json.loads((tmp_path / "tokenizer_config.json").read_text()).get("pad_token") == pad
    assert tokenizer.vocab_size == 500


def test_the_smallest_vocabulary_has_room_for_pad():
    assert trained(259, chat_template="chatml").roles["pad"] == 258
    with pytest.raises(TokcliError, match="the minimum is 259"):
        trained(258, chat_template="chatml")


@pytest.mark.parametrize(
    ("flags", "is_told"),
    [((), True), (("--no-add-eos",), False), (("--chat-template", "chatml"), False)],
)
def test_the_summary_tells_of_the_eos_that_ends_each_prompt(cli, flags, is_told):
    summary = " ".join(cli("train", PROSE, "--vocab", 300, "-o", "out/", *flags).out.split())
    assert ("end every prompt with EOS" in summary, "--no-add-eos" in summary) == (is_told, is_told)
