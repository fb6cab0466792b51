"""Damaged JSON Lines, with `json.loads` as the oracle, and damaged archives and tables."""

import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from xopen import xopen

from tests.mutations import damaged_bytes, damaged_json
from tokcli import TokcliError
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.reader import Documents
from tokcli.engine.documents.sources import Source

RECORD = {
    "id": -1.5e3,
    "text": 'é 🦜 "NaN"\r\n\\',
    "meta": {"text": "inner", "score": float("nan"), "tags": [None, True, []]},
    "turns": [{"content": "Hi"}, {"content": "Hello"}],
}
FIELDS = ["text", "meta.text", "turns.1.content"]


def expected(line, field):
    """The documents of one line, or None if it is bad."""
    try:
        if not (text := line.decode().lstrip("\ufeff")).strip(" \t\r"):
            return []
        value = json.loads(text)
        for step in field.split("."):
            value = value[int(step) if isinstance(value, list) else step]
        return [value.encode()]
    except (ValueError, LookupError, TypeError, AttributeError):
        return None


def read(inputs, sources=None):
    try:
        return [text for _, text in Documents(inputs, sources=sources)]
    except TokcliError as error:
        assert len(str(error).split("\n")) <= 2
        return None


@pytest.mark.parametrize("field", FIELDS)
@pytest.mark.parametrize("score", [0.5, float("nan")])
def test_a_field_is_what_python_finds(field, score):
    record = RECORD | {"meta": RECORD["meta"] | {"score": score}}
    lines = [
        *(json.dumps(value).encode() for value in damaged_json(record, 300)),
        *damaged_bytes(json.dumps(record).encode(), 300),
        *damaged_bytes(json.dumps(record, ensure_ascii=False).encode(), 300),
    ]
    for line in (line for line in lines if b"\n" not in line):
        found = read(InputOptions(field=field), [Source("in", data=line, field=field)])
        assert found == expected(line, field), line


@pytest.mark.parametrize("extension", ["gz", "bz2", "xz"])
def test_a_damaged_archive_gives_its_text_or_an_error(tmp_path, extension):
    path, text = tmp_path / f"in.{extension}", json.dumps(RECORD).encode()
    with xopen(path, "wb", threads=0) as file:
        file.write(text)
    for data in damaged_bytes(path.read_bytes(), 150):
        path.write_bytes(data)
        assert read(InputOptions([path])) in (None, [text]), data


def test_a_damaged_table_gives_rows_or_an_error(tmp_path):
    path, file = tmp_path / "in.parquet", io.BytesIO()
    pq.write_table(pa.table({"text": ["one", "two", "é"], "id": [1, 2, 3]}), file, row_group_size=2)
    outcomes = set()
    for data in damaged_bytes(file.getvalue(), 200):
        path.write_bytes(data)
        outcomes.add(read(InputOptions([path], field="text")) is None)
    assert outcomes == {True, False}
