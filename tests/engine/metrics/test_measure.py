import random
from collections import Counter
from itertools import islice

import pytest

from tests import real
from tests.oracles import texts
from tokcli import _native
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.reader import Documents
from tokcli.engine.metrics.aligned import AlignedText
from tokcli.engine.metrics.measure import BoundTokenizer, shared_cut
from tokcli.engine.util.buffers import u32_view
from tokcli.tools.compare.reading import compare_documents
from tokcli.tools.inspect import reading
from tokcli.tools.inspect.reading import inspect_documents
from tokcli.tools.inspect.result import MAX_HISTOGRAM_TOKENS

FAMILIES = ("gpt2", "bert", "t5", "mistral-v1")


def words(text):
    data = text.encode()
    bounds = u32_view(_native.find_words(data)[0])
    return [data[start:end].decode() for start, end in zip(bounds[::2], bounds[1::2], strict=True)]


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    path = tmp_path_factory.mktemp("measure") / "mixed.txt"
    parts = [*islice(texts.news(), 0, None, 7), *islice(texts.awkward(), 400), *texts.code()]
    path.write_bytes("\n".join(parts).encode())
    return path


def test_words_follow_unicode_boundaries():
    text = "Don't pay 3.50, e.g. for snake_case __ well-known a:b 1,000; ... naïve नमस्ते 世界"
    assert " ".join(words(text)) == (
        "Don't pay 3.50 e.g for snake_case well known a:b 1,000 naïve नमस्ते 世 界"
    )


def test_the_ascii_rules_are_the_full_rules():
    """One dash that is not ASCII sends a whole run through the full rules."""
    draw = random.Random(1)
    for _ in range(20_000):
        text = "".join(draw.choices("aaZ11_.':,;\"-/\x0b", k=draw.randint(1, 9)))
        assert words(text) == words(text + "—")


@pytest.mark.parametrize("name", FAMILIES)
def test_the_summary_is_that_of_the_words_shown(name, mixed):
    bound = BoundTokenizer(real.tokenizer(name))
    result = inspect_documents(bound, Documents(InputOptions([mixed])))
    summary, (aligned,) = result.summary, result.aligned_texts
    found = list(aligned.words())
    costs = Counter(min(len(word.tokens), MAX_HISTOGRAM_TOKENS) for word in found)
    assert +Counter(dict(enumerate(summary.histogram))) == costs
    whole = [word for word in found if [t.kind != "unknown" for t in word.tokens] == [True]]
    assert summary.whole_words == len(whole)
    assert summary.costliest_words[0].tokens == max(len(word.tokens) for word in found)
    assert dict(summary.token_counts) == Counter(bound.tokenizer.encode(aligned.text))
    assert result.stats.chars == len(aligned.text)
    assert "".join(group.text for group in aligned.token_groups()) == aligned.text


@pytest.mark.parametrize("lines", [False, True])
@pytest.mark.parametrize("name", FAMILIES)
def test_nothing_depends_on_blocks_or_threads(name, lines, mixed, monkeypatch):
    monkeypatch.setattr(reading, "TOP", 20)
    bound = BoundTokenizer(real.tokenizer(name), add_special=True)

    def findings(**settings):
        documents = Documents(InputOptions([mixed], lines=lines), **settings)
        found = inspect_documents(bound, documents, range(3000, 5000))
        tokens = [(aligned.text, aligned.tokens) for aligned in found.aligned_texts]
        return found.stats, found.summary, tokens

    assert findings(block_size=700, threads=2) == findings(threads=1)


def test_tokenizers_share_one_pass(mixed):
    bound_tokenizers = [BoundTokenizer(real.tokenizer(name)) for name in FAMILIES]
    comparison = compare_documents(
        bound_tokenizers, Documents(InputOptions([mixed]), block_size=900)
    )
    text = mixed.read_bytes().decode()
    for result in comparison.totals:
        ids = result.tokenizer.encode(text)
        assert (result.stats.tokens, result.stats.words) == (len(ids), len(words(text)))
        assert result.stats.lossless == (result.tokenizer.decode(ids) == text)


@pytest.mark.parametrize("language", ["eng", "cmn", "tha", "hin"])
def test_a_shared_cut_is_found_so_memory_stays_flat(language):
    data = real.ntrex()[language].read_bytes()[:20_000] + b" " + b"a" * 9_000
    bound_tokenizers = [BoundTokenizer(real.tokenizer(name)) for name in FAMILIES]
    assert shared_cut(bound_tokenizers, memoryview(data)) > 19_000


def test_a_late_difference_is_found_across_blocks(tmp_path):
    text = "one two three. " * 500 + "a    b"
    (tmp_path / "a").write_text(text)
    bound_tokenizers = [BoundTokenizer(real.tokenizer(name)) for name in ("gpt2", "p50k_base")]
    documents = Documents(InputOptions([tmp_path / "a"]), block_size=500)
    difference = compare_documents(bound_tokenizers, documents).first_difference
    assert (difference.index, difference.ids) == (2001, (220, 50258))


def test_word_counts_are_bounded_but_keep_the_costliest_word():
    count = 300_000
    data = b"".join(b"%06d" % number for number in range(count))
    spans = b"".join((6 * n).to_bytes(4, "little") for at in range(count) for n in (at, at + 1))
    counts = _native.WordCounts()
    counts.add(data, spans, (2).to_bytes(4, "little") * (count - 1) + (6).to_bytes(4, "little"))
    listed = counts.costliest(count)
    assert len(listed) < count and listed[0] == (b"299999", 6, 1)


def test_an_aligned_text_gives_the_text_of_some_tokens():
    aligned = AlignedText.of(BoundTokenizer(real.tokenizer("gpt2")), "é one two three".encode())
    part = aligned.within(range(1, 3))
    assert (part.text, part.start, part.byte_start, part.open_end) == (" one two", 1, 2, True)
