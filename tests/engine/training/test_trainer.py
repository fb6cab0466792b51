"""Every trainer from files to a tokenizer: repeatable, and read alike by three encoders."""

import functools
import random

import pytest

import tokcli
from tests.training import (
    CODE,
    CONFIGS,
    LANGUAGES,
    PROSE,
    TOY,
    Messages,
    config_of,
    merges_of,
    on_files,
    on_text,
    stock,
)
from tokcli.engine.formats.tokenizer_json.writer import dump_tokenizer_json
from tokcli.engine.reference.pretokens import encoder, spelling
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.training.summary import summarize

CORPUS = [PROSE, CODE, *LANGUAGES]
TEXTS = [
    "The river's ferryman counted 1,234 lanterns.",
    "  def f(x):\r\n\t\treturn x  # ▁ <0x41>\n\n",
    " Ｆｕｌｌ İstanbul e\u0301 🦜 日本語のテキスト ภาษาไทย हिन्दी ##ing </w>",
    *(path.read_text("utf-8")[100:220] for path in CORPUS),
]
every_config = pytest.mark.parametrize("name", CONFIGS)


@functools.cache
def trained(name):
    return on_files(CORPUS, threads=1, vocab=3000, **CONFIGS[name])


@every_config
def test_the_file_is_the_same_for_any_threads_and_order(name):
    again = on_files(CORPUS[::-1], threads=3, vocab=3000, **CONFIGS[name])
    assert dump_tokenizer_json(again.spec) == dump_tokenizer_json(trained(name).spec)


@every_config
def test_stock_tokenizers_gives_our_ids_and_text(name):
    spec = trained(name).spec
    ours, theirs = Tokenizer.from_spec(spec), stock(spec)
    assert ours.vocab_size == theirs.get_vocab_size() == len(spec.model.tokens)
    assert ours.vocab_size == 3000 or name == "char"
    for text in [*TEXTS, "a<|endoftext|>b [MASK]"]:
        ids = ours.encode(text, allow_special=True, add_special=True)
        assert ids == theirs.encode(text).ids
        assert ours.decode(ids) == theirs.decode(ids, skip_special_tokens=False)


@every_config
def test_the_engine_agrees_with_the_reference(name):
    spec = trained(name).spec
    ours, plain = Tokenizer.from_spec(spec), encoder(spec.model)
    for text in TEXTS:
        pretokens = ours.engine.pipeline.pre_tokenize(text.encode(), False)
        assert ours.encode(text) == [
            id for p in pretokens for id in plain.encode(spelling(spec, p[0]))
        ]


@every_config
def test_the_summary_tells_the_truth(name):
    summary, tokenizer = summarize(trained(name)), Tokenizer.from_spec(trained(name).spec)
    assert summary.lossless == all(tokenizer.decode(tokenizer.encode(t)) == t for t in TEXTS)
    assert sum(summary.composition.values()) == tokenizer.vocab_size
    texts = [path.read_bytes() for path in CORPUS]
    tokens = sum(tokenizer.count(text, allow_special=True) for text in texts)
    assert summary.bytes_per_token == pytest.approx(sum(map(len, texts)) / tokens, rel=1e-3)


@pytest.mark.parametrize("name", ["default", "end-of-word", "wordpiece", "unigram", "word"])
def test_each_size_of_a_sweep_is_what_training_for_it_gives(name):
    swept = on_files([PROSE], vocab=600, sweep=[400, 900], **CONFIGS[name])
    assert list(swept.specs) == [400, 600, 900]
    for size, spec in swept.specs.items():
        assert spec == on_files([PROSE], vocab=size, **CONFIGS[name]).spec


def test_the_default_returns_unseen_text_whole(tmp_path):
    (tmp_path / "cat.txt").write_text("the cat sat on the mat")
    tokenizer = tokcli.train(tmp_path / "cat.txt")
    assert tokenizer.decode(tokenizer.encode("the Zebra 日本")) == "the Zebra 日本"
    assert (tokenizer.special_tokens, tokenizer.roles) == ({"<|endoftext|>": 0}, {"eos": 0})


def test_the_raw_stream_keeps_leading_spaces_and_needs_none():
    spec = on_text("日本語のテキスト" * 5, split="sentencepiece", byte_fallback=True).spec
    tokenizer = Tokenizer.from_spec(spec)
    assert "日本語のテキスト" in spec.model.tokens
    for text in ("a b", " a", "  a  ", "\n"):
        assert tokenizer.decode(tokenizer.encode(text)) == text


def test_tabs_newlines_and_indents_are_learned():
    tokens = on_text("if x:\n\t\t\tgo()\n        stay\n\n" * 20).merges.tokens
    assert {b"\t\t", b" " * 7, b"\n\n", b":\n"} <= set(tokens)


@pytest.mark.parametrize("size", [10_000, 50_000_000])
def test_a_long_line_is_trained_on(tmp_path, size):
    (tmp_path / "line.txt").write_text("some words " * (size // 11))
    result = on_files([tmp_path / "line.txt"])
    assert (b" words", size // 11) in result.counts.sources[0].pretokens.most_common(2)
    assert b" words" in result.merges.tokens


def test_a_long_run_of_one_letter_makes_no_giant_token():
    assert max(map(len, on_text("a" * 1_000_000).merges.tokens)) == 65_536


def test_special_text_is_a_boundary_and_is_not_learned():
    assert merges_of(on_text("ab<|endoftext|>cd<sep>" * 9, special=["<sep>"], split="none")) == [
        ("a", "b"),
        ("c", "d"),
    ]


def test_a_tiny_corpus_gives_what_it_can_and_says_so():
    messages = Messages()
    assert len(on_text("ab", messages).spec.model.tokens) == 258
    assert "258 of 32,000" in messages.said[0]


def test_stopping_as_asked_is_no_cause_for_a_warning():
    messages = Messages()
    on_files([TOY], observer=messages, max_merges=2)
    assert not messages.said


@pytest.mark.parametrize("algo", ["bpe", "char"])
def test_a_size_below_the_alphabet_names_the_minimum(algo):
    text = "".join(map(chr, range(0x4E00, 0x4E00 + 500)))
    with pytest.raises(tokcli.TokcliError, match="minimum is 502"):
        on_text(text, algo=algo, alphabet="chars", vocab=100)
    assert len(on_text(text, algo=algo, alphabet="chars", vocab=502).spec.model.tokens) == 502


@pytest.mark.parametrize("text", ["", "<|endoftext|>"])
def test_a_corpus_without_text_is_an_error(text):
    with pytest.raises(tokcli.TokcliError, match="no text"):
        on_text(text)


def test_the_word_model_keeps_the_commonest_words_within_its_limits():
    assert on_files([TOY], algo="word", vocab=4).spec.model.tokens[2:] == ("newest", "low")
    short = on_files([TOY], algo="word", vocab=4, max_token_length=5).spec.model
    assert short.tokens[2:] == ("low", "lower")
    assert on_files([TOY], algo="word", min_count=6).spec.model.tokens[2:] == ("newest",)


@pytest.mark.parametrize("seed", range(40))
def test_any_accepted_config_gives_a_file_that_stock_tokenizers_reads_alike(seed):
    rng = random.Random(seed)
    choices = {
        "algo": ["bpe", "wordpiece", "unigram", "word", "char"],
        "split": ["gpt2", "whitespace", "bert", "sentencepiece", "none"],
        "alphabet": ["bytes", "chars"],
        "byte_fallback": [True, False],
        "coverage": [0.5, 0.99],
        "end_of_word": ["</w>", "_"],
        "normalize": ["nfc", "nfkc"],
        "lowercase": [True],
        "special": [["bos=<s>", "unk=?"], ["the"], ["pad=é!", "eos=é!"]],
        "default_special": [False],
        "min_count": [2, 999],
        "max_token_length": [1, 3],
        "max_merges": [0, 5],
    }
    while True:
        settings = {key: rng.choice(of) for key, of in choices.items() if rng.random() < 0.4}
        try:
            config_of(**settings)
            break
        except tokcli.TokcliError:
            continue
    result = on_text(" ".join(TEXTS[:5]), vocab=700, **settings)
    ours, theirs = Tokenizer.from_spec(result.spec), stock(result.spec)
    assert sum(summarize(result).composition.values()) == theirs.get_vocab_size() <= 700, settings
    for text in TEXTS:
        assert ours.encode(text, allow_special=True, add_special=True) == theirs.encode(text).ids
        assert result.config.losses or ours.decode(ours.encode(text)) == text, settings
