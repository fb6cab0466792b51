"""Past a limit, the refusal is quick and names it."""

import struct

import pytest

from tests.caps import capped
from tests.engine.formats import samples
from tests.engine.formats.samples import added, folder, split, tokenizer_json
from tokcli.engine.util.filenames import MAX_TOKENIZER_BYTES


def chain(stage, key, step, count):
    return tokenizer_json(**{stage: {"type": "Sequence", key: [step] * count}})


def splitting(pattern):
    return tokenizer_json(pre_tokenizer=split(pattern))


def gguf_array(kind, count, items=b""):
    header = b"GGUF" + struct.pack("<IQQQ", 3, 0, 1, 1) + b"k"
    return header + struct.pack("<IIQ", 9, kind, count) + items


def long_template():
    return tokenizer_json(
        post_processor={
            "type": "TemplateProcessing",
            "single": [{"SpecialToken": {"id": "<s>", "type_id": 0}}] * 30_000,
            "special_tokens": {"<s>": {"ids": [3] * 30_000}},
        }
    )


def reserving(count):
    file = samples.tekken()
    file["config"] |= {"default_num_special_tokens": count, "default_vocab_size": count + 9}
    return file


DOUBLING = "(?<g0>a)" + "".join(rf"(?<g{n + 1}>\g<g{n}>\g<g{n}>)" for n in range(40))
FILES = {
    "levels deep": lambda: b'{"a":' * 1_000_000,
    "9,000,001 lines": lambda: b"YQ== 0" + b"\n" * 9_000_001,
    "9,000,002 lines": lambda: b"[UNK]" + b"\n" * 9_000_002,
    "over 1,000 steps": lambda: chain("normalizer", "normalizers", {"type": "NFC"}, 100_000),
    "65 pre-tokenizers": lambda: chain("pre_tokenizer", "pretokenizers", split("a"), 65),
    "40 ByteLevel": lambda: chain("normalizer", "normalizers", {"type": "ByteLevel"}, 40),
    "in one replacement": lambda: tokenizer_json(
        normalizer={"type": "Prepend", "prepend": "a" * 257}
    ),
    "in one token": lambda: tokenizer_json(added_tokens=[added(3, "a" * 4097)]),
    "IDs in post_processor.single": long_template,
    "1,900,000 special tokens": lambda: reserving(1_900_000),
    "100,001 characters": lambda: splitting("a" * 100_001),
    "2,000 classes": lambda: splitting(r"(?=\p{L}{99})a" * 5000),
    r"or \g, which": lambda: splitting(DOUBLING),
    "((((": lambda: splitting("(" * 20_000 + ")" * 20_000),
    "14,000,000 items": lambda: gguf_array(8, 2**60),
    "100,000 entries": lambda: gguf_array(9, 200_000, struct.pack("<IQ", 0, 0) * 200_000),
}


@pytest.mark.parametrize("reason", FILES)
def test_a_file_past_a_limit(cli, tmp_path, reason):
    folder(tmp_path, {"big": FILES[reason]()})
    message = cli("encode", "-t", "big", input="a", **capped(megabytes=400, seconds=4)).error()
    assert message.startswith("big: ") and reason in message and len(message) < 300


def test_a_file_past_the_size_limit(cli, tmp_path):
    with (tmp_path / "weights").open("wb") as file:
        file.truncate(MAX_TOKENIZER_BYTES + 1)
    assert "over 256 MiB" in cli("encode", "-t", "weights", **capped(megabytes=200)).error()


def test_the_longest_chain_of_splits_runs(cli, tmp_path):
    folder(tmp_path, {"deep": chain("pre_tokenizer", "pretokenizers", split("b"), 64)})
    assert cli("encode", "-t", "deep", input="ab", **capped()).out == "0 1\n"


slow_to_search = pytest.mark.parametrize(
    ("pattern", "text"),
    [
        (r"(?:a+(?=a)|a)*b(?=c)", "a" * 60 + "b"),
        (r"a+b|a|\s+(?!\S)|\s+", "a" * 200_000),
        (r"(?=.*\d)\S|b", "a" * 200_000),
    ],
    ids=["exponential", "quadratic over all matches", "quadratic in one search"],
)


@slow_to_search
def test_an_automaton_takes_linear_time(cli, tmp_path, pattern, text):
    folder(tmp_path, {"linear": splitting(pattern)})
    result = cli("count", "-t", "linear", input=text, **capped(seconds=6))
    assert int(result.out) == len(text) - text.count("ab")  # its one merge


@slow_to_search
def test_a_pattern_that_works_without_end_is_stopped(cli, tmp_path, pattern, text):
    pattern += "|(?<=c)c"  # A pattern that looks behind gets no automaton.
    folder(tmp_path, {"slow": splitting(pattern)})
    message = cli("encode", "-t", "slow", input=text, **capped(seconds=6)).error()
    assert f"{pattern} works past its limit" in message
