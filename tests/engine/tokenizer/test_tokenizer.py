"""The Python API, on real vocabularies."""

import gzip
import json
import multiprocessing
import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tokcli
from tests import real
from tests.oracles.libraries import library
from tests.parts import in_parts
from tokcli import TokcliError, Tokenizer
from tokcli.engine import spec as steps

FOX = [464, 2068, 7586, 21831]
FAMILIES = ["gpt2", "o200k_base", "smollm2", "qwen", "bert", "t5", "mistral-v3", "unigram-ja"]


@pytest.fixture(scope="module")
def gpt2():
    return real.tokenizer("gpt2")


def news(*languages, size=30_000):
    paths = [real.ntrex()[language] for language in languages]
    return "".join(path.read_bytes().decode()[:size] for path in paths)


def test_encode_count_and_decode(gpt2):
    assert gpt2.encode("The quick brown fox") == FOX
    assert gpt2.count("The quick brown fox") == 4
    for ids in (FOX, tuple(FOX), iter(FOX), np.array(FOX), np.array(FOX, np.uint16)):
        assert gpt2.decode(ids) == "The quick brown fox"
    assert (gpt2.encode(""), gpt2.decode([])) == ([], "")


@pytest.mark.parametrize("name", ["gpt2", "o200k_base"])
@settings(derandomize=True, deadline=None)
@given(st.lists(st.one_of(st.binary(), st.text().map(str.encode))).map(b"".join))
def test_any_bytes_come_back(name, data):
    tokenizer = real.tokenizer(name)
    assert tokenizer.decode_bytes(tokenizer.encode(data)) == data


@pytest.mark.parametrize("id", [-100, 999_999, 1 << 32])
@pytest.mark.parametrize("kind", [list, np.array])
def test_an_unknown_id_is_named_with_its_position(gpt2, id, kind):
    with pytest.raises(TokcliError, match=f"ID {id} at position 2 "):
        gpt2.decode(kind([464, id]))


def test_an_id_in_a_gap_is_unknown():
    with pytest.raises(TokcliError, match="ID 100256 "):
        real.tokenizer("cl100k_base").decode([100_256])


def test_batches_truncate_inside_their_special_tokens_and_pad():
    bert = real.tokenizer("bert")
    texts = ["one two three four", "one", ""]
    assert bert.encode_batch(texts, add_special=True, max_length=4, pad=True) == [
        [101, 2028, 2048, 102],
        [101, 2028, 102, 0],
        [101, 102, 0, 0],
    ]
    assert bert.encode_batch(texts[1:], pad=True) == [[2028], [0]]
    with pytest.raises(TokcliError, match=r"max_length=1 is too short.* 2 tokens"):
        bert.encode_batch(texts, add_special=True, max_length=1)
    with pytest.raises(TokcliError, match="no PAD"):
        real.tokenizer("o200k_base").encode_batch(texts, pad=True)


def test_batches_and_files_equal_single_calls(gpt2, tmp_path):
    text = news("eng", "hin", "cmn", "rus", size=None)
    lines = text.splitlines()
    assert gpt2.encode_batch(lines, threads=2) == [gpt2.encode(line) for line in lines]
    (tmp_path / "news.txt").write_bytes(text.encode())
    assert gpt2.encode_file(tmp_path / "news.txt", threads=2).tolist() == gpt2.encode(text)


@pytest.mark.parametrize("threads", [1, 4])
def test_a_file_may_have_more_ids_than_its_size_suggests(gpt2, tmp_path, threads):
    text = " a".join(map(str, range(900_000)))
    (tmp_path / "numbers.gz").write_bytes(gzip.compress(text.encode(), 1))
    (tmp_path / "empty.txt").touch()
    ids = gpt2.encode_file(tmp_path / "numbers.gz", threads=threads)
    assert len(ids) > (tmp_path / "numbers.gz").stat().st_size
    assert ids.tolist() == gpt2.encode(text)
    assert gpt2.encode_file(tmp_path / "empty.txt", threads=threads).tolist() == []


def test_normalizers_cannot_blow_a_text_up(tmp_path):
    doubling = {"type": "Replace", "pattern": {"String": "a"}, "content": "aa"}
    model = {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"}
    normalizer = {"type": "Sequence", "normalizers": [doubling] * 40}
    (tmp_path / "t.json").write_text(json.dumps({"normalizer": normalizer, "model": model}))
    with pytest.raises(tokcli.TokcliError, match="over 256 times as long"):
        tokcli.load(tmp_path / "t.json").encode("a")


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize("language", ["eng", "jpn", "tha", "hin"])
def test_every_family_streams_in_every_script(name, language):
    tokenizer, data = real.tokenizer(name), news(language, size=8000).encode()
    ids, cuts = in_parts(tokenizer.engine, data, True, random.Random(1))
    assert ids == tokenizer.encode(data, allow_special=True)
    assert cuts > 5


def test_it_is_immutable_and_pickles(gpt2):
    with pytest.raises(AttributeError):
        gpt2.fingerprint = "other"
    gpt2.special_tokens.clear()
    assert gpt2.special_tokens == {"<|endoftext|>": 50256}
    copy = pickle.loads(pickle.dumps(gpt2))
    assert (copy.fingerprint, copy.encode("The quick brown fox")) == (gpt2.fingerprint, FOX)


def test_threads_share_one_cache_through_its_growth(gpt2):
    texts = [news(language) for language in real.ntrex()]
    fresh = Tokenizer.from_spec(gpt2.spec)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(fresh.encode, texts * 2)) == [gpt2.encode(text) for text in texts] * 2


def test_ids_stay_right_when_the_cache_fills_and_starts_again(gpt2):
    letters = np.random.default_rng(1).integers(97, 123, (5_000_000, 7), np.uint8)
    letters[:, 0] = 32
    fresh, text = Tokenizer.from_spec(gpt2.spec), news("eng", "hin")
    for part in np.array_split(letters, 20):
        ids = fresh.engine.encode_block(part.tobytes()).ids
        assert fresh.engine.gather(ids) == part.tobytes()
        assert fresh.encode(text) == gpt2.encode(text)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_it_works_after_a_fork_among_busy_threads(gpt2):
    text = news("eng", "rus")
    expected = gpt2.encode(text)
    with ThreadPoolExecutor(2) as pool:
        busy = pool.map(gpt2.count, [text] * 200)
        context = multiprocessing.get_context("fork")
        child = context.Process(target=lambda: exit(gpt2.encode(text) != expected))
        child.start()
        child.join(60)
        assert (child.exitcode, set(busy)) == (0, {len(expected)})


@pytest.mark.parametrize("unit", ["a", " ", "ab", "世", "\n", "=-"])
def test_long_runs_merge_as_short_ones_do(unit):
    text = unit * 3001 + "x"
    for name in ("o200k_base", "gpt2", "mistral-v1"):
        assert real.tokenizer(name).encode(text) == library(name).encode(text)


def test_special_text_gives_no_control_id():
    t5 = real.tokenizer("t5")
    assert 1 not in t5.encode("a</s>b ＜/s＞")
    assert t5.encode("a</s>b", allow_special=True).count(1) == 1


def test_sampling_varies_with_the_seed_and_keeps_the_text():
    for name, text in [("gpt2", "internationalization"), ("t5", "internationalization")]:
        tokenizer = real.tokenizer(name)
        draws = {
            tokenizer.engine.encode_block(text.encode(), sample=(0.3, seed)).ids
            for seed in range(200)
        }
        assert len(draws) > 1
        assert {tokenizer.decode(memoryview(ids).cast("I")) for ids in draws} == {text}


def test_unigram_samples_follow_the_probabilities():
    model = steps.Unigram(("a", "b", "ab"), tuple(np.log([0.5, 0.3, 0.2])))
    engine = Tokenizer.from_spec(steps.Spec(model=model)).engine
    whole = sum(
        len(engine.encode_block(b"ab", sample=(1.0, seed)).ids) == 4 for seed in range(5000)
    )
    assert whole / 5000 == pytest.approx(0.2 / (0.2 + 0.5 * 0.3), abs=0.02)


def test_a_missing_unknown_token_is_an_error():
    tokenizer = Tokenizer.from_spec(steps.Spec(model=steps.WordLevel(("a",), None)))
    with pytest.raises(TokcliError, match="no unknown token"):
        tokenizer.encode("b")
    assert tokenizer.encode("a") == [0]


class TestSpans:
    def test_parts_of_a_character_share_it_and_tile_its_bytes(self, gpt2):
        assert [span[1:] for span in gpt2.spans("a🦜")] == [
            ("a", 0, 1),
            (r"\xf0\x9f", 1, 2),
            (r"\xa6", 1, 2),
            (r"\x9c", 1, 2),
        ]
        assert [span[2:] for span in gpt2.spans("🦜", unit="bytes")] == [(0, 2), (2, 3), (3, 4)]

    def test_text_reads_as_text(self):
        assert [span.text for span in real.tokenizer("o200k_base").spans("да")] == ["да"]

    @pytest.mark.parametrize("name", ["gpt2", "o200k_base", "mistral-v1", "smollm2"])
    def test_bytes_tile(self, name):
        text = news("eng", "tam", "cmn", size=2000)
        spans = real.tokenizer(name).spans(text, unit="bytes")
        assert all(left.end == right.start for left, right in pairwise(spans))
        assert (spans[0].start, spans[-1].end) == (0, len(text.encode()))

    @pytest.mark.parametrize(
        ("name", "text", "sources"),
        [
            ("bert", "\0Héllo,  世 wor\u200bld", ["Héllo", ",", "世", "wor\u200bld"]),
            ("t5", "the  ﬁrst ½", ["the", "ﬁrst", "½", "½", "½"]),
            ("t5-spiece", "  the  ﬁrst", ["the", " " + " ﬁrst"]),
        ],
    )
    def test_they_refer_to_the_text_before_normalizing(self, name, text, sources):
        spans = real.tokenizer(name).spans(text)
        assert [text[span.start : span.end] for span in spans] == sources

    def test_added_ids_are_empty(self):
        spans = real.tokenizer("bert").spans("hi", add_special=True)
        assert spans == [(101, "[CLS]", 0, 0), (7632, "hi", 0, 2), (102, "[SEP]", 0, 0)]


class TestDecoding:
    def test_spaces_survive_the_ends_of_buffers(self):
        stream = real.tokenizer("t5").stream_decoder()
        parts = [stream.feed(np.array([id], np.uint32)) for id in (80, 192, 386)]
        assert b"".join(parts) + stream.finish() == b"one two three"

    def test_an_added_token_is_text_and_not_a_spelling(self, gpt2):
        added = (*gpt2.spec.added, steps.AddedToken(50257, "počet", special=False))
        extended = Tokenizer.from_spec(replace(gpt2.spec, added=added))
        assert extended.encode("a počet") == [64, 220, 50257]
        assert extended.decode([64, 220, 50257]) == "a počet"

    def test_skip_special(self, gpt2):
        assert gpt2.decode([64, 50256, 65]) == "a<|endoftext|>b"
        assert gpt2.decode([64, 50256, 65], skip_special=True) == "ab"
        assert real.tokenizer("bert").decode([101, 7632, 102], skip_special=True) == "hi"

    def test_half_a_character_is_kept_in_bytes_and_marked_in_text(self, gpt2):
        half = gpt2.encode("🦜")[:1]
        assert (gpt2.decode_bytes(half), gpt2.decode(half)) == (b"\xf0\x9f", "\ufffd")


def test_expect(gpt2):
    path = real.tokenizer_file("gpt2")
    assert tokcli.load(path, expect=gpt2.fingerprint).vocab_size == 50257
    with pytest.raises(TokcliError, match="tk1:0 was expected"):
        tokcli.load(path, expect="tk1:0")


def test_a_control_token_of_one_character_is_unknown_in_plain_text():
    model = steps.MergeBpe(("<unk>", "a", "§"), (), unk=0)
    tokenizer = Tokenizer.from_spec(steps.Spec(added=(steps.AddedToken(2, "§"),), model=model))
    assert (tokenizer.encode("a§"), tokenizer.encode("a§", allow_special=True)) == ([1, 0], [1, 2])


def test_a_decoder_reads_its_pattern_as_the_stock_library_does():
    decoder = steps.Replace(steps.Pattern(r"\h\x{2581}?", "tokenizers"), "x")
    spec = steps.Spec(model=steps.WordLevel(("a▁z",), 0), decoders=(decoder,))
    assert Tokenizer.from_spec(spec).decode([0]) == "xz"
