"""Damaged IDs give IDs or an error, and the same however the bytes arrive."""

import json

import numpy as np
import pytest

from tests.engine.ids.test_readers import npy, read
from tests.mutations import damaged_bytes, damaged_json
from tokcli import TokcliError

RECORD = {"tokenizer": "tk1:ours", "tokens": ["]", '"' * 70], "ids": [464, 2068, 7], "unit": {}}
SAMPLES = {
    "lines": ("ids", b"464 2068 1234567 4294967295 0 \n\n7 8\r\n"),
    "lists": ("ids", b"tensor([[464, 2068],\n [7, 8]], device='cuda:0')\n[]"),
    "json": ("json", 2 * (json.dumps(RECORD) + "\n").encode()),
    "dict": ("ids", b"{'input_ids': tensor([[1, 2], [3]]), 'x': \"it's\"}"),
    "u16": ("u16", bytes(range(20))),
    "npy": ("npy", npy(np.arange(6).reshape(2, 3))),
}


def outcome(data, format, size):
    try:
        return read(data, format, size)
    except TokcliError as error:
        assert len(str(error).split("\n")) <= 2
        return None


@pytest.mark.parametrize(("format", "sample"), SAMPLES.values(), ids=SAMPLES)
def test_damaged_bytes(format, sample):
    assert read(sample, format)
    for data in damaged_bytes(sample, 300):
        assert outcome(data, format, 7) == outcome(data, format, 1 << 20), data


def test_json_gives_the_ids_that_python_finds():
    for record in damaged_json(RECORD, 300):
        ids = record.get("ids")
        is_flat = isinstance(ids, list) and all(type(id) is int and 0 <= id < 2**32 for id in ids)
        found = outcome(json.dumps(record).encode(), "json", 7)
        assert found == [ids] if is_flat else found is None or "[" in str(ids)[1:], record


def test_a_damaged_npy_header():
    header = {"descr": "<u2", "fortran_order": False, "shape": [2, 3]}
    for fields in damaged_json(header, 300):
        text = repr({key: tuple(v) if type(v) is list else v for key, v in fields.items()}).encode()
        data = b"\x93NUMPY\1\0" + len(text).to_bytes(2, "little") + text + b"\7\0" * 6
        found = outcome(data, "npy", 1 << 20)
        assert found is None or np.ravel(found).tolist() == [7] * 6, fields
