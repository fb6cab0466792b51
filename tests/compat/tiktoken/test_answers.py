"""Every method gives the answer of stock tiktoken, or raises an error of the same type."""

import copy
import functools
import inspect
import pickle
import random

import numpy as np
import pytest
import tiktoken as stock
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.oracles import pipelines, texts
from tokcli.compat import tiktoken as ours

NAMES = ["r50k_base", "p50k_base", "p50k_edit", "cl100k_base", "o200k_base", "o200k_harmony"]
SPECIAL = ["<|endoftext|>", "<|fim_prefix|>", "<|endofprompt|>", "<|call|>", "<s>", "[MASK]"]
PARTS = [*pipelines.PARTS, *SPECIAL, "<|", "|>", "\x1c", "\x85", "\ud83d", "\udc4d"]

few = settings(max_examples=300 if texts.FULL else 40, deadline=None, database=None)
some_text = st.lists(st.sampled_from(PARTS) | st.text(max_size=4), max_size=10).map("".join)
some_special = st.just("all") | st.sets(st.sampled_from([*SPECIAL, "the"]), max_size=3)
options = st.fixed_dictionaries(
    {}, optional={"allowed_special": some_special, "disallowed_special": some_special}
)


def outcome(method, *arguments, **keywords):
    try:
        result = method(*arguments, **keywords)
    except Exception as error:
        return type(error)
    except BaseException as error:
        assert type(error).__name__ == "PanicException"
        return ValueError
    if isinstance(result, np.ndarray):
        return result.tolist(), result.dtype, result.flags.writeable
    if method.__name__ == "encode_with_unstable":  # tiktoken lists a set
        return result[0], sorted(result[1])
    return result


def agree(pair, method, *arguments, **keywords):
    mine, theirs = (outcome(getattr(one, method), *arguments, **keywords) for one in pair)
    assert mine == theirs, (method, arguments, keywords)
    return mine


def named(name):
    return ours.get_encoding(name), stock.get_encoding(name)


def custom(pattern, ranks, special):
    arguments = {"pat_str": pattern, "mergeable_ranks": ranks, "special_tokens": special}
    return ours.Encoding("custom", **arguments), stock.Encoding("custom", **arguments)


def random_ranks(draw, singles=range(256)):
    """Ranks in no order that training would give, with gaps, and tokens that no merge reaches."""
    words = [pipelines.text(draw, 3).encode() or b"a" for _ in range(150)]
    tokens = {bytes([byte]) for byte in singles}
    for word in draw.choices(words, k=500):
        start = draw.randrange(len(word))
        tokens.add(word[start : start + draw.randint(2, 5)])
    return dict(zip(sorted(tokens), draw.sample(range(1500), len(tokens)), strict=True))


@functools.cache
def encodings(name):
    if name in NAMES:
        return named(name)
    ranks = random_ranks(random.Random(0))
    special = {"<s>": 1500, "[MASK]": 4_000_000_000, "<|call|>": ranks[b"a"]}
    return custom(r"\p{L}+|\s+|[^\s\p{L}\d]{1,2}+", ranks, special)


each_kind = pytest.mark.parametrize("name", ["p50k_edit", "cl100k_base", "o200k_harmony", "custom"])


@each_kind
@few
@given(some_text, options)
def test_encoding(name, text, options):
    pair = encodings(name)
    agree(pair, "encode", text, **options)
    agree(pair, "encode_to_numpy", text, **options)
    agree(pair, "encode_batch", [text, text[::2]], **options)
    agree(pair, "encode_ordinary_batch", [text, text[::2]])
    for method in ("encode_ordinary", "encode_single_token", "_encode_only_native_bpe"):
        agree(pair, method, text)
    agree(pair, "_encode_single_piece", text or "a")


@pytest.mark.parametrize("name", ["p50k_edit", "cl100k_base", "custom"])
@few
@given(some_text, options)
def test_encode_with_unstable(name, text, options):
    # After a space, half of a real vocabulary could follow, which takes a while to list.
    is_slow = name != "custom" and text.endswith(" ") and not texts.FULL
    agree(encodings(name), "encode_with_unstable", text + "\n" if is_slow else text, **options)


@pytest.mark.parametrize("text", ["a\n \n ", "hello fanta", "a\n\n", "b \u3000", "c!\x1c", "🦜"])
def test_unstable_whitespace(text):
    _, completions = agree(named("r50k_base"), "encode_with_unstable", text)
    assert completions


@each_kind
@few
@given(some_text, st.binary(max_size=8), st.integers(1, 300))
def test_bytes(name, text, noise, cut):
    data = text.encode(errors="surrogatepass")
    for one in (data[:cut], data + noise, (data + noise) * 20):
        agree(encodings(name), "_encode_bytes", one)
    agree(encodings(name), "encode_single_token", data[:2] + noise[:1])


@each_kind
@few
@given(some_text, st.data())
def test_decoding(name, text, data):
    pair = encodings(name)
    highest = pair[1].max_token_value
    stray = st.integers(0, 1600) | st.integers(highest - 1200, highest + 2)
    ids = pair[1].encode(text, allowed_special="all")
    for tokens in (ids, ids[1:], ids + data.draw(st.lists(stray, max_size=3))):
        for method in ("decode", "decode_bytes", "decode_tokens_bytes", "decode_with_offsets"):
            agree(pair, method, tokens)
        agree(pair, "decode", np.array(tokens, np.int64), "strict")
        agree(pair, "decode_batch", [tokens, tuple(ids)], errors="ignore")
        agree(pair, "decode_bytes_batch", [tokens, []])
        for id in tokens[-3:]:
            agree(pair, "decode_single_token_bytes", id)
            agree(pair, "is_special_token", id)


@pytest.mark.parametrize("name", NAMES)
def test_attributes(name):
    mine, theirs = named(name)
    assert set(dir(theirs)) <= set(dir(mine))
    for attribute in {*vars(theirs), "n_vocab", "eot_token", "special_tokens_set"} - {"_core_bpe"}:
        assert getattr(mine, attribute) == getattr(theirs, attribute), attribute
    assert list(mine._mergeable_ranks) == list(theirs._mergeable_ranks)
    assert repr(mine) == repr(theirs)
    agree((mine, theirs), "token_byte_values")
    agree((mine, theirs), "decode_tokens_bytes", list(theirs._special_tokens.values()))


def test_signatures():
    def parameters(function):
        found = inspect.signature(function).parameters.values()
        return [(one.name, one.kind, one.default) for one in found]

    pairs = [(ours.Encoding, stock.Encoding), (ours, stock)]
    pairs += [(getattr(ours, name), getattr(stock, name)) for name in ("load", "model", "registry")]
    for mine, theirs in pairs:
        for name, function in inspect.getmembers(theirs, inspect.isfunction):
            if name[0] != "_" or mine is ours.Encoding:
                assert parameters(getattr(mine, name)) == parameters(function), name


@pytest.mark.parametrize(
    ("method", "arguments", "keywords"),
    [
        *[
            (method, [text], {})
            for method in ("encode", "encode_ordinary", "encode_to_numpy", "encode_single_token")
            for text in (None, 5, ["a"], b"a")
        ],
        ("encode", ["a"], {"allowed_special": ["<|endoftext|>"]}),
        ("encode", ["a"], {"allowed_special": (), "disallowed_special": ()}),
        ("encode", ["a"], {"allowed_special": None}),
        ("encode", ["<|endoftext|>"], {"disallowed_special": None}),
        ("encode", ["a"], {"disallowed_special": "abc"}),
        ("encode", ["<|endoftext|>"], {"allowed_special": frozenset({"<|endoftext|>"})}),
        ("encode_batch", ["ab"], {}),
        ("encode_batch", [[None]], {}),
        ("encode_batch", [["a"]], {"num_threads": 0}),
        ("encode_ordinary_batch", [["ab " * 30_000, "c " * 40_000] * 4], {"num_threads": 2}),
        ("encode_ordinary_batch", [["ab " * 90_000] * 3], {"num_threads": 2.0}),
        ("encode_ordinary_batch", [[b"a"]], {}),
        ("decode_batch", [[[1]]], {"num_threads": 0}),
        *[
            (method, [tokens], {})
            for method in ("decode", "decode_tokens_bytes")
            for tokens in ("ab", b"abcd", None, 5, [1.0], [-1], [2**32], [True], {1}, {1: 2}, [[1]])
        ],
        *[("decode", [np.array(ids)], {}) for ids in ([1.0], [-1], [[1, 2]], [2**40], 3)],
        ("decode", [range(3)], {}),
        ("decode", [[100256]], {}),
        ("decode_single_token_bytes", [np.int16(5)], {}),
        ("is_special_token", [np.int64(5)], {}),
        ("_encode_bytes", ["a"], {}),
    ],
)
def test_unusual_arguments(method, arguments, keywords):
    agree(named("cl100k_base"), method, *arguments, **keywords)


KIMI_LIKE = r"[\p{Han}]+|[\p{L}\p{M}&&[^\p{Han}]]+(?i:'s|'t)?|\p{N}{1,3}|\s+(?!\S)|\s+"
PATTERNS = [
    *pipelines.REGEXES,
    KIMI_LIKE,
    r"\w+|\W",
    r"(?s).",
    r"(?m)^.+$",
    r"(\w)\1*|\b\s",
    "(",
    "",
]


@pytest.mark.parametrize("pattern", PATTERNS)
def test_any_pattern_with_any_ranks(pattern):
    draw = random.Random(pattern)
    ranks = random_ranks(draw, draw.choice([range(256), range(256), range(0xF0)]))
    if pattern == "(":
        arguments = {"pat_str": pattern, "mergeable_ranks": ranks, "special_tokens": {}}
        assert agree((ours, stock), "Encoding", "bad", **arguments) is ValueError
        return
    pair = custom(pattern, ranks, {"<s>": 2000, "</s>": 2001})
    for text in (pipelines.text(draw) for _ in range(40)):
        if pattern in ("b*", "") and outcome(pair[1].encode_ordinary, text) is ValueError:
            continue  # tiktoken panics on an empty match
        agree(pair, "encode_ordinary", text)
        agree(pair, "encode", text, allowed_special="all")
        agree(pair, "encode_with_unstable", text, allowed_special="all")


@pytest.mark.parametrize(
    "changed",
    [
        {"explicit_n_vocab": 4},
        {"explicit_n_vocab": 3, "special_tokens": {"<s>": 5}},
        {"mergeable_ranks": {}},
        {"mergeable_ranks": {"a": 0}},
        {"mergeable_ranks": {b"a": -1}},
        {"mergeable_ranks": {b"a": 0, b"b": 0}},
        {"special_tokens": {b"<s>": 2}},
        {"pat_str": None},
    ],
)
def test_bad_definitions(changed):
    usual = {"pat_str": ".", "mergeable_ranks": {b"a": 0, b"b": 1}, "special_tokens": {"<s>": 2}}
    assert issubclass(agree((ours, stock), "Encoding", "bad", **usual | changed), Exception)


@pytest.mark.parametrize(
    ("pattern", "ranks", "reason"),
    [
        (r"a\Kb", {b"b": 0}, "does not run"),
        ("a", {b"a": 2_000_000}, "a rank must be"),
        ("a*", {b"a": 0, b"": 1}, "empty token"),
    ],
)
def test_what_cannot_run_exactly_is_refused(pattern, ranks, reason):
    with pytest.raises(ValueError, match=reason):
        ours.Encoding("odd", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})


def test_special_tokens_that_overlap():
    pair = custom(".", {b"a": 0, b"b": 1, b"c": 2}, {"ab": 3, "bc": 4, "abb": 5})
    for allowed in ("all", {"bc"}):
        agree(pair, "encode", "abcab", allowed_special=allowed, disallowed_special=())
    with pytest.raises(ValueError, match="arbitrary"):
        pair[0].encode("abb", allowed_special="all")


def test_an_empty_token_as_whisper_has():
    base = stock.get_encoding("r50k_base")
    pair = custom(base._pat_str, base._mergeable_ranks | {b"": 50256}, {"<|en|>": 50257})
    assert agree(pair, "decode", [50257, 50256, 464]) == "<|en|>The"
    assert agree(pair, "encode", "<|en|>The", allowed_special="all") == [50257, 464]


def test_models():
    assert ours.model.MODEL_TO_ENCODING == stock.model.MODEL_TO_ENCODING
    assert ours.model.MODEL_PREFIX_TO_ENCODING == stock.model.MODEL_PREFIX_TO_ENCODING
    for name in [*stock.model.MODEL_PREFIX_TO_ENCODING, *stock.model.MODEL_TO_ENCODING, "", "O1"]:
        for ending in ("", "o", "-mini", ":x"):
            agree((ours, stock), "encoding_name_for_model", name + ending)
    agree((ours, stock), "list_encoding_names")
    for name in ("gpt-4o", None, ["gpt2"]):
        assert agree((ours, stock), "get_encoding", name) is ValueError


class Shouting(ours.Encoding):
    def encode(self, text, **options):
        return super().encode(text.upper(), **options)


def test_a_subclass_is_obeyed_and_pickles():
    made = Shouting("x", pat_str=".", mergeable_ranks={b"a": 0, b"A": 1}, special_tokens={})
    for one in (made, pickle.loads(pickle.dumps(made)), copy.deepcopy(made)):
        assert one.encode_batch(["a"]) == [[1]]


def test_a_named_encoding_pickles_as_its_name():
    pickled = pickle.dumps(ours.get_encoding("o200k_base"))
    assert len(pickled) < 200
    assert pickle.loads(pickled).encode("The") == [976]


def test_later_changes_to_the_arguments_have_no_effect():
    ranks, special = {b"a": 0, b"b": 1}, {"<s>": 2}
    pair = custom(".+", ranks, special)
    ranks[b"ab"] = special["<t>"] = 3
    assert agree(pair, "encode_single_token", "ab") is KeyError
    assert agree(pair, "decode", [3]) is KeyError
