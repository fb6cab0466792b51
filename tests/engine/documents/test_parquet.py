import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tokcli import TokcliError
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.reader import Documents

ROWS = [f"row {number} é\r\n" * (number % 4) for number in range(2500)]


@pytest.fixture
def read(tmp_path):
    def read(columns, size=1 << 20, **flags):
        pq.write_table(pa.table(columns), tmp_path / "in.parquet", row_group_size=1100)
        documents = Documents(InputOptions([tmp_path / "in.parquet"], **flags), block_size=size)
        return {place.record: text.decode() for place, text in documents}

    return read


@pytest.mark.parametrize("size", [20, 1 << 20])
@pytest.mark.parametrize(
    "kind", [pa.string(), pa.large_string(), pa.binary(), pa.dictionary(pa.int32(), pa.string())]
)
def test_rows_are_documents(read, kind, size):
    columns = {"id": range(len(ROWS)), "text": pa.array(ROWS, kind)}
    assert read(columns, size, field="text") == dict(enumerate(ROWS, 1))


def test_a_dotted_path_and_line_ends(read):
    columns = {"meta": [{"id": 1, "body": "a\r\nb"}, None, {"id": 2, "body": "c"}]}
    assert read(columns, field="meta.body", newlines="lf", skip_bad=True) == {1: "a\nb", 3: "c"}


@pytest.mark.parametrize(
    ("columns", "field", "message"),
    [
        ({"text": [*ROWS[:1500], None]}, "text", 'row 1501: the field "text" is null'),
        ({"text": [b"a", b"\xff"]}, "text", "row 2 is not UTF-8"),
        ({"body": ["a"], "m": [{"id": 1}]}, "text", 'no field "text"; the file has: body, m.id'),
        ({"body": ["a"]}, None, "needs field=NAME; the file has: body"),
        ({"text": [1]}, "text", "is int64, not text"),
    ],
)
def test_errors(read, columns, field, message):
    with pytest.raises(TokcliError, match=message):
        read(columns, field=field)


def test_a_cut_file(tmp_path):
    (tmp_path / "in.parquet").write_bytes(b"PAR1 and no more")
    with pytest.raises(TokcliError, match="cannot be read as Parquet"):
        list(Documents(InputOptions([tmp_path]).as_data_set()))
