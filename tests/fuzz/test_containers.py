"""Damaged tables, JSON arrays, archives, cards and file lists, with Python's parsers as oracles."""

import csv
import gzip
import io
import json
import tarfile
import zipfile

import pyarrow as pa
import pytest
import yaml

from tests.mutations import damaged_bytes, damaged_json
from tokcli import TokcliError
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.reader import Documents
from tokcli.engine.documents.sources import WHOLE_ROW

TEXTS = ["one, two", 'é "three"\r\nfour', "", "five\tsix"]
RECORDS = [{"id": -1.5e3 * at, "text": text, "tags": [None, {}]} for at, text in enumerate(TEXTS)]


def read(path, data, block_size=1 << 20, **options):
    """The documents of a file that holds `data`, or None if it is refused."""
    path.write_bytes(data)
    inputs = InputOptions(options.pop("paths", [path]), **options)
    try:
        blocks = Documents(inputs, threads=1, block_size=block_size).blocks(None)
        texts = []
        for block in blocks:
            texts += block.texts()
            if inputs.kept:
                json.dumps([block.kept(index) for index in range(len(block))])
    except TokcliError as error:
        assert len(str(error).split("\n")) <= 3
        return None
    return texts


@pytest.mark.parametrize("indent", [None, 1])
def test_a_json_array_has_the_items_that_python_finds(tmp_path, indent):
    whole = json.dumps(RECORDS, indent=indent, ensure_ascii=bool(indent)).encode()
    for data in damaged_bytes(whole, 250):
        try:
            items = json.loads(data.decode()) if data.strip() else []
            expected = [item["text"].encode() for item in items] if items != {} else None
        except (ValueError, LookupError, TypeError, AttributeError):
            expected = None
        for block_size in (3, 1 << 20):
            assert read(tmp_path / "in", data, block_size, input_format="json") == expected, data


@pytest.mark.parametrize("separator", ",;\t")
def test_a_table_has_the_cells_that_python_finds(tmp_path, separator):
    header, body = f"id{separator}text\r\n".encode(), io.StringIO(newline="")
    csv.writer(body, delimiter=separator).writerows(enumerate(TEXTS))
    outcomes = set()
    for data in damaged_bytes(body.getvalue().encode(), 200):
        found = read(tmp_path / "in.csv", header + data, 5, field="text")
        outcomes.add(found is None)
        lines = io.StringIO(data.decode("latin-1"), newline="")
        try:
            rows = list(csv.reader(lines, delimiter=separator, strict=True))
        except csv.Error:
            assert found is None or separator == "\t", data  # TSV need not be quoted
            continue
        rows = [row for row in rows if "".join(row).strip()]
        if found is not None:
            assert found == [row[1].encode("latin-1") for row in rows], data
    assert outcomes == {True, False}


@pytest.mark.parametrize("name", ["in", "in.json", "in.csv"])
def test_detection_gives_documents_or_an_error(tmp_path, name):
    samples = [json.dumps(RECORDS), "\n".join(map(json.dumps, RECORDS)), "sep=;\nid;text\n1;a\n2;b"]
    outcomes = {
        read(tmp_path / name, data, default_field="text") is None
        for sample in samples
        for data in damaged_bytes(sample.encode(), 80)
    }
    assert outcomes == {True, False}


def tar_of(members, format):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w", format=format) as tar:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))
        link = tarfile.TarInfo("z")
        link.type, link.linkname = tarfile.SYMTYPE, "b.txt"
        tar.addfile(link)
        end = tar.offset
    return file.getvalue()[: end + 1024]


def with_checksums(data):
    """So that damage to a header gets past its checksum."""
    blocks = [data[at : at + 512] for at in range(0, len(data), 512)]
    return b"".join(
        block[:148] + b"%06o\0 " % tarfile.calc_chksums(block)[0] + block[156:]
        if len(block) == 512 and block[257:262] == b"ustar"
        else block
        for block in blocks
    )


MEMBERS = {"a/" + "é" * 60 + ".txt": b"one", "b.txt": b"two " * 50}


@pytest.mark.parametrize("format", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_a_damaged_tar_has_no_member_that_tarfile_lacks(tmp_path, format):
    outcomes = set()
    for data in map(with_checksums, damaged_bytes(tar_of(MEMBERS, format), 150)):
        found = read(tmp_path / "in.tar", data, hidden=True)
        outcomes.add(found is None)
        assert read(tmp_path / "in.tgz", gzip.compress(data, 1), hidden=True) == found or not data
        if found and b"\0" in data[:512]:
            with tarfile.open(tmp_path / "in.tar") as tar:
                assert set(found) <= {tar.extractfile(one).read() for one in tar if one.isreg()}
    assert outcomes == {True, False}


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_LZMA])
def test_a_damaged_zip_gives_all_its_members_or_an_error(tmp_path, method):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, data in MEMBERS.items():
            archive.writestr(name, data)
    for data in damaged_bytes(file.getvalue(), 150):
        if data.startswith(b"PK\3\4") and b"\0" in data:
            found = read(tmp_path / "in.zip", data, hidden=True)
            assert found is None or sorted(found) == list(MEMBERS.values()), data


@pytest.mark.parametrize("new_writer", [pa.ipc.new_stream, pa.ipc.new_file])
@pytest.mark.parametrize("options", [{"field": "text", "kept": ["tags"]}, {"field": WHOLE_ROW}])
def test_damaged_arrow_gives_rows_or_an_error(tmp_path, new_writer, options):
    kinds = pa.string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string())
    outcomes = set()
    for kind in kinds:
        table = pa.table(
            {"text": pa.array([text * 3 for text in TEXTS], kind), "tags": [TEXTS] * 4}
        )
        with new_writer(file := io.BytesIO(), table.schema) as writer:
            writer.write_table(table, 2)
        for data in damaged_bytes(file.getvalue(), 60):
            outcomes.add(read(tmp_path / "in", data, input_format="arrow", **options) is None)
    assert outcomes == {True, False}


def test_a_damaged_card_gives_a_split_or_an_error(tmp_path):
    (tmp_path / "en").mkdir()
    for name in "train", "test":
        (tmp_path / f"en/{name}.jsonl").write_text(json.dumps({"text": name}))
    files = [{"split": "train", "path": ["tr[a-z]in*"]}, {"split": "test", "path": "**/test.*"}]
    card = {"configs": [{"config_name": "en", "data_dir": "en", "data_files": files}]}
    cards = [yaml.dump(value).encode() for value in damaged_json(card, 100)]
    outcomes = set()
    for data in [*cards, *damaged_bytes(yaml.dump(card).encode(), 100)]:
        options = {"paths": [tmp_path], "field": "text", "default_split": "train"}
        found = read(tmp_path / "README.md", b"---\n%s\n---\n" % data, **options)
        outcomes.add(found and tuple(found))
    assert {None, (b"train",)} <= outcomes


@pytest.mark.parametrize("end", [b"\n", b"\0"])
def test_a_damaged_list_of_files_gives_listed_files_or_an_error(tmp_path, monkeypatch, end):
    monkeypatch.chdir(tmp_path)
    for name in "one", "twé":
        (tmp_path / name).write_text(name)
    names = b"one" + end + (b'"tw\\303\\251"' if end == b"\n" else "twé".encode()) + end
    for data in damaged_bytes(names, 100):
        if b"/" not in data and b"." not in data:  # those could name a folder above
            found = read(tmp_path / "list", data, paths=[], files_from="list")
            assert found is None or set(found) <= {b"one", "twé".encode()}, data
