"""The native merge loop against the reference, against `tokenizers`, and at its limits."""

import json
from itertools import islice

import pytest
import tokenizers

from tests.training import (
    CODE,
    LANGUAGES,
    PROSE,
    TOY,
    merges_of,
    on_files,
    on_text,
    on_words,
    random_counts,
)
from tokcli import TokcliError, _native
from tokcli.engine.reference import bpe, wordpiece
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.util.byte_level import BYTE_OF, to_byte_level


def merges_with_counts(result):
    made = result.merges
    pairs = [
        (made.tokens[left].decode(), made.tokens[right].decode()) for left, right in made.pairs
    ]
    return list(zip(pairs, made.counts, strict=True))


def alphabet_of(result):
    return [symbol.decode() for symbol in result.merges.alphabet.symbols]


def test_the_toy_corpus_gives_the_textbook_merges():
    result = on_files([TOY], split="whitespace", alphabet="chars", max_merges=4)
    expected = [(("e", "s"), 9), (("es", "t"), 9), (("l", "o"), 7), (("lo", "w"), 7)]
    assert merges_with_counts(result) == expected


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("vocab", [300, 70_000])  # 16-bit and 32-bit cells
def test_byte_level_bpe_agrees_with_the_reference(seed, vocab):
    words = random_counts(seed, "aab é"[: 2 + seed % 4])
    expected = bpe.train({tuple(to_byte_level(w.encode())): n for w, n in words.items()}, BYTE_OF)
    assert merges_of(on_words(words, vocab=vocab)) == [p for p, _ in islice(expected, vocab - 257)]


@pytest.mark.parametrize("seed", range(8))
def test_bpe_with_an_end_of_word_marker_agrees_with_the_reference(seed):
    words = random_counts(seed, "abé_")  # the marker is also a letter, so spellings collide
    result = on_words(words, end_of_word="_")
    marked = {(*word[:-1], word[-1] + "_"): count for word, count in words.items()}
    assert merges_with_counts(result) == list(bpe.train(marked, alphabet_of(result)))


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("score", wordpiece.SCORES)
def test_wordpiece_agrees_with_the_reference(seed, score):
    words = random_counts(seed, "ab#é", max_count=10 ** (seed % 5))
    result = on_words(words, algo="wordpiece", score=score)
    expected = wordpiece.train(words, alphabet_of(result), wordpiece.SCORES[score])
    assert merges_with_counts(result) == list(expected)


@pytest.mark.parametrize("score", ["frequency", "gain"])
def test_a_floor_that_was_guessed_too_high_changes_nothing(score):
    words = random_counts(1, words=80) | {"x": 10**7, "yz": 10**5}
    result = on_words(words, algo="wordpiece", score=score, max_merges=60)
    expected = wordpiece.train(words, alphabet_of(result), wordpiece.SCORES[score])
    assert merges_with_counts(result) == list(islice(expected, 60))


def test_our_merges_are_those_of_tokenizers():
    text = "".join(path.read_text("utf-8") for path in (PROSE, CODE, *LANGUAGES))
    theirs = tokenizers.Tokenizer(tokenizers.models.BPE())
    theirs.pre_tokenizer = split = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=5000,
        special_tokens=["<|endoftext|>"],
        initial_alphabet=split.alphabet(),
        show_progress=False,
    )
    text = text.replace("<|endoftext|>", "")
    theirs.train_from_iterator([text], trainer)
    ours = on_text(text, vocab=5000, split="gpt2")
    assert merges_of(ours) == list(map(tuple, json.loads(theirs.to_str())["model"]["merges"]))
    assert {token: id for id, token in enumerate(ours.spec.model.tokens)} == theirs.get_vocab()


def test_counts_above_32_bits_do_not_overflow():
    result = on_words({"ab": 2**32 + 1, "cd": 2**31, "xab": 2**40}, alphabet="chars")
    assert merges_with_counts(result)[0] == (("a", "b"), 2**40 + 2**32 + 1)
    assert merges_of(result) == [("a", "b"), ("x", "ab"), ("c", "d")]


def test_min_count_stops_at_rarer_pairs():
    assert merges_of(on_words({"ab": 3, "cd": 2}, min_count=3)) == [("a", "b")]


@pytest.mark.parametrize(("alphabet", "longest"), [("bytes", "éé"), ("chars", "éééé")])
def test_the_longest_token_is_measured_in_the_alphabet(alphabet, longest):
    tokens = on_words({"é" * 16: 1}, alphabet=alphabet, max_token_length=4).merges.tokens
    assert tokens[-1] == longest.encode()


def test_no_merge_makes_the_spelling_of_a_special_or_byte_token():
    text = "<S> <0x41> <0x4a> " * 9
    settings = {"split": "sentencepiece", "byte_fallback": True}
    spec = on_text(text.replace("> <", "><"), special=["<s>"], lowercase=True, **settings).spec
    assert len(set(spec.model.tokens)) == len(spec.model.tokens)
    tokenizer = Tokenizer.from_spec(on_text(text, pattern="<.*?>", byte_fallback=True).spec)
    assert tokenizer.decode(tokenizer.encode(text)) == text


def test_a_character_outside_the_alphabet_parts_its_neighbours():
    result = on_words({"a": 500, "b": 500, "a☃b": 1}, coverage=0.99)
    assert alphabet_of(result) == ["a", "b"]
    assert merges_of(result) == []


def test_a_marked_alphabet_can_spell_any_word_of_its_letters():
    for settings in ({"end_of_word": "</w>"}, {"algo": "wordpiece"}):
        tokenizer = Tokenizer.from_spec(on_files([TOY], **settings).spec)
        assert tokenizer.decode(tokenizer.encode("towel rides")) == "towel rides"


def test_superwords_come_last_and_compress_better():
    plain, joined = (on_files([PROSE], vocab=2257, superwords=flag) for flag in (False, True))
    assert merges_of(joined)[:1600] == merges_of(plain)[:1600]
    assert b" of the" in joined.merges.tokens[257 + 1600 :]
    text = PROSE.read_text("utf-8")
    lengths = [Tokenizer.from_spec(one.spec).count(text) for one in (plain, joined)]
    assert lengths == [plain.merges.corpus_tokens, joined.merges.corpus_tokens]
    assert lengths[1] < 0.95 * lengths[0]


def test_too_many_pretokens_for_the_native_loop_suggests_a_memory_limit(monkeypatch):
    def refuse(*_):
        raise TokcliError("There are too many pre-tokens to learn from.")

    monkeypatch.setattr(_native, "Merges", refuse)
    with pytest.raises(TokcliError, match=r"learn from\. Set memory\.$"):
        on_text("ab")
