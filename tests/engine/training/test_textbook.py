"""BPE as first published, against a naive loop and against stock `tokenizers`."""

import gzip
import random
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest
import tokenizers

import tokcli
from tests.training import CODE, LANGUAGES, PROSE, TOY
from tokcli.engine.reference.bpe import merge


@pytest.fixture(autouse=True)
def _in_the_commands_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def merges_of(tokenizer):
    model = tokenizer.spec.model
    return [(model.tokens[left], model.tokens[right]) for left, right in model.merges]


def naive_merges(text, limit):
    """`max` keeps the first of equals, and a Counter keeps the order in which it saw them."""
    words, made = Counter((*word, "</w>") for word in text.split()), []
    while len(made) < limit:
        pairs = Counter()
        for word, count in words.items():
            for pair in pairwise(word):
                pairs[pair] += count
        if not pairs:
            break
        made.append(best := max(pairs, key=pairs.get))
        words = {merge(word, best, "".join(best)): count for word, count in words.items()}
    return made


def test_the_toy_corpus_gives_the_merges_that_are_taught():
    learned = merges_of(tokcli.train(TOY, textbook=True, max_merges=5))
    assert list(map("".join, learned)) == ["es", "est", "est</w>", "lo", "low"]


def test_it_learns_what_the_naive_loop_learns():
    rng = random.Random(0)
    texts = ["".join(rng.choices("aaab é", k=200)) for _ in range(30)]
    for text in (*texts, PROSE.read_text("utf-8")[:4000]):
        trained = tokcli.train(texts=[text], textbook=True, max_merges=150)
        assert merges_of(trained) == naive_merges(text, 150)


def test_ties_go_by_sorted_file_order(tmp_path):
    for name, text in {"a.txt": "zy", "b.txt": "ab"}.items():
        (tmp_path / name).write_text(text)
    trained = tokcli.train([tmp_path / "b.txt", tmp_path / "a.txt"], textbook=True, max_merges=1)
    assert merges_of(trained) == [("z", "y")]


@pytest.mark.parametrize("settings", [{}, {"lowercase": True, "normalize": "nfkc"}])
def test_stock_tokenizers_reads_it_alike(tmp_path, settings):
    marked = "a</w> </w> </w>b <</w> /w> < <|endoftext|> " * 50
    ours = tokcli.train([PROSE, *LANGUAGES[:3]], 1500, texts=[marked], textbook=True, **settings)
    ours.save(tmp_path / "t.json")
    ours = tokcli.load(tmp_path / "t.json")
    theirs = tokenizers.Tokenizer.from_file(str(tmp_path / "t.json"))
    rng = random.Random(1)
    parts = [*"<>/wa \n\t\x85\xa0\x1c\u3000\u200b\u2028é🦜", "</w>", "the", "<|endoftext|>", "\r\n"]
    texts = ["".join(rng.choices(parts, k=rng.randrange(12))) for _ in range(1000)]
    for text in (*texts, *(path.read_text("utf-8") for path in (CODE, *LANGUAGES))):
        ids = ours.encode(text, allow_special=True)
        assert ids == theirs.encode(text, add_special_tokens=False).ids, repr(text)
        assert ours.decode(ids) == theirs.decode(ids, skip_special_tokens=False), repr(text)
    spelt = "the a</w> </w> </w>b <</w> /w> < river"
    assert theirs.decode(theirs.encode(spelt, add_special_tokens=False).ids) == spelt


def test_a_sweep_reports_the_compression_of_the_saved_tokenizer(cli):
    report = cli("train", TOY, "--textbook", "--sweep", "16,20", "--json").json
    tokens = len(tokcli.load("tokenizer.json").encode(TOY.read_text()))
    assert report["bytes_per_token"] == report["bytes"] / tokens


def test_a_large_corpus_is_refused_however_it_comes(cli):
    text = "word " * 400_001
    Path("big.txt").write_text(text)
    Path("big.txt.gz").write_bytes(gzip.compress(text.encode()))
    for source in ("big.txt", "big.txt.gz", "-"):
        assert "up to 2 MB" in cli("train", source, "--textbook", input=text).error()


@pytest.mark.parametrize(
    "flags",
    [
        "--algo unigram",
        "--split bert",
        "--alphabet bytes",
        "--end-of-word _",
        "--byte-fallback",
        "--superwords",
        "--balance 0",
        "--memory 1G",
        "--special a</w>",
        "--part 0/2 --save-counts c",
        "--save-counts c",
        "--counts c",
        "--ray local",
    ],
)
def test_what_contradicts_it_is_refused(cli, flags):
    error = cli("train", "never-read.txt", "--textbook", *flags.split()).error()
    assert "--textbook" in error and flags.split()[0] in error


def test_it_is_traced_and_explained(cli):
    traced = " ".join(cli("train", TOY, "--textbook", "--max-merges", 5, "--trace").out.split())
    assert "seen first" in traced and "3 est + </w> est</w> 9" in traced
    explained = " ".join(cli("inspect", "--explain", "lowest").out.split())
    assert "lowest</w> →" in explained and "l o w e s t </w>" in explained
    assert "est + </w>" in explained
