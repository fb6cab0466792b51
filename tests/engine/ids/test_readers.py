import io
import json
from array import array

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tokcli import TokcliError, _native
from tokcli.engine.ids.readers import read_ids

SIZES = [1, 5, 1 << 20]


def read(data, format="ids", size=1 << 20):
    chunks = (data[start : start + size] for start in range(0, len(data), size))
    documents = [[]]
    for block, ends in read_ids(chunks, format, "tk1:ours"):
        ids, start = array("I", block), 0
        for end in ends:
            documents[-1] += ids[start:end]
            documents.append([])
            start = end
        documents[-1] += ids[start:]
    assert documents.pop() == []
    return documents


def npy(values):
    file = io.BytesIO()
    np.save(file, values)
    return file.getvalue()


def printed(documents, marks):
    ids = array("I", [token for document in documents for token in document])
    ends = np.cumsum([len(document) for document in documents], dtype=np.uint32)
    return _native.print_ids(ids.tobytes(), ends.tobytes(), marks)


def test_every_length_of_id_prints_and_parses():
    ids = [*range(0, 1_100_000, 7), *(10**n - d for n in range(10) for d in (0, 1)), 2**32 - 1]
    text = printed([ids], (b"", b" ", b"\n"))
    assert text == " ".join(map(str, ids)).encode() + b"\n"
    assert read(text) == [ids]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(0, 2**32 - 1) | st.integers(0, 300_000))), st.integers(1, 40))
def test_what_is_printed_is_read_back(documents, size):
    lines = printed(documents, (b'{"ids": [', b", ", b"]}\n"))
    assert lines.decode() == "".join(json.dumps({"ids": ids}) + "\n" for ids in documents)
    assert read(lines, size=size) == documents
    assert read(printed(documents, (b"", b" ", b"\n")), size=size) == documents


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize(
    ("data", "format", "expected"),
    [
        (b"464 2068", "ids", [[464, 2068]]),
        (b" 464,2068\t7 \r\n\r\n8\r\n", "ids", [[464, 2068, 7], [], [8]]),
        (b"464,\n2068\n", "ids", [[464, 2068]]),
        (b"[464, 2068]\n\n[]\n[7]", "ids", [[464, 2068], [], [7]]),
        (b"[\n  [1,\n   2],\n  [3,]\n]\n", "ids", [[1, 2], [3]]),
        (b"tensor([[ 464, 2068]])", "ids", [[464, 2068]]),
        (b"tensor([464], device='cuda:0', dtype=torch.int32)\n", "ids", [[464]]),
        (b"array([464, 2068], dtype=uint16)", "ids", [[464, 2068]]),
        (b"{'input_ids': tensor([[1], [2]]), 'attention_mask': [1]}", "ids", [[1], [2]]),
        (b"[ 464\n 2068]", "ids", [[464, 2068]]),
        (rb'{"text": "\"ids\": [9] } \\", "x": {"ids": [8]}, "ids": [1]}', "ids", [[1]]),
        (b'{\n "ids": [\n  1,\n  2\n ],\n "tokenizer": "tk1:ours"\n}\n', "json", [[1, 2]]),
        (b'{"input_ids": [1], "attention_mask": [1]}', "ids", [[1]]),
        (b"\1\0\xff\xff", "u16", [[1, 65535]]),
        (b"\1\0\1\0", "u32", [[65537]]),
        (npy(np.array([1, 2], ">i8")), "npy", [[1, 2]]),
        (npy(np.array([[1, 2], [3, 4]], "u2")), "npy", [[1, 2], [3, 4]]),
    ],
)
def test_forms_of_ids(data, format, expected, size):
    assert read(data, format, size) == expected


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize(
    ("data", "format", "message"),
    [
        (b"1\n464 -100", "ids", "line 2: -100 at position 2 is not an ID"),
        (b"1.5", "ids", "1.5 at position 1"),
        (b"4294967296 ", "ids", "4294967296 at"),
        (b"9" * 100, "ids", "is not an ID"),
        (b"[1, 2, ..., 3]", "ids", r"\.\.\. at position 3"),
        (b"[1, 2", "ids", "never closed"),
        (b"1]", "ids", "closes no list"),
        (b"\xd0\1\x14\x08", "ids", 'format="u16"'),
        (b'{"tokenizer": "tk1:other", "ids": [1]}', "ids", "tk1:other, and this one is tk1:ours"),
        (b'{"tokenizer": "tk%s", "ids": [1]}' % (b"1" * 200), "ids", "made by the tokenizer tk"),
        (b'{"ids": [1]}\n{"text": "a"}', "ids", 'record 2 has no list of "ids"'),
        (b'{"ids": [1]}\n{"ids": [1, -1]}', "ids", "record 2: -1 at position 2"),
        (b'{"ids": [1]}\n2 3', "ids", "not a JSON object"),
        ("1\xa02".encode(), "ids", r"1\\xa02 at position 1"),
        (b'{"ids": [1, 2', "ids", "cut short"),
        (b"\1\0\2", "u16", "cut short"),
        (npy(np.arange(4))[:-8], "npy", "holds 3 IDs, and its header says 4"),
        (npy(np.array([1, -100])), "npy", "-100 at position 2"),
        (npy(np.array([1.0])), "npy", "not float64"),
        (b"464 2068", "npy", "not a NumPy file"),
    ],
)
def test_what_is_not_ids(data, format, message, size):
    with pytest.raises(TokcliError, match=message):
        read(data, format, size)


def test_narrowing_never_corrupts():
    assert _native.narrow_ids(array("I", [1, 65535]).tobytes()) == b"\1\0\xff\xff"
    with pytest.raises(TokcliError, match="16 bits"):
        _native.narrow_ids(array("I", [1, 65536]).tobytes())
