"""The language mix: weights, balance and fairness."""

import pytest

from tests import real
from tests.training import LANGUAGES, PROSE, Messages, merges_of, on_files
from tokcli.engine.errors import TokcliError
from tokcli.engine.reference import bpe
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.training.summary import summarize


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text, "utf-8")
        return list(files)

    return write


def shares(result):
    return {source.path: round(source.share, 3) for source in summarize(result).sources}


def test_weights_are_shares_of_the_mix(write):
    paths = write({"big.txt": "ab\n" * 90, "small.txt": "xy\n" * 10})
    assert merges_of(on_files(paths))[0] == ("a", "b")
    result = on_files(["big.txt"], mix={"./small.txt": 3})
    assert shares(result) == {"big.txt": 0.25, "small.txt": 0.75}
    assert merges_of(result) == [("x", "y"), ("a", "b")]


@pytest.mark.parametrize(("alpha", "small"), [(0, 0.5), (0.5, 0.25), (1, 0.1)])
def test_balance_raises_sizes_to_a_power(write, alpha, small):
    write({"data/big/1.txt": "ab\n" * 45, "data/big/2.txt": "ab\n" * 45, "data/s.txt": "xy\n" * 10})
    assert shares(on_files(["data"], balance=alpha)) == {"data/big": 1 - small, "data/s.txt": small}


def test_a_file_in_a_folder_can_have_its_own_weight(write):
    write({"data/a.txt": "ab", "data/b.txt": "cd", "data/c.txt": "ef"})
    result = on_files(["data"], mix={"data/c.txt": 4})
    assert [(s.name, s.bytes) for s in result.counts.sources] == [("data", 4), ("data/c.txt", 2)]


def test_the_natural_mix_learns_what_no_mix_does():
    mixed, plain = (on_files(LANGUAGES, vocab=900, min_count=3, balance=b) for b in (1, None))
    assert mixed.spec == plain.spec


def test_one_source_or_an_empty_one_is_refused(write):
    with pytest.raises(TokcliError, match="there is one"):
        on_files([PROSE], balance=0.5)
    with pytest.raises(TokcliError, match=r"empty\.txt holds no text"):
        on_files([PROSE, *write({"empty.txt": ""})], balance=0.5)


def test_each_merge_goes_to_the_source_whose_dev_set_is_longest(write):
    texts = {"a": "abab abc cab ab", "x": "xyzzy zyx xyzzy zxxyyx"}
    dev_texts = {"a": "abc ab", "x": "xyzzy zyx zz"}
    paths = write({f"{name}.train.txt": text for name, text in texts.items()})
    write({f"dev/dev.{name}": text for name, text in dev_texts.items()})
    result = on_files(paths, fair=True, eval=["dev"], split="whitespace", max_merges=7)

    words = {name: [tuple(word) for word in text.split()] for name, text in texts.items()}
    dev_sets = {name: [tuple(word) for word in text.split()] for name, text in dev_texts.items()}
    alphabet = sorted("abcxyz")
    for pair in merges_of(result):
        worst = max(dev_sets, key=lambda name: sum(map(len, dev_sets[name])))
        counts = {word: words[worst].count(word) for word in words[worst]}
        assert pair == next(bpe.train(counts, alphabet))[0]
        alphabet.append("".join(pair))
        for cut in (*words.values(), *dev_sets.values()):
            cut[:] = [bpe.merge(word, pair, alphabet[-1]) for word in cut]
    assert len(alphabet) == 6 + 7


def test_fair_needs_a_dev_set_for_each_source_and_notices_uneven_ones(write):
    paths = write({"de.txt": "eins", "en.txt": "one"})
    write({"dev/en.txt": "one\ntwo\n"})
    with pytest.raises(TokcliError, match=r"one eval text for de\.txt"):
        on_files(paths, fair=True, eval=["dev"])
    write({"dev/de.txt": "eins\n"})
    messages = Messages()
    on_files(paths, observer=messages, fair=True, eval=["dev"], max_merges=1)
    assert "tokens per byte" in messages.said[0]


def test_fair_narrows_the_gap_between_languages_on_unseen_text(write):
    lines = {
        code: real.ntrex()[code].read_text("utf-8").splitlines() for code in ("eng", "hin", "tha")
    }
    sizes = {"eng": 1400, "hin": 100, "tha": 100}
    paths = write({f"{code}.txt": "\n".join(lines[code][: sizes[code]]) for code in lines})
    write({f"dev/{code}.txt": "\n".join(lines[code][1400:1700]) for code in lines})

    def gap(**settings):
        tokenizer = Tokenizer.from_spec(on_files(paths, vocab=2000, **settings).spec)
        counts = [tokenizer.count("\n".join(text[1700:])) for text in lines.values()]
        return max(counts) / min(counts)

    assert gap(fair=True, eval=["dev"]) < 1.1 < 1.3 < gap()
