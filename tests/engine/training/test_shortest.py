"""Shortest-path training against the reference, and its file against the stock libraries."""

import json
import random
from dataclasses import replace
from functools import cache

import pytest

import tokcli
from tests.oracles import texts
from tests.oracles.test_version_2 import ask
from tests.training import (
    CODE,
    LANGUAGES,
    PROSE,
    Messages,
    config_of,
    on_files,
    on_text,
    pretokens_of,
    random_counts,
    stock,
)
from tokcli.engine.errors import TokcliError
from tokcli.engine.formats.tokenizer_json.writer import dump_tokenizer_json
from tokcli.engine.reference import shortest as reference
from tokcli.engine.reference.unigram import Encoder
from tokcli.engine.spec.scores import counts_tokens
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.training.mixing import Corpus
from tokcli.engine.training.summary import summarize
from tokcli.engine.training.trainer import vocab_size
from tokcli.engine.training.trainers.alphabet import ASCII
from tokcli.engine.training.trainers.shortest import PathPruner, schedule
from tokcli.render.inspect.explain import cut_length, rule
from tokcli.tools.compare.algorithms import parse_algorithms
from tokcli.tools.inspect.explanation import ShortestCuts

CORPUS = [PROSE, CODE, *LANGUAGES]
SPECIAL = "<｜turn▁end｜>"
SPELT = ["<0x41>", "a<0xE4><0xB8>b", "<unk>", "𓀀<|endoftext|>𓀀", f"a{SPECIAL}b", "𓀀" * 40 + " the"]


@cache
def trained():
    return on_files(CORPUS, algo="shortest", vocab=2000, special=[SPECIAL]).spec


def samples():
    rng, text = random.Random(0), "".join(path.read_text() for path in CORPUS)
    # Runs of one character, and tokens in a new order, have many paths of the same cost.
    learned = trained().model.tokens[300:]
    shuffled = ["".join(rng.choices(learned, k=30)) for _ in range(100)]
    runs = [one * length for one in " -=a" for length in range(1, 90, 7)]
    return [text, text.replace("\n", " "), *texts.awkward(), *shuffled, *runs, *SPELT]


@pytest.mark.parametrize("seed", range(4))
def test_training_agrees_with_the_reference(seed):
    lines, rng = random_counts(seed, "aab é中", words=40, max_length=14), random.Random(seed)
    parts = sorted({line[at : at + n] for line in lines for at in range(14) for n in (1, 2, 3, 5)})
    parts = [part for part in parts if part and part not in ASCII]
    tokens, is_allowed = [*ASCII, *rng.sample(parts, 80)], lambda token: len(token) < 7
    sizes = [*schedule(len(tokens), 170)[:5], 150, 131, 129, 140]
    pruner = PathPruner(Corpus(pretokens_of(lines)), tokens, len(ASCII), threads=1 + seed)
    expected = reference.train(lines, tokens, len(ASCII), sizes, is_allowed)
    rounds = []
    for one, costs in zip(pruner.rounds(sizes, is_allowed, 1), expected, strict=True):
        assert pruner.scores() == {token: -cost / reference.UNIT for token, cost in costs.items()}
        rounds.append(one)
    assert any(one.pruned for one in rounds) and any(one.added for one in rounds)


def test_it_needs_fewer_tokens_than_phrases_and_the_default():
    text = "".join(path.read_text() for path in CORPUS)
    specs = (on_files(CORPUS, vocab=2000, phrases=phrases).spec for phrases in (True, False))
    ours, *others = (Tokenizer.from_spec(spec).count(text) for spec in (trained(), *specs))
    assert vocab_size(trained()) == 2000 and counts_tokens(trained().model)
    assert ours < 0.97 * min(others)


def test_the_stock_library_gives_our_ids_and_any_bytes_come_back():
    ours, theirs, plain = Tokenizer.from_spec(trained()), stock(trained()), stock(trained())
    plain.encode_special_tokens = True
    for text in samples():
        for library, allow in ((theirs, True), (plain, False)):
            ids = library.encode(text, add_special_tokens=False).ids
            assert ours.encode(text, allow_special=allow) == ids, text
            assert library.decode(ids, skip_special_tokens=False) == text
    data = random.Random(0).randbytes(5000) + bytes(range(256))
    assert ours.decode_bytes(ours.encode(data)) == data


def test_transformers_gives_our_ids(tmp_path):
    from transformers import AutoTokenizer  # slow to import

    ours = Tokenizer.from_spec(trained())
    ours.save(f"{tmp_path}/")
    theirs = AutoTokenizer.from_pretrained(tmp_path)
    for text in samples():
        ids = theirs(text)["input_ids"]
        assert ours.encode(text, add_special=True, allow_special=True) == ids, text
        assert theirs.decode(ids[:-1]) == text


def test_tokenizers_1_gives_our_ids():
    ours, asked = Tokenizer.from_spec(trained()), samples()
    (answer,) = ask([(dump_tokenizer_json(trained()).decode(), asked)])
    for text, ids in zip(asked, answer["ids"], strict=True):
        assert ours.encode(text, add_special=True, allow_special=True) == ids, text


def test_a_special_token_that_the_model_prefers_is_still_not_read_from_plain_text():
    model = trained().model
    tokens = tuple("€€" if token == "｜" else token for token in model.tokens)
    spec = replace(trained(), model=replace(model, tokens=tokens))
    ours = Tokenizer.from_spec(spec)
    assert Encoder(spec.model).encode(SPECIAL) == [ours.special_tokens[SPECIAL]]
    assert len(ids := ours.encode(SPECIAL)) > 6 and ours.decode(ids) == SPECIAL


def test_threads_change_nothing_and_a_sweep_gives_each_size_its_own_vocabulary():
    swept = on_files(CORPUS, 3, algo="shortest", vocab=2000, sweep=[600], special=[SPECIAL])
    assert swept.spec == trained()
    assert (
        swept.specs[600] == on_files(CORPUS, 1, algo="shortest", vocab=600, special=[SPECIAL]).spec
    )


@pytest.mark.parametrize(
    ("text", "size"),
    [
        (PROSE.read_text().replace("\n", " "), 3000),
        ("".join(path.read_text() for path in LANGUAGES if path.stem in "cmn jpn tha"), 1500),
        (PROSE.read_text(), 258),
    ],
    ids=["one line", "unspaced", "no room"],
)
def test_odd_corpora_fill_the_vocabulary(text, size):
    messages = Messages()
    tokenizer = Tokenizer.from_spec(on_text(text, messages, algo="shortest", vocab=size).spec)
    assert (tokenizer.vocab_size, messages.said) == (size, [])
    assert tokenizer.decode(tokenizer.encode(text)) == text


@pytest.mark.parametrize("text", ["a", "\n", "7", "low lower\n" * 9, "a" * 5000])
def test_a_tiny_corpus_says_that_it_is(text):
    messages = Messages()
    tokenizer = Tokenizer.from_spec(on_text(text, messages, algo="shortest", trace=True).spec)
    assert "too small to fill" in messages.said[0]
    assert tokenizer.decode(tokenizer.encode(text + "é")) == text + "é"


def test_limits_and_required_tokens_survive_the_pruning():
    asked = {"digits": 3, "require": ["a zebra"], "isolate_newlines": True}
    spec = on_files(CORPUS, algo="shortest", vocab=2000, max_token_length=9, **asked).spec
    tokenizer, learned = Tokenizer.from_spec(spec), spec.model.tokens[258:]
    assert tokenizer.vocab_size == 2000
    assert {tokenizer.count(text) for text in ("a zebra", *map(str, range(1000)))} == {1}
    assert max(len(token.encode()) for token in learned) == 9
    assert not any("\n" in token and token.strip("\r\n") for token in learned)


def test_a_mix_weighs_the_lines(tmp_path):
    for name, line in {"a": "x y", "b": "p q"}.items():
        (tmp_path / name).write_text(f"{line}\n" * 50)
    for name, line in {"a": "x y\n", "b": "p q\n"}.items():
        paths, mix = [tmp_path / "a", tmp_path / "b"], {tmp_path / name: 9}
        assert on_files(paths, algo="shortest", vocab=259, mix=mix).spec.model.tokens[-1] == line


def test_it_is_compared_only_by_name_and_explained_by_length():
    assert "shortest" not in parse_algorithms("all")
    compared = tokcli.compare([PROSE], algo="shortest", vocab=500).to_dict()
    assert '"shortest"' in json.dumps(compared)
    result = tokcli.inspect("of the seed 𓀀", Tokenizer.from_spec(trained()), explain=True)
    (explanation,) = result.explanations
    reason = explanation.reason(explanation.pretokens[0])
    assert isinstance(reason, ShortestCuts) and "fewest" in rule(result.tokenizer)
    assert cut_length(reason.segmentations[0]) == len(explanation.aligned.tokens)


def test_a_chat_formats_pad_takes_the_last_id():
    tokenizer = tokcli.train([PROSE], 500, algo="shortest", chat_template="chatml")
    assert (tokenizer.vocab_size, tokenizer.special_tokens["<|endoftext|>"]) == (500, 499)
    text = "<|im_start|>user\nHello there<|im_end|><|endoftext|>"
    ids = stock(tokenizer.spec).encode(text, add_special_tokens=False).ids
    assert tokenizer.encode(text, allow_special=True) == ids


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"split": "gpt2"}, "pattern of its own"),
        ({"pattern": "a"}, "pattern of its own"),
        ({"byte_fallback": True}, "means nothing"),
        ({"max_token_length": 256}, "at most 255 bytes"),
        ({"phrases": True}, "means nothing"),
        ({"special": ["|"]}, "token of the alphabet"),
    ],
)
def test_settings_that_do_not_apply_are_refused(settings, said):
    with pytest.raises(TokcliError, match=said):
        config_of(algo="shortest", **settings)


def test_the_summary_counts_only_byte_tokens_as_bytes():
    result = on_files([PROSE], vocab=600, algo="shortest")
    byte_tokens = sum(token.startswith("<0x") for token in result.spec.model.tokens)
    expected = {"special": 2, "characters": 128, "bytes": byte_tokens, "learned": 342}
    assert summarize(result).composition == expected
