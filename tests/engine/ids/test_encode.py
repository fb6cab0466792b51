"""Streamed equals whole, for any block size and thread count."""

import io
import json
import random
from pathlib import Path

import numpy as np
import pytest

from tests import real
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.reader import Documents
from tokcli.engine.documents.sources import Source, text_source
from tokcli.engine.ids.decode import decode_source
from tokcli.engine.ids.encode import encode_blocks
from tokcli.engine.ids.padding import PadTruncate
from tokcli.engine.ids.to_numpy import encode_to_array
from tokcli.engine.ids.writers import choose_writer

SAMPLES = sorted((Path(__file__).parents[3] / "sample_corpora").rglob("*.txt"))
AWKWARD = [
    "\n\n",
    "  ",
    "\r\n",
    "<|endoftext|>",
    "</s>",
    "[SEP]",
    "'s",
    "2000",
    "🦜",
    " " * 90,
    "\x04",
]
NAMES = ["gpt2", "o200k_base", "bert", "t5", "mistral-v1"]


def mixed_text(seed):
    draw, parts = random.Random(seed), []
    for path in SAMPLES:
        text = path.read_text()
        start = draw.randrange(max(len(text) - 150, 1))
        parts += text[start : start + 150], *draw.sample(AWKWARD, 3)
    return "".join(parts)


TEXTS = [mixed_text(0), "", " " * 200, mixed_text(1), "x"]


def written(tokenizer, format, size, threads, fitter=None, lines=False, **settings):
    sources = list(map(text_source, TEXTS))
    documents = Documents(
        InputOptions(lines=lines), sources=sources, block_size=size, threads=threads
    )
    writer, file = choose_writer(format, tokenizer), io.BytesIO()
    writer.start(file)
    for encoded in encode_blocks(
        tokenizer.engine, documents, lambda _, encoding: encoding, **settings
    ):
        encoded = fitter.fit(encoded) if fitter else encoded
        writer.write(encoded, writer.render(encoded))
    return file.getvalue()


def as_lines(documents):
    return "".join(" ".join(map(str, ids)) + "\n" for ids in documents).encode()


@pytest.mark.parametrize(("size", "threads"), [(1, 1), (37, 3), (1000, 2), (1 << 20, 2)])
@pytest.mark.parametrize("special", [False, True])
@pytest.mark.parametrize("name", NAMES)
def test_streamed_equals_whole(name, special, size, threads):
    tokenizer = real.tokenizer(name)
    around = {"prefix": tokenizer.prefix_ids, "suffix": tokenizer.suffix_ids} if special else {}

    def stream(format, **settings):
        return written(
            tokenizer, format, size, threads, allow_special=special, **around, **settings
        )

    def whole(texts):
        return [
            tokenizer.encode(text, add_special=special, allow_special=special) for text in texts
        ]

    expected = whole(TEXTS)
    assert stream("ids") == as_lines(expected)
    assert [json.loads(line)["ids"] for line in stream("json").splitlines()] == expected
    pieces = [list(map(tokenizer.vocabulary.piece, ids)) for ids in expected]
    assert list(map(json.loads, stream("pieces").splitlines())) == pieces
    lines = [
        line
        for text in TEXTS
        for line in text.replace("\r\n", "\n").removesuffix("\n").split("\n")
        if text
    ]
    assert stream("ids", lines=True) == as_lines(whole(lines))


@pytest.mark.parametrize("size", [9, 1 << 20])
def test_truncation_streams(size):
    bert = real.tokenizer("bert")
    expected = [([101, *bert.encode(text)[:98], 102] + [0] * 100)[:100] for text in TEXTS]
    fitter = PadTruncate(100, [101], [102], 0)
    assert written(bert, "ids", size, 2, fitter, prefix=[101]) == as_lines(expected)


@pytest.mark.parametrize("size", [9, 1 << 20])
@pytest.mark.parametrize("length", [100, 30_000])
@pytest.mark.parametrize("sides", [("left", "left"), ("left", "right"), ("right", "left")])
def test_the_left_side_streams_too(size, length, sides):
    bert, expected = real.tokenizer("bert"), []
    for text in TEXTS:
        ids = bert.encode(text)
        ids = [101, *(ids[2 - length :] if sides[0] == "left" else ids[: length - 2]), 102]
        padding = [0] * (length - len(ids))
        expected.append(padding + ids if sides[1] == "left" else ids + padding)
    fitter = PadTruncate(length, [101], [102], 0, *sides)
    assert written(bert, "ids", size, 2, fitter, prefix=[101]) == as_lines(expected)


@pytest.mark.parametrize("name", ["gpt2", "t5"])
def test_a_draw_depends_on_the_seed_alone(name):
    def drawn(size, threads, **settings):
        return written(real.tokenizer(name), "ids", size, threads, lines=True, **settings)

    first = drawn(1 << 20, 1, sampling=(0.1, 5))
    assert (
        first
        == drawn(50, 3, sampling=(0.1, 5))
        == drawn(200, 2, sampling=(0.1, 5), offsets="bytes")
    )
    assert first != drawn(1 << 20, 1)


@pytest.mark.parametrize("size", [1, 64, 1 << 20])
@pytest.mark.parametrize("name", NAMES)
def test_streamed_decoding_equals_whole(name, size):
    tokenizer = real.tokenizer(name)
    documents = [tokenizer.encode(text, allow_special=True) for text in TEXTS]
    source = Source("ids", data=as_lines(documents))
    streamed = b"".join(decode_source(tokenizer, source, ending=b"|", block_size=size))
    assert streamed == b"".join(tokenizer.decode_bytes(ids) + b"|" for ids in documents)


@pytest.mark.parametrize("copies", [0, 1, 600])
def test_a_file_as_one_array(tmp_path, copies):
    gpt2, text = real.tokenizer("gpt2"), TEXTS[0] * copies
    (tmp_path / "in").write_bytes(text.encode())
    array = encode_to_array(gpt2.engine, tmp_path / "in", threads=2, prefix=[7], suffix=[8, 9])
    assert array.dtype == np.uint32 and array.tolist() == [7, *gpt2.encode(text), 8, 9]
