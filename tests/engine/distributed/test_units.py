import io
import pickle
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests import data_sets, real
from tokcli.engine.distributed.units import Part, plan_units
from tokcli.engine.documents.listing import find_sources
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.sources import Source
from tokcli.engine.errors import TokcliError
from tokcli.engine.ids.encode import encode_blocks
from tokcli.engine.observer import SILENT


def units_of(path, size, cut_documents=True, **flags):
    inputs = InputOptions([path], **flags).as_data_set()
    return inputs, plan_units(find_sources(inputs), inputs, size, cut_documents=cut_documents)


def read(path, size, **flags):
    inputs, units = units_of(path, size, cut_documents=False, **flags)
    return [[text.decode() for _, text in u.documents(inputs, len, 1, SILENT)] for u in units]


def test_small_files_are_grouped_and_large_ones_divided_evenly():
    sizes = {"a.jsonl": 40, "b.jsonl": 60, "c.jsonl": 1, "d.jsonl": 250, "e.jsonl.gz": 999}
    sources = [Source(name, name, size, field="text") for name, size in sizes.items()]
    units = plan_units(sources, InputOptions(), 100, cut_documents=False)
    assert [([source.name[0] for source in unit.sources], unit.span) for unit in units] == [
        (["a", "b"], None),
        (["c"], None),
        (["d"], (0, 83)),
        (["d"], (83, 166)),
        (["d"], (166, 250)),
        (["e"], None),
    ]


@pytest.mark.parametrize(
    "flags", [{"charset": "utf-16"}, {"separator": "--"}, {"skip_bad": True}, {"newlines": "lf"}]
)
def test_a_file_that_can_only_be_read_from_its_start_is_one_unit(flags):
    source = Source("a.txt", "a.txt", 1000)
    assert len(plan_units([source], InputOptions(**flags), 10, cut_documents=True)) == 1


@pytest.mark.parametrize("size", [997, 20_000, 10**9])
def test_units_hold_every_document_once(tmp_path, size):
    documents = data_sets.mixed_folder(tmp_path / "data")
    assert [text for unit in read(tmp_path / "data", size) for text in unit] == documents


def test_a_large_parquet_file_is_divided_by_row_groups(tmp_path):
    rows = data_sets.texts(400)
    pq.write_table(pa.table({"text": rows}), tmp_path / "a.parquet", 100)
    quarter = (tmp_path / "a.parquet").stat().st_size // 4 + 1
    assert read(tmp_path / "a.parquet", quarter) == [rows[i : i + 100] for i in (0, 100, 200, 300)]


def test_an_error_is_located_within_the_whole_file(tmp_path):
    rows = data_sets.texts(400)
    rows[332] = None
    pq.write_table(pa.table({"text": rows}), tmp_path / "a.parquet", 50)
    (tmp_path / "a.jsonl").write_bytes(data_sets.json_lines(rows))
    for name, location in (("a.parquet", "row 333"), ("a.jsonl", "line 333")):
        with pytest.raises(TokcliError, match=f"{name}, {location}: .*null"):
            read(tmp_path / name, 5000)


@pytest.mark.parametrize("name", ["r50k_base", "o200k_base", "mistral-v1", "t5", "bert"])
def test_one_long_document_gives_the_same_ids_in_ranges(tmp_path, name):
    tokenizer = real.tokenizer(name)
    parts = [*data_sets.texts(1500), "a" * 140_000, *data_sets.texts(1500, 1)]
    text = "".join(parts)
    (tmp_path / "a.txt").write_bytes(b"\xef\xbb\xbf" + text.encode())
    inputs, units = units_of(tmp_path / "a.txt", 30_000)
    ids, busy, count = [], 0, 0
    for unit in units:
        documents = unit.documents(inputs, lambda d: tokenizer.engine.last_cut(d, False), 1, SILENT)
        for data in encode_blocks(
            tokenizer.engine, documents, lambda _, encoding: encoding.ids, prefix=[1], suffix=[2]
        ):
            ids += data
        busy, count = busy + bool(documents.sources), count + documents.count
    assert ids == [1, *tokenizer.encode(text), 2]
    assert busy > 5 and count == 1


def test_parts_tile_the_units():
    parts = [Part(index, 3).of(range(8), SILENT) for index in range(3)]
    assert sorted(unit for part in parts for unit in part) == list(range(8))
    with pytest.raises(TokcliError, match="counts from 0"):
        Part(3, 3)


def bytes_read():
    return int(Path("/proc/self/io").read_text().split()[1])


@pytest.mark.skipif(
    not Path("/proc/self/io").exists(), reason="only Linux counts a process's reads"
)
@pytest.mark.parametrize(("step", "order"), [(1, 1), (7, 1), (7, -1)], ids=["all", "part", "retry"])
def test_lines_are_numbered_in_one_pass(tmp_path, step, order):
    good = b'{"text": "%s"}\n' % (b"word " * 2000)
    (tmp_path / "a.jsonl").write_bytes((good * 9 + b"bad\n") * 100)
    inputs, units = units_of(tmp_path / "a.jsonl", 9 * len(good) + 4, skip_bad=True)
    start = bytes_read()
    for unit in units[::step][::order]:
        sent = pickle.loads(pickle.dumps(unit))  # as Ray does
        documents = sent.documents(inputs, len, 1, SILENT)
        assert len(list(documents)) == 9
        assert f"a.jsonl, line {10 * unit.number + 10}:" in documents.first_skipped
    if order == 1:
        read_ahead = 2 * io.DEFAULT_BUFFER_SIZE * len(units[::step])  # 128 KB in newer Pythons
        assert bytes_read() - start < 1.2 * (tmp_path / "a.jsonl").stat().st_size + read_ahead


def test_a_lone_return_ends_a_line_before_a_range_too(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"one\rtwo\n" * 100 + b"\xff\n")
    inputs, units = units_of(tmp_path / "a.txt", 100, lines=True, newlines="lf")
    with pytest.raises(TokcliError, match="line 201 is not UTF-8"):
        list(units[-1].documents(inputs, len, 1, SILENT))
