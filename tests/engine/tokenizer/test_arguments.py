"""The forms that a tokenizer's arguments may take: IDs, texts and sets of special tokens."""

import array
import ctypes
import gc
import inspect
import json
import pickle
import pydoc
import random
import sys
from collections import deque

import numpy as np
import pytest

import tokcli
from tests import real
from tokcli import TokcliError, Tokenizer, _native
from tokcli.engine import spec as steps

ABC = [64, 65, 66]  # in GPT-2
MASKED = (
    "a [MASK] b [SEP] c"  # 7 tokens in BERT with only the mask allowed, 5 with both, 9 with none
)


@pytest.fixture(scope="module")
def gpt2():
    return real.tokenizer("gpt2")


@pytest.fixture(scope="module")
def bert():
    return real.tokenizer("bert")


def decoders(tokenizer):
    return [
        tokenizer.decode,
        lambda ids: tokenizer.decode_bytes(ids).decode(),
        tokenizer.decode_stream().step,
        lambda ids: tokenizer.stream_decoder().feed(ids).decode(),
    ]


class TestIds:
    @pytest.mark.parametrize("order", "<>")
    @pytest.mark.parametrize("kind", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
    def test_arrays_of_every_type_and_stride(self, gpt2, kind, order):
        dtype = np.dtype(order + kind)
        unaligned = np.frombuffer(b"." + np.array(ABC, dtype).tobytes(), dtype, offset=1)
        column = np.array([[id, 0] for id in ABC], dtype)[:, 0]
        for ids in np.array(ABC, dtype), np.array(ABC[::-1], dtype)[::-1], column, unaligned:
            assert [decode(ids) for decode in decoders(gpt2)] == ["abc"] * 4
        assert gpt2.decode(np.broadcast_to(np.array(64, dtype), 5000)) == "a" * 5000
        assert gpt2.decode(np.array([], dtype)) == ""

    @pytest.mark.parametrize(
        "ids",
        [
            range(64, 67),
            deque(ABC),
            array.array("q", ABC),
            memoryview(array.array("H", ABC)),
            (ctypes.c_int64 * 3)(*ABC),
            np.array(ABC, object),
            list(np.array(ABC)),
        ],
    )
    def test_other_sequences(self, gpt2, ids):
        assert [decode(ids) for decode in decoders(gpt2)] == ["abc"] * 4

    @pytest.mark.parametrize("id", [-1, 50257, (1 << 32) + 64, -(1 << 63)])
    def test_an_id_out_of_range_is_never_wrapped(self, gpt2, id):
        for decode in decoders(gpt2):
            for ids in [64, id], (64, id), np.array([64, id], ">i8"):
                with pytest.raises(TokcliError, match=f"ID {id} at position 2 "):
                    decode(ids)

    def test_what_is_no_flat_sequence_of_integers(self, gpt2):
        for decode in decoders(gpt2):
            for ids in [ABC], np.array([ABC]):
                with pytest.raises(TokcliError, match="one flat sequence"):
                    decode(ids)
            for ids in [64.0], np.array([64.0]), "64", None, ["a"]:
                with pytest.raises(TypeError):
                    decode(ids)

    def test_a_step_takes_a_scalar_and_survives_an_error(self, gpt2):
        stream = gpt2.decode_stream()
        assert stream.step(np.int64(8582)) + stream.step(np.array(99)) == ""
        with pytest.raises(TokcliError, match="ID 99999 at position 4 "):
            stream.step([64, 99_999])
        assert stream.step(250) == "🦜"

    def test_look_ups_of_what_is_missing(self, gpt2):
        assert [gpt2.id_to_token(id) for id in (-1, 50257, 1 << 70)] == [None] * 3
        assert [gpt2.token_to_id(piece) for piece in ("", " fox", "\ud800")] == [None] * 3
        assert gpt2.id_to_token(np.int16(64)) == "a"
        with pytest.raises(TokcliError, match="ID -1 "):
            gpt2.token_bytes(-1)
        with pytest.raises(TypeError):
            gpt2.id_to_token(64.0)


@pytest.mark.parametrize("name", ["bert", "t5", "mistral-v1", "smollm2"])
def test_the_bytes_of_tokens_join_to_the_text(name):
    tokenizer = real.tokenizer(name)
    ids = tokenizer.encode("the unaffable fox")
    assert b"".join(map(tokenizer.token_bytes, ids)).lstrip() == b"the unaffable fox"


class TestSetsOfSpecialTokens:
    def counts(self, bert, path, allow_special):
        path.write_text(MASKED)
        given = {"allow_special": allow_special}
        packed = tokcli.pack(path, bert, output=path.with_name("out") / "a", eos=False, **given)
        return {
            len(bert.encode(MASKED, **given)),
            bert.count(MASKED, **given),
            len(bert.spans(MASKED, **given)),
            len(bert.spans(MASKED, unit="bytes", **given)),
            len(bert.encoding(MASKED, **given)),
            len(bert.encode_batch([MASKED], **given)[0]),
            len(bert.encode_flat([MASKED], **given)[0]),
            len(bert.encode_file(path, **given)),
            tokcli.count(MASKED, bert, **given).total,
            next(tokcli.chunk(MASKED, bert, max=20, **given)).tokens,
            tokcli.inspect(MASKED, bert, explain=True, **given).stats.tokens,
            packed.tokens,
        }

    @pytest.mark.parametrize(
        ("allowed", "count"), [({"[MASK]"}, 7), (["[MASK]", "[SEP]"], 5), (frozenset(), 9)]
    )
    def test_every_call_takes_one(self, bert, tmp_path, allowed, count):
        assert self.counts(bert, tmp_path / "a.txt", allowed) == {count}
        compared = tokcli.compare(MASKED, [bert, "bert-cased"], allow_special=allowed)
        assert f'"tokens": {count}' in json.dumps(compared.to_dict())

    def test_a_text_that_is_no_special_token_is_refused(self, bert):
        for call in bert.encode, bert.encoding, bert.encode_batch, bert.encode_flat:
            with pytest.raises(TokcliError, match=r"allow_special has 'fox'"):
                call("" if call in (bert.encode, bert.encoding) else [], allow_special={"fox"})
        with pytest.raises(TokcliError, match=r"allow_special has 'fox'"):
            tokcli.count([], bert, allow_special={"fox"})
        for wrong in "all", "[MASK]", {103}, None:
            with pytest.raises(TypeError, match="a set of texts"):
                bert.encode("a", allow_special=wrong)

    def test_stored_results_remember_the_set(self, bert, tmp_path):
        path, baseline, output = tmp_path / "a.txt", tmp_path / "b.json", tmp_path / "out" / "a"
        path.write_text(MASKED)
        tokcli.count(path, bert, allow_special={"[MASK]"}, save_baseline=baseline)
        assert tokcli.count(path, bert, allow_special=["[MASK]"], baseline=baseline).passed
        with pytest.raises(TokcliError, match="was counted with allow_special"):
            tokcli.count(path, bert, allow_special={"[SEP]"}, baseline=baseline)
        for _ in range(2):
            tokcli.pack(path, bert, output=output, eos=False, allow_special={"[MASK]"})
        with pytest.raises(TokcliError, match="allow_special"):
            tokcli.pack(path, bert, output=output, eos=False, allow_special={"[SEP]"})

    def test_one_that_is_not_allowed_hides_none_that_is(self):
        added = [steps.AddedToken(id, text) for id, text in enumerate(["<a>", "<a>b", "x<a"], 1)]
        model = steps.WordLevel(("?",), 0)
        tokenizer = Tokenizer.from_spec(steps.Spec(added=tuple(added), model=model))
        assert tokenizer.encode("<a>b", allow_special={"<a>"}) == [1, 0]
        assert tokenizer.encode("x<a>b", allow_special={"<a>", "<a>b"}) == [0, 2]


def test_a_lone_surrogate_is_a_replacement_character_in_functions_too(gpt2):
    assert tokcli.count(["a\ud800"], gpt2).total == gpt2.count("a\ufffd")
    assert [chunk.text for chunk in tokcli.chunk("a\udc80b", gpt2, max=9)] == ["a\ufffdb"]
    messages = [{"role": "user", "content": "\ud83d"}]
    assert tokcli.chat(messages, gpt2, template="llama2").text == "<s>[INST] \ufffd [/INST]"


def test_which_string_offsets_index_after_a_pair_of_surrogates(gpt2):
    text = "a\ud83d\ude00b c. Two \ud83d three. Four five six."
    repaired = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    chunks = list(tokcli.chunk(text, gpt2, max=6))
    assert len(chunks) > 1
    assert [repaired[one.start : one.end] for one in chunks] == [one.text for one in chunks]
    assert gpt2.encoding(text).offsets[-1][1] == gpt2.spans(text)[-1].end == len(text)


@pytest.mark.parametrize("name", ["gpt2", "o200k_base", "bert", "t5", "mistral-v3", "unigram-ja"])
@pytest.mark.parametrize("side", ["left", "right"])
def test_a_truncated_text_is_a_slice_that_fits(name, side):
    tokenizer, draw = real.tokenizer(name), random.Random(name)
    parts = [*" \n.🦜世é", "  ", "the", "unaffable", "e\u0301", "ﬁ", "\ud83e\udd9c", "1234"]
    kept = 0
    for _ in range(300):
        text, length = "".join(draw.choices(parts, k=25)), draw.randint(2, 20)
        add_special = draw.random() < 0.5
        part = tokenizer.truncate(text, length, side, add_special=add_special)
        count = tokenizer.count(part, add_special=add_special)
        assert count <= length
        assert text.endswith(part) if side == "left" else text.startswith(part)
        assert part.count("\ud83e") == part.count("\udd9c")
        if tokenizer.count(text, add_special=add_special) <= length:
            assert part == text
        kept += count / length
    assert kept > 300 * 0.6


def test_truncating_keeps_an_accent_with_its_letter_and_no_loose_space(bert):
    assert bert.truncate("Cafe\u0301  au lait", 1) == "Cafe\u0301"
    assert bert.truncate("one  two", 1, side="left") == "two"
    assert bert.truncate("one", 0) == ""


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("kind", [list, iter, np.array])
def test_flat_batches_equal_single_calls(bert, threads, kind):
    texts = ["", *real.ntrex()["rus"].read_text().splitlines(), ""] * 2
    ids, ends = bert.encode_flat(kind(texts), add_special=True, threads=threads)
    assert (ids.dtype, ends.dtype, ids.flags.writeable) == (np.uint32, np.int64, True)
    rows = [row.tolist() for row in np.split(ids, ends[:-1])]
    assert rows == [bert.encode(text, add_special=True) for text in texts]


def test_batches_that_are_empty_or_wrong(gpt2):
    assert [array.tolist() for array in gpt2.encode_flat([])] == [[], []]
    assert gpt2.encode_batch([], pad=True, pad_id=0) == []
    for wrong in "text", ["a", None], [np.array([1])]:
        with pytest.raises(TypeError):
            gpt2.encode_flat(wrong)
    for keyword in "pad_side", "truncate_side":
        for call, text in (gpt2.encode_batch, ["a"]), (gpt2.encoding, "a"):
            with pytest.raises(TokcliError, match=f"{keyword} is one of left, right"):
                call(text, **{keyword: "top"})


def test_a_batch_leaves_the_collector_as_it_was(gpt2):
    gpt2.encode_batch(["a"])
    assert gc.isenabled()
    gc.disable()
    try:
        gpt2.encode_batch(["a"])
        assert not gc.isenabled()
    finally:
        gc.enable()


@pytest.mark.parametrize("count", [1, 31, 33, 59, 60, 61, 767, 768, 4095, 4096])
@pytest.mark.parametrize("unit", [[64], [10097], [50256], [8582, 99, 250], [8582, 64]])
def test_decoding_is_the_same_at_every_length(gpt2, unit, count):
    """Token 10097 has 64 bytes, 50256 is special, and 8582 starts a character."""
    ids = (unit * count)[:count]
    expected = b"".join(map(gpt2.token_bytes, ids))
    stream = gpt2.decode_stream()
    assert gpt2.decode_bytes(ids) == expected
    assert gpt2.decode(ids) == expected.decode(errors="replace")
    assert stream.step(ids) + stream.finish() == expected.decode(errors="replace")
    with pytest.raises(TokcliError, match=f"ID 50257 at position {count + 1} "):
        gpt2.decode([*ids, 50257])


def test_lists_share_their_ints_and_give_them_back():
    ids = array.array("I", [70_000, 70_000 + 2**18, 2**18 - 1, 2**32 - 1] * 50)
    ends = array.array("I", [3, 3, 200])
    shared = _native.split_ids([(ids, ends)])[0][0]
    references = sys.getrefcount(shared)
    rows = _native.split_ids([(ids, ends)])
    assert rows == [ids[:3].tolist(), [], ids[3:].tolist()]
    assert sys.getrefcount(shared) == references + 50
    del rows
    assert sys.getrefcount(shared) == references


def test_arrays_of_an_encoding_equal_its_lists(bert):
    for encoding in bert.encoding(""), bert.encoding("a fox", "ran", max_length=9, pad=True):
        assert encoding.ids_array.tolist() == encoding.ids
        assert list(map(tuple, encoding.offsets_array.tolist())) == encoding.offsets


def test_native_methods_have_signatures(gpt2):
    assert (
        str(inspect.signature(gpt2.encode)) == "(text, *, add_special=False, allow_special=False)"
    )
    assert gpt2.decode(ids=gpt2.encode(text="a"), skip_special=1) == "a"


def test_native_methods_have_help_and_pickle(gpt2):
    assert "Count the IDs" in pydoc.render_doc(tokcli.Tokenizer)
    assert pickle.loads(pickle.dumps(gpt2.encode))("The") == [464]


def test_a_subclass_may_have_its_own_arguments(gpt2):
    class Shouting(tokcli.Tokenizer):
        def __init__(self, inner):
            super().__init__(inner.name, inner.engine, lambda: inner.spec)

        def encode(self, text):
            return super().encode(text.upper())

    class Double(tokcli.Tokenizer):
        def __init__(self):
            pass

    assert Shouting(inner=gpt2).encode("fox") == gpt2.encode("FOX")
    with pytest.raises(AttributeError, match="__init__ was not called"):
        Double().encode("a")
