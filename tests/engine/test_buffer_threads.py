"""Decoding or encoding a buffer while another thread writes to it."""

import threading
from contextlib import contextmanager

import numpy as np
import pytest

import tokcli

COUNT = 200_000
ROUNDS = 60


@pytest.fixture(scope="module")
def tokenizer():
    return tokcli.load("builtin")


@contextmanager
def overwriting(ids, values):
    """Fills `ids` with each of `values` in turn, from another thread, until the block ends."""
    stop = threading.Event()

    def write():
        while not stop.is_set():
            for value in values:
                ids[:] = value

    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield
    finally:
        stop.set()
        writer.join()


def read_only(ids):
    view = ids.view()
    view.flags.writeable = False
    return view


def decode_bytes(tokenizer, ids):
    return tokenizer.decode_bytes(ids)


def decode_stream(tokenizer, ids):
    stream = tokenizer.stream_decoder()
    return stream.feed(ids) + stream.finish()


@pytest.mark.parametrize(
    ("decode", "view"),
    [
        pytest.param(decode_bytes, lambda ids: ids, id="array"),
        pytest.param(decode_bytes, read_only, id="read-only array"),
        pytest.param(decode_bytes, lambda ids: ids[::-1], id="strided array"),
        pytest.param(decode_stream, lambda ids: memoryview(ids.base), id="memoryview"),
        pytest.param(
            decode_stream, lambda ids: memoryview(ids.base).toreadonly(), id="read-only memoryview"
        ),
    ],
)
def test_each_id_decodes_as_its_old_or_its_new_value(tokenizer, decode, view):
    # The two tokens differ in length, so the size of the output depends on when an ID is read.
    [short], [long] = tokenizer.encode("x"), tokenizer.encode(" the")
    ids = np.frombuffer(bytearray(4 * COUNT), np.uint32)
    ids[:] = short
    with overwriting(ids, (long, short)):
        for _ in range(ROUNDS):
            text = decode(tokenizer, view(ids)).replace(b" the", b"x")
            assert (len(text), text.count(b"x")) == (COUNT, COUNT)


def test_a_slice_of_bytes_decodes_only_its_own_ids(tokenizer):
    before, ids = tokenizer.encode("not this,"), tokenizer.encode(" but this")
    packed = np.array([*before, *ids, *before], np.uint32).tobytes()
    view = memoryview(packed).cast("I")[len(before) : -len(before)]
    assert decode_stream(tokenizer, view) == b" but this"


@pytest.mark.parametrize("in_batch", [False, True])
def test_each_byte_encodes_as_its_old_or_its_new_value(tokenizer, in_batch):
    text = bytearray(b"x" * COUNT)
    with overwriting(np.frombuffer(text, np.uint8), b" \xe4x"):
        for _ in range(10):
            ids = tokenizer.encode_batch([text])[0] if in_batch else tokenizer.encode(text)
            encoded = tokenizer.decode_bytes(ids)
            assert (len(encoded), encoded.strip(b" \xe4x")) == (COUNT, b"")
