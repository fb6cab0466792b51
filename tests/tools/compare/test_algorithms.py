"""`compare` with `algo`: what is trained on, what is held out, and what is reported."""

import json
import random
from pathlib import Path
from string import ascii_lowercase

import pytest

import tokcli
from tests.screens import named
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.reader import Documents
from tokcli.engine.errors import TokcliError
from tokcli.tools.compare import held_out

SAMPLES = Path(__file__).parents[3] / "sample_corpora"
PROSE = SAMPLES / "prose.txt"
ALL = ["char", "word", "bpe", "wordpiece", "unigram"]

_random = random.Random(0)
# No word comes twice, so a word-level tokenizer knows a held-out one only if it has leaked.
WORDS = ["".join(_random.choices(ascii_lowercase, k=9)) for _ in range(3000)]
LINES = [" ".join(WORDS[at : at + 6]) for at in range(0, len(WORDS), 6)]
RECORDS = "".join(json.dumps({"id": "key", "text": line}) + "\n" for line in LINES)


def divided(text, **settings):
    return list(held_out.divide_corpus(Documents(InputOptions(text=text), **settings)))


@pytest.mark.parametrize(
    ("files", "keywords"),
    [
        ({"a.txt": "\n".join(LINES)}, {}),
        ({"a.txt": " ".join(LINES)}, {}),
        ({"a.txt": "\n".join(LINES)}, {"lines": True}),
        ({"a.jsonl": RECORDS}, {}),
        ({"part-00000": RECORDS}, {}),
        ({f"{n}.txt": "\n".join(LINES[n::50]) for n in range(50)}, {}),
        ({"a.txt": "\n".join(LINES), "copy.txt": "\n".join(LINES)}, {}),
    ],
    ids=["document", "one line", "lines", "records", "unnamed records", "files", "copies"],
)
def test_a_tenth_is_held_out_and_all_the_rest_is_trained_on(tmp_path, files, keywords):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    result = tokcli.compare(tmp_path, algo="word", vocab=5000, all=True, **keywords)
    (measurement,) = result.results
    held = {word for one in result.aligned_documents for word in one.aligned_texts[0].text.split()}
    tokenizer = measurement.tokenizer
    learned = set(tokenizer.spec.model.tokens) - set(tokenizer.special_tokens)
    assert learned == set(WORDS) - held
    assert len(held) == pytest.approx(300, rel=0.15) and measurement.stats.unknown_share == 1
    assert result.training.held_out_bytes == measurement.stats.bytes


def test_each_tokenizer_is_the_one_that_train_makes():
    passages = divided(PROSE.read_bytes())
    texts = [text.decode() for text, is_held_out in passages if not is_held_out]
    rest = [text for text, is_held_out in passages if is_held_out]
    result = tokcli.compare(PROSE, [named("gpt2")], algo="all", vocab=600)
    assert [one.tokenizer.name for one in result.results] == ["gpt2", *ALL]
    for one in result.results[1:]:
        trained = tokcli.train(texts=texts, vocab=600, algo=one.tokenizer.name)
        assert one.tokenizer.fingerprint == trained.fingerprint
        assert one.stats.tokens == sum(map(trained.count, rest))
    assert result.results[0].stats.tokens == sum(map(named("gpt2").count, rest))


@pytest.mark.parametrize("small", [10_000, 4_000_000], ids=["streamed", "seen whole"])
@pytest.mark.parametrize("text", ["\r\n".join(LINES), " ".join(LINES)], ids=["lines", "words"])
def test_blocks_do_not_change_the_division(monkeypatch, small, text):
    monkeypatch.setattr(held_out, "_SMALL_CORPUS_BYTES", small)
    monkeypatch.setattr(held_out, "_MAX_PASSAGE_BYTES", 30)
    passages = divided(text)
    assert divided(text, block_size=777, threads=2) == passages
    assert b"".join(passage for passage, _ in passages) == text.encode()
    assert 0.07 < sum(is_held_out for _, is_held_out in passages) / len(passages) < 0.13


def test_a_script_without_spaces_is_cut_between_characters_and_fits_the_default():
    text = "".join(chr(0x4E00 + n * n % 1999) for n in range(4000))
    result = tokcli.compare(text, algo="all")
    assert result.training.trained_bytes + result.training.held_out_bytes == 12_000
    assert result.results[0].stats.tokens == result.training.held_out_bytes / 3
    assert result.training.vocab == 4000


def test_a_pipe_gives_what_the_file_does_and_nothing_is_saved(cli):
    arguments = ("compare", "--algo", "unigram,bpe", "--algo", "bpe", "--algo", "char", "--json")
    piped = json.loads(cli(*arguments, "--vocab-size", 400, input=PROSE.read_bytes()).out)
    assert piped == tokcli.compare(PROSE, algo=["unigram", "bpe", "char"], vocab=400).to_dict()
    assert [one["vocab_size"] for one in piped["results"][:2]] == [400, 400]
    assert not list(cli.folder.glob("*.json"))


def test_the_screen_says_what_was_trained_on(show):
    printed = show("compare", "--algo", "all", PROSE)
    trained = tokcli.compare(PROSE, algo="word")
    stats = trained.results[0].stats
    assert f"{trained.training.trained_bytes / 1000:.1f} kB, 9" in printed and "Held out" in printed
    row = next(line for line in printed.splitlines() if "━" in line and " word " in line).split()
    assert {f"{stats.tokens_per_word:.2f}", str(stats.unknown), "1,000"} <= set(row)


def test_a_small_corpus_gets_warnings():
    class Warnings(tokcli.Observer):
        def warning(self, message):
            warnings.append(str(message))

    warnings = []
    tokcli.compare(PROSE.read_text()[:900], algo="char,bpe", vocab=9000, observer=Warnings())
    assert "figures are rough" in warnings[0] and "vocabulary of bpe." in warnings[1]


@pytest.mark.parametrize(
    ("source", "keywords", "message"),
    [
        ("", {"algo": "all"}, "0 bytes are too little"),
        ("a", {"algo": "all"}, "1 byte is too little"),
        (SAMPLES / "toy.txt", {"algo": "all"}, "95 bytes are too little"),
        ("the cat\n" * 1000, {"algo": "all"}, "repeats itself"),
        (" " * 1000, {"algo": "all"}, "repeats itself"),
        (PROSE, {"algo": "bpe,spm"}, "not 'spm'"),
        (PROSE, {"algo": "bpe", "vocab": 100}, "minimum is 257"),
        (PROSE, {"algo": "wordpiece", "vocab": 100}, "Raise vocab, or leave out wordpiece.$"),
        (PROSE, {"vocab": 500}, "vocab sizes the tokenizers"),
        (PROSE, {"algo": "bpe", "relative_to": "prose"}, "whole translations"),
        (PROSE, {"algo": "bpe", "split": "gpt2"}, "split is for a tokenizer that is loaded"),
        (None, {"algo": "all", "shared": True}, "no source"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_refusals(source, keywords, message):
    with pytest.raises(TokcliError, match=message):
        tokcli.compare(source, **keywords)
