"""Counting: exact for any blocks and threads, joinable, and the same when it spills."""

import io
import pickle
import random
import struct
import tempfile
from collections import Counter

import pytest

from tests.training import CODE, CONFIGS, LANGUAGES, PROSE, Messages, pretokens_of
from tokcli._native import Pretokens, SortedRuns
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.reader import Documents
from tokcli.engine.errors import TokcliError
from tokcli.engine.reference.pretokens import split
from tokcli.engine.spec.patterns import PATTERNS
from tokcli.engine.training.config import TrainConfig
from tokcli.engine.training.counting import counter
from tokcli.engine.training.counting.counts import Sum
from tokcli.engine.training.memory import min_memory


def count(paths, config=None, observer=None, **reading):
    documents = Documents(InputOptions(paths), **reading)
    return counter.count({"": documents}, config or TrainConfig(), observer or Messages())


def table(counts):
    pretokens = counts.sources[0].pretokens
    return dict(pretokens.most_common(len(pretokens)))


@pytest.fixture(scope="module")
def many_words(tmp_path_factory):
    """More distinct words than a thread's own table holds, with a few common ones."""
    rng = random.Random(1)
    words = ["".join(rng.choices("abcdefghij", k=rng.randint(3, 20))) for _ in range(70_000)]
    words += rng.choices(words[:3000], k=30_000)
    rng.shuffle(words)
    path = tmp_path_factory.mktemp("words") / "words.txt"
    path.write_text("".join(f" {word}" for word in words))
    return path, Counter(f" {word}".encode() for word in words)


def test_the_counts_are_those_of_the_pattern():
    texts = [path.read_text("utf-8") for path in (PROSE, *LANGUAGES)]
    expected = Counter(p.encode() for text in texts for p in split(text, PATTERNS["o200k"]))
    assert table(count([PROSE, *LANGUAGES])) == expected


def test_many_distinct_pretokens_are_all_counted(many_words):
    path, expected = many_words
    assert table(count([path], threads=3)) == expected


@pytest.mark.parametrize(
    "name", ["default", "cl100k", "superwords", "phrases", "stream", "wordpiece", "unsplit"]
)
def test_small_blocks_give_the_counts_of_the_whole(name):
    paths, config = [PROSE, CODE, *LANGUAGES], TrainConfig(**CONFIGS[name])
    assert table(count(paths, config, threads=3, block_size=700)) == table(count(paths, config))


def test_counts_add_up_and_pickle_as_sorted_bytes():
    whole = count([PROSE, CODE])
    total = Sum(whole.splitting)
    total.add(pickle.loads(pickle.dumps(count([CODE]))))
    total.add(count([PROSE]))
    joined = total.take()
    assert joined.sources[0].pretokens.to_bytes() == whole.sources[0].pretokens.to_bytes()
    assert (joined.bytes, joined.documents) == (whole.bytes, 2)
    assert pretokens_of({"b": 1, "a": 2}).to_bytes().hex() == (
        "0200000000000000" + "01000000" + "61" + "0100000000000000" + "01000000" + "62"
    )


def test_cut_records_are_refused():
    cut = pretokens_of({"word": 3}).to_bytes()[:-1]
    never, empty = (struct.pack("<QI", 0, 1) + b"a", struct.pack("<QI", 1, 0))
    for records in (cut, never, empty, struct.pack("<QI", 2**63, 1) + b"a"):
        with pytest.raises(TokcliError, match="damaged"):
            Pretokens([records])
    with pytest.raises(OSError, match="end of file"):
        list(SortedRuns([io.BytesIO(cut)]))


@pytest.mark.parametrize(("limit", "threads"), [(1 << 30, 1), (300_000, 2), (0, 3)])
def test_a_memory_cap_samples_pretokens_by_their_final_count_alone(
    many_words, limit, threads, monkeypatch, tmp_path
):
    path, everything = many_words
    monkeypatch.setattr(counter, "while_counting", lambda *_: (threads, limit))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    messages = Messages()
    counts = count([path], TrainConfig(memory=min_memory(TrainConfig())), messages, block_size=8000)
    threshold, kept = counts.threshold, table(counts)
    assert threshold > 1 and f"threshold is {threshold}" in messages.said[0]
    whole = pretokens_of({pretoken.decode(): n for pretoken, n in everything.items()})
    assert (
        counts.sources[0].pretokens.to_bytes()
        == Pretokens([whole.thinned(threshold, False)]).to_bytes()
    )
    assert kept.items() >= {(word, n) for word, n in everything.items() if n >= threshold}
    assert sum(kept.values()) == pytest.approx(everything.total(), rel=0.02)
    assert not list(tmp_path.iterdir())


def test_a_cap_that_is_not_reached_drops_nothing():
    counts = count([PROSE], TrainConfig(memory=1 << 30))
    assert (counts.threshold, table(counts)) == (1, table(count([PROSE])))
