"""Under a memory limit: what is spilled, what is sampled, and what is learned from that."""

import errno
import os
import random
import tempfile
from collections import Counter

import pytest

from tests.training import config_of, on_files, pretokens_of
from tokcli._native import Pretokens
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.reader import Documents
from tokcli.engine.errors import TokcliError
from tokcli.engine.observer import SILENT
from tokcli.engine.training import memory
from tokcli.engine.training.counting import counter, spill
from tokcli.engine.training.counting.counts import Counts, SourceCounts, total_length
from tokcli.engine.training.trainer import vocab_size

HAN, THAI = ([*map(chr, range(start, start + 40))] for start in (0x4E00, 0x0E01))


def unspaced(letters, length, seed=0):
    rng = random.Random(seed)
    words = ["".join(rng.choices(letters, k=4)) for _ in range(500)]
    return "".join(rng.choices(words, k=length // 4))


def table(pretokens):
    return dict(pretokens.most_common(len(pretokens)))


@pytest.fixture
def tight(monkeypatch):
    """Makes the lowest limit hold about 40 KB of pre-tokens. Returns settings with that limit."""
    monkeypatch.setattr(memory, "_per_byte", lambda config: 200)
    return lambda **settings: settings | {"memory": memory.min_memory(config_of(**settings))}


@pytest.mark.parametrize(("letters", "line"), [(HAN, 30), (THAI, 10**6)], ids=["lines", "one run"])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"algo": "unigram"},
        {"algo": "wordpiece", "split": "whitespace"},
        {"split": "sentencepiece"},
        {"superwords": True},
        {"phrases": True},
        {"algo": "shortest"},
    ],
    ids=str,
)
def test_text_without_spaces_fills_the_vocabulary(tmp_path, tight, letters, line, settings):
    text = unspaced(letters, 60_000)
    (tmp_path / "a").write_text("\n".join(text[at : at + line] for at in range(0, 60_000, line)))
    result = on_files([tmp_path / "a"], **tight(vocab=700, **settings))
    assert result.counts.threshold > 1
    assert vocab_size(result.spec) == 700


def test_a_script_without_spaces_keeps_its_share_beside_one_with_them(tmp_path, tight):
    text = unspaced(HAN, 60_000)
    lines = (f"{text[at : at + 30]}\nthe same old words\n" for at in range(0, 60_000, 30))
    (tmp_path / "a").write_text("".join(lines))
    counts = on_files([tmp_path / "a"], **tight(vocab=300)).counts
    assert counts.threshold > 1
    assert total_length(counts.sources[0].pretokens) == pytest.approx(counts.bytes, rel=0.15)


def test_the_alphabet_keeps_characters_that_the_sample_misses(tmp_path, tight):
    (tmp_path / "a").write_text(unspaced(HAN, 60_000) + "".join(THAI))
    limited = on_files([tmp_path / "a"], **tight(vocab=300, algo="char"))
    assert limited.counts.threshold > 1
    assert limited.spec == on_files([tmp_path / "a"], vocab=300, algo="char").spec


def test_sampled_words_keep_their_counts_and_are_never_fragments():
    words = {f"word{number}": 1 + number % 5 for number in range(500)} | {"x" * 50_000: 3}
    kept = table(Pretokens([pretokens_of(words).thinned(4, True)]))
    assert all(words[word.decode()] == count for word, count in kept.items())
    by_count = Counter(kept.values())
    assert by_count[1] < by_count[2] < by_count[3] < by_count[4] == by_count[5] == 100


def test_one_letter_repeated_is_sampled_like_any_text():
    kept = Pretokens([pretokens_of({"a" * 1_024_000: 1}).thinned(10, False)])
    assert 70 < len(kept) < 130


@pytest.mark.parametrize("indent", ["", " ", "\u3000\u3000"], ids=["one line", "spaces", "wide"])
def test_phrases_cut_text_that_has_no_safe_cut_and_give_the_same_counts(
    tmp_path, monkeypatch, indent
):
    rng = random.Random(0)
    words = ["naïve", "café", "the", "日本", "of", f"end\n{indent}start"]
    weights = [200] * 5 + [1 if indent else 0]
    (tmp_path / "a").write_text("1 " + " ".join(rng.choices(words, weights, k=30_000)))
    monkeypatch.setattr(counter, "_MAX_UNCUT_BYTES", 2000)

    def count(block_size):
        documents, sizes = Documents(InputOptions([tmp_path / "a"]), block_size=block_size), []
        source = counter.count_source(
            "",
            documents,
            config_of(phrases=True).splitting,
            on_block=lambda block: sizes.append(len(block.data)),
        )
        return max(sizes), table(source.pretokens), table(source.lines.pretokens)

    (largest, *cut), (whole_size, *whole) = count(4001), count(1 << 20)
    assert largest < 20_000 and whole_size > 100_000
    assert cut == whole


def test_runs_of_many_sources_add_up_in_a_file_with_no_name(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    config, names = config_of(memory="1G"), ("a", "b", "c")
    with spill.Spill() as runs:
        for number in range(150):
            for name in names:
                runs.write(name, pretokens_of({name: 2, str(number % 50): 1}))
        assert os.listdir(tmp_path) == []
        empty = tuple(SourceCounts(name, Pretokens([]), 1, 1) for name in names)
        counts = runs.load(Counts(config.splitting, empty), config, config.memory, SILENT)
    numbers = {str(number).encode(): 3 for number in range(50)}
    assert [table(source.pretokens) for source in counts.sources] == [
        {name.encode(): 300} | numbers for name in names
    ]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("length", [10, 1_000_000])
def test_a_full_temporary_folder_is_named(monkeypatch, length):
    monkeypatch.setattr(spill, "TemporaryFile", lambda: open("/dev/full", "w+b"))  # noqa: SIM115
    error = f"{os.strerror(errno.ENOSPC)}.\n.*TMPDIR"
    with pytest.raises(TokcliError, match=error), spill.Spill() as runs:
        runs.write("", pretokens_of({"a" * length: 1}))


def loaded(config, **sources):
    with spill.Spill() as runs:
        for name, counts in sources.items():
            runs.write(name, pretokens_of(counts))
        empty = tuple(SourceCounts(name, Pretokens([]), 1, 1) for name in sources)
        return runs.load(Counts(config.splitting, empty), config, config.memory, SILENT)


COMMON = {f"common{number}": 500 for number in range(100)}
RARE = {f"rare{number}": 1 + number % 3 for number in range(6000)}


def test_rare_words_that_are_a_small_part_of_the_text_are_dropped_as_in_the_first_release(tight):
    counts = loaded(config_of(**tight(vocab=32_000)), a=COMMON | RARE)
    assert counts.threshold == 2
    expected = {word.encode(): n for word, n in (COMMON | RARE).items() if n >= 2}
    assert table(counts.sources[0].pretokens) == expected


@pytest.mark.parametrize(
    "other",
    [{f"w{number}": 1 for number in range(500)}, COMMON | {f"{n:60}": 1 for n in range(500)}],
    ids=["mostly rare", "unspaced"],
)
def test_one_source_that_dropping_would_harm_makes_it_a_sample(tight, other):
    counts = loaded(config_of(**tight(vocab=32_000)), a=COMMON | RARE, b=other)
    assert counts.threshold > 1
    kept = table(counts.sources[1].pretokens)
    assert any(other[word.decode()] == 1 for word in kept)
