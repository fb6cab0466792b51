"""JSON arrays, CSV, TSV and Arrow, and how records, prose and binaries are told apart."""

import csv
import gzip
import io
import json
import select
import struct
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.command import PATIENCE
from tokcli import Observer, TokcliError
from tokcli.engine.distributed.units import plan_units
from tokcli.engine.documents.listing import find_sources
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.reader import Documents

DATA_SET = {"default_field": "text"}
JSON_LINES = b'{"id": 1, "text": "a"}\n{"id": 2, "text": "b"}\n'
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize 12\n" % (b"a" * 64)


class Messages(Observer):
    def __init__(self):
        self.notices, self.warnings = [], []
        self.notice, self.warning = self.notices.append, self.warnings.append


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("records")

    def read(data, name="part-00000", size=1 << 20, observer=None, **options):
        (folder / name).write_bytes(data)
        inputs = InputOptions([folder / name], **options)
        documents = Documents(inputs, block_size=size, observer=observer or Observer(), threads=1)
        return [text for _, text in documents]

    return read


def arrow_bytes(table, writer=pa.ipc.new_stream):
    sink = io.BytesIO()
    with writer(sink, table.schema) as file:
        file.write_table(table)
    return sink.getvalue()


@pytest.mark.parametrize("size", [1, 1 << 20])
@pytest.mark.parametrize(
    "data",
    [
        JSON_LINES,
        b'\xef\xbb\xbf\n{"Text": "a"}\r\n\r\n{"Text": "b"}',
        b'[\n  {\n    "text": "a", "n": NaN\n  },\n  {"text": "b", "n": %s}\n]\n' % (b"9" * 5000),
        b'\xef\xbb\xbf [{"TEXT":"a"},{"TEXT":"b"}]',
        b"id,text\n1,a\n2,b",
        b",text\r\n0,a\r\n1,b\r\n",
        b"id,text\r1,a\r2,b\r",
        b'\xef\xbb\xbf"Text";"price"\r\n"a";1,5\r\n;\r\n\r\nb;2,5\r\n',
        b"text\tid\na\t1\nb\t2\n",
        b"sep=|\nid|text\n1|a\n2|b\n",
        b"Our reviews,,\n,,\nid,text,stars\n1,a,5\n2,b,4\n,,\n",
        b"Details,,Rating\nid,text,stars\n1,a,5\n  \n2,b,4\n",
        b"Reviews, by date\n\nid;text\n1;a\n2;b\n",
        arrow_bytes(pa.table({"Text": ["a", "b"]})),
        arrow_bytes(pa.table({"text": ["a"]})) + arrow_bytes(pa.table({"text": ["b"]})),
        arrow_bytes(pa.table({"id": [1, 2], "text": ["a", "b"]}), pa.ipc.new_file),
    ],
    ids=lambda data: ascii(data[:24]),
)
def test_records_are_known_by_their_content(read, data, size):
    assert read(data, size=size, **DATA_SET) == [b"a", b"b"]
    assert read(data, size=size, field="text") == [b"a", b"b"]
    assert read(gzip.compress(data), "data.json.gz", size, **DATA_SET) == [b"a", b"b"]


@pytest.mark.parametrize(
    "data",
    [
        b'{"name": "left-pad", "text": "a"}\n',
        b'[{"text": "a"}](https://example.com)\n',
        b"[section]\ntext = 1\n",
        b'["text", "b"]',
        b"Audio, text, video\nare, of course, media\nand, too, art\n",
        b"text\nword\nlist\n",
        b"Text\n\nIt is, they say, a title.\n",
        b"draw(x,text,y)\ndraw(a,b,c)\ndraw(d,e,f)\n",
        b"\ttext\n\tmore\n\tcode\n",
        b"text;\nfirst;\nsecond;\n",
        b"id,text\n1,a\n\nThat is a table.\nIt has a header.\n",
        b"PAR1 starts a Parquet file.",
        b"One stray \0 is still text.",
    ],
)
def test_prose_and_code_are_not_records(read, data):
    said = Messages()
    assert read(data, observer=said, **DATA_SET) == [data]
    assert said.warnings == said.notices == []


@pytest.mark.parametrize(
    "data",
    [
        b'{\n  "text": "a",\n  "items": [\n    {"text": "b"},\n    {"text": "c"}\n  ]\n}\n',
        b'{"text": "a"}\nThat is a record.\nSo is this:\n{"text": "b"}\nThat is all.\n',
        b'[{"text": "a"}, {"text": name}]\n',
        b'[{"text": "a"}]\n[{"text": "b"}]\n',
        b'{"id":{"0":1,"1":2},"text":{"0":"a","1":"b"}}',
        b'{"columns":["id","text"],"index":[0,1],"data":[[1,"a"],[2,"b"]]}',
        b'```json\n[{"text": "a"}, {"text": "b"}]\n```\n',
        b"// an export\n" + JSON_LINES,
        b"id, text\n1, a\n2, b\n",
    ],
)
def test_what_is_nearly_records_is_text_with_a_warning(read, data):
    said = Messages()
    assert read(data, observer=said, **DATA_SET) == read(data, observer=said) == [data]
    assert len(said.warnings) == 1 and "is read as plain text" in said.warnings[0]


@pytest.mark.parametrize(
    "data",
    [
        b'{"id": 1, "body": "a"}\n{"id": 2, "body": "b"}\n',
        b'[{"id": 1, "body": "a"}]',
        b"id,body\n1,text\n2,b\n",
    ],
)
def test_records_without_the_field_are_text_and_it_is_said(read, data):
    said = Messages()
    assert read(data, observer=said, **DATA_SET) == [data]
    assert "Its records have: id, body." in said.warnings[0]
    assert read(data, observer=said) == [data]
    assert "is read as plain text" in said.notices[0]
    with pytest.raises(TokcliError, match=r'no field "text"; the \w+ has: (id, body|body, id)'):
        read(data, field="text")


def test_detection_can_be_switched_off_or_overruled(read):
    assert read(JSON_LINES, "a.jsonl", input_format="text", **DATA_SET) == [JSON_LINES]
    assert read(JSON_LINES, raw=True, **DATA_SET) == [JSON_LINES]
    assert read(JSON_LINES, lines=True, **DATA_SET) == JSON_LINES.splitlines()
    assert read(b'{"text": "a"}', input_format="jsonl") == [b"a"]
    assert read(b"text\na, b\n", "a.jsonl", input_format="csv") == [b"a, b"]
    with pytest.raises(TokcliError, match="not a JSON array"):
        read(JSON_LINES, input_format="json")


@pytest.mark.parametrize("name", ["json", "jsonl", "csv"])
def test_a_first_record_longer_than_the_sample(read, name):
    records = [{"pad": "x, y\n" * 40_000, "text": text} for text in "abc"]
    data = {
        "json": json.dumps(records),
        "jsonl": "\n".join(map(json.dumps, records)),
        "csv": "pad,text\n" + "".join(f'"{one["pad"]}",{one["text"]}\n' for one in records),
    }[name]
    assert read(data.encode(), **DATA_SET) == [b"a", b"b", b"c"]


def test_late_files_of_a_folder_are_detected_without_a_second_open(tmp_path, monkeypatch):
    for number in range(150):
        (tmp_path / f"{number:03}.txt").write_text("Plain, short.")
    (tmp_path / "148.txt").write_bytes(JSON_LINES)
    documents = Documents(InputOptions([tmp_path], **DATA_SET))
    monkeypatch.setattr("tokcli.engine.documents.detect.peek", None)
    assert [text for _, text in documents][-4:] == [b"Plain, short.", b"a", b"b", b"Plain, short."]


@settings(max_examples=60, deadline=None)
@given(
    texts=st.lists(st.text('ab ,;\t"\r\n\\]}é€😀\x85'), min_size=1, max_size=5),
    separator=st.sampled_from(",;\t"),
    size=st.sampled_from([1, 5, 1 << 20]),
)
def test_any_text_survives_the_standard_writers(read, texts, separator, size):
    expected = [text.encode() for text in texts]
    table = io.StringIO()
    csv.writer(table, delimiter=separator).writerows([("id", "text"), *enumerate(texts)])
    assert read(table.getvalue().encode(), "a.csv", size, **DATA_SET) == expected
    array = json.dumps([{"text": text} for text in texts], indent=1, ensure_ascii=size == 5)
    assert read(array.encode(), "a.json", size, **DATA_SET) == expected


def test_columns(read):
    assert read(b"```csv\ntext,id\na,1\n```\n", "a.csv", field="text") == [b"a"]
    assert read(b"Text,text\nA,a\n", "a.csv", field="text") == [b"a"]
    assert read(b'id, text\n1, "a"\n', "a.csv", field="text") == [b"a"]
    assert read(b'Notes\n\ntext\na, b\n""\n\n"c"\n', "a.csv", **DATA_SET) == [b"a, b", b"", b"c"]
    assert read(b'id\ttext\n1\t"No," she said.\n', "a.tsv", **DATA_SET) == [b'"No," she said.']
    with pytest.raises(TokcliError, match='more than one field "text"'):
        read(b"Text,TEXT\na,b\n", "a.csv", **DATA_SET)
    with pytest.raises(TokcliError, match='no field "text"; the file has: kind'):
        read(b",kind\n0,text\n1,picture\n", "a.csv", field="text")


@pytest.mark.parametrize("data", ['id\ttext\r\n1\t"é\r\nb"\r\n', '[{"text": "é\\r\\nb"}]'])
def test_charset_and_newlines(read, data):
    for charset in "utf-16", "cp1252":
        assert read(data.encode(charset), charset=charset, **DATA_SET) == ["é\r\nb".encode()]
    assert read(data.encode(), newlines="lf", **DATA_SET) == ["é\nb".encode()]
    with pytest.raises(TokcliError, match=r"(line 2|record 1) is not UTF-8. Name its encoding"):
        read(data.encode("cp1252"), **DATA_SET)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        (
            "a.csv",
            b'id,text\n1,"a\nb"\n2,x,y\n',
            "line 4: the header has 2 cells, and this row has 3",
        ),
        ("a.csv", b'id,text\n1,"a\nb"\n2\n', "line 4: the header has 2 cells"),
        ("a.csv", b'id,text\n2,"x"y\n1,"a\nb"\n', "line 2: a quote inside a quoted cell"),
        ("a.csv", b'id,text\n1,"a\nb"\n2,"x', "line 4: a quoted cell is never closed"),
        ("a.json", rb'[{"text": null}, {"text": "a\nb"}]', "record 1: .*null"),
        ("a.json", rb'[{"text": "a\nb"}, {"text": "\ud800"}]', "record 2: .*lone surrogate"),
        ("a.json", rb'[{"text": "a\nb"}, {"text": "x', "record 2: the JSON array is cut short"),
        ("a.json", rb'[{"text": "a\nb"} {"text": "x"}]', "record 2: not a JSON array"),
        ("a.arrow", arrow_bytes(pa.table({"text": ["a\nb", None]})), "row 2: .* is null"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_record_is_located_or_skipped(read, name, data, message):
    with pytest.raises(TokcliError, match=message):
        read(data, name, **DATA_SET)
    said = Messages()
    assert read(data, name, observer=said, skip_bad=True, **DATA_SET) == [b"a\nb"]
    assert said.warnings[0].startswith("Skipped 1 bad")


@pytest.mark.parametrize("writer", [pa.ipc.new_stream, pa.ipc.new_file])
def test_arrow_that_is_cut_short(read, writer):
    with pytest.raises(TokcliError, match="cannot be read as Arrow"):
        read(arrow_bytes(pa.table({"text": ["a" * 999]}), writer)[:-500], **DATA_SET)


@pytest.mark.parametrize("use_dictionary", [False, True])
def test_long_parquet_rows_are_read_a_few_at_a_time(tmp_path, use_dictionary):
    path = tmp_path / "a.parquet"
    table = pa.table({"text": ["word " * 20_000] * 400})
    pq.write_table(table, path, use_dictionary=use_dictionary, write_batch_size=1)
    before, peak = pa.total_allocated_bytes(), 0
    for _ in Documents(InputOptions([path], **DATA_SET), threads=1).blocks(None):
        peak = max(peak, pa.total_allocated_bytes() - before)
    assert 0 < peak < table.nbytes / 3


@pytest.mark.parametrize(
    "data",
    [
        b"id,text\n" + b'1,"a\nb"\n' * 99,
        json.dumps([{"text": "a"}] * 99, indent=1).encode(),
        arrow_bytes(pa.table({"text": ["a"] * 99})),
    ],
    ids=["csv", "json", "arrow"],
)
def test_a_format_that_cannot_be_divided_is_one_unit(tmp_path, data):
    (tmp_path / "data").write_bytes(data)
    inputs = InputOptions([tmp_path / "data"], **DATA_SET)
    (unit,) = plan_units(find_sources(inputs), inputs, 100, cut_documents=True)
    assert unit.span is None


@pytest.mark.parametrize(
    ("start", "end"),
    [(b'{"Text": "a"}\n', b""), (b"id,text\n1,a\n", b""), (b'[{"text": "a"},\n', b'{"text": ""}]')],
)
def test_a_live_pipe_is_answered_at_once(cli, start, end):
    with cli.start("encode", "-t", "builtin", "--field", "text") as process:
        process.stdin.write(start)
        process.stdin.flush()
        assert select.select([process.stdout], [], [], PATIENCE)[0]
        answer = process.stdout.readline()
        process.communicate(end, PATIENCE)
    assert answer.decode() == cli("encode", "-t", "builtin", "--text", "a").out
    assert process.returncode == 0


def test_a_gzip_pipe_with_several_members(cli):
    texts = b"a" * 600_000, b"", "é b".encode() * 9
    data = b"\0\0".join(map(gzip.compress, texts))
    count = "count", "-t", "builtin"
    assert cli(*count, input=data + b"\0").out == cli(*count, input=b"".join(texts)).out
    for damaged in data[:-1], data[:-8] + bytes(8), data + b"not a gzip member":
        assert "damaged or cut short" in cli(*count, input=damaged).error()


def docx():
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as file:
        file.writestr("word/document.xml", "<w:document/>")
    return data.getvalue()


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.txt", bytes(100), "full of zero bytes"),
        ("a.txt", "Hello".encode("utf-16-le"), 'UTF-16, not UTF-8. Add charset="utf-16-le"'),
        ("a.txt", "Привет, мир".encode("utf-16-be"), 'Add charset="utf-16-be"'),
        ("a.csv", "id,text\n".encode("utf-16"), 'Add charset="utf-16"'),
        ("a.txt", POINTER, "Git LFS pointer"),
        ("a.parquet", POINTER, "Git LFS pointer"),
        ("a.jsonl.gz", POINTER, "Git LFS pointer"),
        ("a.pdf", b"%PDF-1.4\n1 0 obj\n", "a PDF, not text.\n.*skip_bad"),
        ("a.docx", docx(), "an office document, not text.\n.*skip_bad"),
        ("logo", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "a picture, not text.\n.*skip_bad"),
        ("a.bin", bytes(range(256)), "a binary file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_text_is_named(read, name, data, message):
    for options in {}, DATA_SET:
        with pytest.raises(TokcliError, match=message):
            read(data, name, **options)
    if not name.endswith(".gz"):
        assert read(data, name, raw=True) == [data]


def test_a_pointer_is_no_list_of_tokens(cli, tmp_path):
    (tmp_path / "tokens.txt").write_bytes(POINTER)
    result = cli("extend", "-t", "builtin", "--add-file", "tokens.txt", "-o", "more.json")
    assert "Git LFS pointer" in result.error()


@pytest.mark.parametrize("name", ["model.bin", "a.jsonl.gz"])
def test_a_pointer_in_a_folder_stops_only_a_job_that_must_be_complete(cli, tmp_path, name):
    (tmp_path / "repo").mkdir()
    (tmp_path / "repo/a.txt").write_text("a")
    (tmp_path / "repo" / name).write_bytes(POINTER)
    result = cli("count", "-t", "builtin", "repo", "-q")
    assert result.code == 0 and f"{name} is a Git LFS pointer" in result.err
    assert cli("count", "-t", "builtin", "repo", "--max", "999").code == 2


@pytest.mark.parametrize("numbers", [range(600), range(200, 400), [1, 2, 3, 40, 50]])
def test_an_array_of_small_numbers_is_not_taken_for_utf16(tmp_path, numbers):
    (tmp_path / "a.txt").write_text("a")
    (tmp_path / "table.bin").write_bytes(struct.pack(f"<{len(numbers)}H", *numbers))
    documents = Documents(InputOptions([tmp_path]).as_data_set())
    assert [text for _, text in documents] == [b"a"]
    assert [one.reason for one in documents.skipped_files] == ["binary"]


def test_records_are_found_late_in_a_large_folder(tmp_path):
    for number in range(200):
        (tmp_path / f"a{number}.txt").write_text("Prose.\n")
    (tmp_path / "x").write_bytes(b"id,text\n1,c\n2,d\n")
    (tmp_path / "y").write_bytes(JSON_LINES)
    (tmp_path / "z.csv").write_bytes(b"id,text\n1,e\n")
    texts = [text for _, text in Documents(InputOptions([tmp_path], **DATA_SET))]
    assert texts[200:] == [b"c", b"d", b"a", b"b", b"e"]
    messages = Messages()
    assert len(list(Documents(InputOptions([tmp_path]), observer=messages))) == 203
    assert ["z.csv is read as plain text" in notice for notice in messages.notices] == [True]
