"""One data set, saved in each format by the real libraries, reads as `datasets` loads it."""

import gzip

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from huggingface_hub import constants

import tokcli
from tests.data_sets import json_lines, texts
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.reader import Documents

# `datasets` reads an empty cell of CSV as null, so no text is empty.
TEXTS = [f'"Nr. {at}"; {text}\r\n\\u0041' for at, text in enumerate(texts(300))]
COLUMNS = {"id": list(range(len(TEXTS))), "text": TEXTS, "url": ["https://a.example/"] * len(TEXTS)}


def write_stream(table, path):
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table, 64)


def save_rows(rows, path):
    rows.save_to_disk(path.with_suffix(""))
    next(path.with_suffix("").glob("*.arrow")).rename(path)


# Each file, with how to write it from a `Dataset`, and the arguments that load it again.
FILES = {
    "datasets.jsonl": (lambda rows, path: rows.to_json(path), "json", {}),
    "datasets.json": (lambda rows, path: rows.to_json(path, lines=False), "json", {}),
    "datasets.csv": (lambda rows, path: rows.to_csv(path), "csv", {}),
    "datasets.parquet": (lambda rows, path: rows.to_parquet(path), "parquet", {}),
    "datasets.arrow": (save_rows, "arrow", {}),
    "pandas.json": (
        lambda rows, path: rows.to_pandas().to_json(path, orient="records", indent=2),
        "json",
        {},
    ),
    "pandas.csv": (lambda rows, path: rows.to_pandas().to_csv(path), "csv", {}),
    "column.csv": (lambda rows, path: rows.to_pandas().text.to_csv(path, index=False), "csv", {}),
    "excel.csv": (
        lambda rows, path: rows.to_pandas().to_csv(
            path, sep=";", encoding="utf-8-sig", lineterminator="\r\n", index=False
        ),
        "csv",
        {"sep": ";"},
    ),
    "pandas.tsv": (
        lambda rows, path: rows.to_pandas().to_csv(path, sep="\t"),
        "csv",
        {"sep": "\t"},
    ),
    "pandas.parquet": (lambda rows, path: rows.to_pandas().to_parquet(path), "parquet", {}),
    "pandas.arrow": (lambda rows, path: rows.to_pandas().to_feather(path), "arrow", {}),
    "pyarrow.csv": (lambda _, path: pyarrow.csv.write_csv(pa.table(COLUMNS), path), "csv", {}),
    "pyarrow.parquet": (lambda _, path: pq.write_table(pa.table(COLUMNS), path, 64), "parquet", {}),
    "pyarrow.arrow": (lambda _, path: write_stream(pa.table(COLUMNS), path), "arrow", {}),
}


@pytest.fixture(scope="module")
def datasets(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
        patch.setattr(constants, "HF_HUB_OFFLINE", True)
        import datasets

        # It reads the environment only once, and another test may have imported it first.
        patch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
        patch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
        yield datasets


@pytest.fixture(scope="module", params=FILES)
def saved(request, datasets, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / request.param
    FILES[request.param][0](datasets.Dataset.from_dict(COLUMNS), path)
    return path


def shards(folder):
    return [path.read_bytes() for path in sorted(folder.glob("*.bin"))]


def results(path, folder):
    """The shards and the trained tokenizer."""
    folder.mkdir()
    tokcli.pack(path, "builtin", output=folder / "shard")
    return shards(folder), tokcli.train(path, 400).fingerprint


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("expected")
    (folder / "a.jsonl").write_bytes(json_lines(TEXTS))
    packed, fingerprint = results(folder / "a.jsonl", folder / "out")
    assert packed
    return packed, fingerprint


def test_the_documents_are_those_of_load_dataset(datasets, saved, tmp_path):
    _, builder, options = FILES[saved.name]
    loaded = datasets.load_dataset(builder, data_files=str(saved), cache_dir=tmp_path, **options)
    documents = Documents(InputOptions([saved]).as_data_set())
    assert [text.decode() for _, text in documents] == list(loaded["train"]["text"]) == TEXTS


def test_plain_and_compressed_files_give_the_same_shards_and_tokenizer(saved, expected, tmp_path):
    compressed = tmp_path / "part-00000.gz"
    compressed.write_bytes(gzip.compress(saved.read_bytes()))
    assert results(saved, tmp_path / "plain") == expected
    assert results(compressed, tmp_path / "compressed") == expected


def test_a_pipe_gives_the_same_shards_and_tokenizer(cli, saved, expected, tmp_path):
    data = saved.read_bytes()
    assert cli("pack", "-t", "builtin", "-o", "shard", input=data).code == 0
    assert cli("train", "--vocab", 400, "-o", "t.json", input=data).code == 0
    assert (shards(tmp_path), tokcli.load(tmp_path / "t.json").fingerprint) == expected
