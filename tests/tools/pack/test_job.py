import gzip
import json
import os
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from tests import data_sets, real
from tests.data_sets import contents
from tokcli import _native
from tokcli.engine.distributed.units import Part
from tokcli.engine.errors import TokcliError
from tokcli.engine.util.versioned_json import digest
from tokcli.tools.pack.manifest import read_manifest
from tokcli.tools.pack.reader import decode_packed

SMALL = {"shard_size": 5000, "unit_size": 40_000}
OUT, WHOLE = Path("out"), Path("whole")


def stamps(folder):
    return {path.name: path.stat().st_mtime_ns for path in folder.glob("*.bin")}


def texts_of(shards):
    tokenizer = real.tokenizer("r50k_base")
    decoded = (
        decode_packed(tokenizer, f"out/{shard.path}", ending=b"\0", skip_special=True)
        for shard in shards
    )
    return b"".join(map(b"".join, decoded)).decode().split("\0")[:-1]


def test_shards_sort_into_the_ids_of_the_documents(pack, documents):
    manifest = read_manifest(pack("data", **SMALL).manifest)
    ids = np.concatenate([np.fromfile(path, "<u2") for path in sorted(OUT.glob("*.bin"))])
    encode = real.tokenizer("r50k_base").encode
    assert ids.tolist() == [id for text in documents for id in (*encode(text), 50256)]
    assert (manifest.tokens, manifest.documents) == (len(ids), len(documents))
    assert set(contents(OUT)) == {"x.manifest.json", *(file.path for file in manifest.files)}


@pytest.mark.parametrize("flags", [{}, {"format": "megatron", "val_fraction": 0.1}])
@pytest.mark.parametrize("count", [3, 20])
def test_parts_in_any_order_give_the_bytes_of_one_process(pack, documents, flags, count):
    units = pack("data", "whole", threads=2, **SMALL, **flags).units
    assert 3 < units < 20
    for index in reversed(range(count)):
        assert not (OUT / "x.manifest.json").exists()
        result = pack("data", part=Part(index, count), **SMALL, **flags)
    assert result.manifest and contents(OUT) == contents(WHOLE)
    assert pack("data", part=Part(1, count), **SMALL, **flags).packed_units == 0
    assert contents(OUT) == contents(WHOLE)


def test_validation_takes_whole_documents_by_its_seed(pack):
    documents = [f"{number} {text}" for number, text in enumerate(data_sets.texts(9000, 5, 120))]
    documents[5] += " long" * 300_000
    Path("a.txt").write_text("\1".join(documents))
    drawn = []
    for seed in (0, 1):
        shards = pack(
            "a.txt", reading={"separator": "\1"}, val_fraction=0.1, seed=seed, force=True, threads=2
        ).shards
        train, val = (texts_of([s for s in shards if s.split == k]) for k in ("train", "val"))
        assert Counter(train + val) == Counter(documents) and 800 < len(val) < 1000
        drawn.append({int(text.split()[0]) for text in val})
    assert len(drawn[0] & drawn[1]) < 150
    assert sorted(drawn[0])[:5] == [10, 42, 54, 74, 80]  # users rely on the same draw


def test_an_empty_validation_split_is_pointed_out(pack):
    Path("a.txt").write_text("One document.")
    pack("a.txt", val_fraction=0.0001)
    assert "drew no document of 1" in pack.said[-1]


@pytest.mark.parametrize(
    ("record", "reason"),
    [('{"text": "cut', "JSON"), ('{"text": null}', "null"), ('{"body": "a"}', "body")],
)
def test_a_bad_row_11_of_1000_is_an_error(pack, record, reason):
    lines = data_sets.json_lines(data_sets.texts(1000)).decode().splitlines()
    lines[10] = record
    Path("a.jsonl").write_text("\n".join(lines))
    with pytest.raises(TokcliError, match=f"a.jsonl, line 11: .*{reason}"):
        pack("a.jsonl")
    assert contents(OUT) == {}
    assert read_manifest(pack("a.jsonl", reading={"skip_bad": True}).manifest).skipped == 1
    assert pack.said[-1].startswith("Skipped 1 bad record or file. The first: a.jsonl, line 11")


def test_a_wrong_field_lists_the_fields_and_does_not_block_the_right_one(pack):
    Path("a.jsonl").write_text('{"id": 1, "doc": {"body": "a"}}\n')
    with pytest.raises(TokcliError, match="the record has: doc, id"):
        pack("a.jsonl")
    assert read_manifest(pack("a.jsonl", reading={"field": "doc.body"}).manifest).tokens == 2


@pytest.mark.parametrize("remedy", ["repair", "skip"])
def test_a_cut_archive_stops_the_job_and_finished_work_is_kept(pack, documents, remedy):
    archive = gzip.compress(data_sets.json_lines(data_sets.texts(2000)))
    Path("data/z.jsonl.gz").write_bytes(archive[:-2000])
    flags = {**SMALL, "format": "megatron"}
    with pytest.raises(TokcliError, match=r"z\.jsonl\.gz is damaged or cut short"):
        pack("data", **flags)
    kept = stamps(OUT)
    assert len(kept) > 10 and not (OUT / "x.manifest.json").exists()
    if remedy == "repair":
        Path("data/z.jsonl.gz").write_bytes(archive)
    flags["reading"] = {"skip_bad": remedy == "skip"}
    assert pack("data", **flags).packed_units == 1
    assert kept.items() <= stamps(OUT).items()
    pack("data", "whole", **flags)
    assert contents(OUT) == contents(WHOLE)


def test_an_input_that_changes_between_parts_is_packed_again(pack):
    Path("data").mkdir()
    for name in "ab":
        Path("data", name).write_text(name * 9)
    pack("data", unit_size=10, part=Part(0, 2))
    Path("data/a").write_text("c" * 9)
    os.utime("data/a", (0, 0))
    assert pack("data", unit_size=10, part=Part(1, 2)).manifest is None
    assert "Work units 0 were packed from other inputs" in pack.said[-1]
    assert texts_of(pack("data", unit_size=10, part=Part(0, 2)).shards) == ["c" * 9, "b" * 9]


@pytest.mark.parametrize("part", [None, Part(0, 2)])
@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ({"shard_size": 4000}, "shard_size=5000, not 4000"),
        ({"tokenizer": "p50k_base"}, "the tokenizer tk1:"),
        ({"format": "npy"}, 'format="bin", not npy'),
        ({"eos": False}, "eos_id=50256"),
        ({"allow_special": True}, "no allow_special"),
    ],
)
def test_other_options_are_refused_until_forced(pack, documents, part, flags, named):
    pack("data", part=part, **SMALL)
    before = contents(OUT)
    for again in (None, Part(1, 2)):
        with pytest.raises(TokcliError, match=f"with {named}.*\n.*force=True"):
            pack("data", part=again, **SMALL | flags)
    assert contents(OUT) == before
    pack("data", force=True, **SMALL | flags)
    pack("data", "whole", **SMALL | flags)
    assert contents(OUT) == contents(WHOLE)


def test_a_finished_job_notices_changed_inputs_and_lost_shards(pack, documents):
    pack("data", **SMALL)
    before = contents(OUT)
    next(OUT.glob("*.bin")).unlink()
    assert pack("data", **SMALL).packed_units and contents(OUT) == before
    Path("data/f.txt").write_text("More.")
    with pytest.raises(TokcliError, match=r"other inputs: data/f\.txt differs"):
        pack("data", **SMALL)
    Path("data/f.txt").unlink()
    written = (OUT / "x.manifest.json").stat().st_mtime_ns
    while Path("data/e.txt").stat().st_ctime_ns <= written:
        Path("data/e.txt").write_text("A short pile.\n")
    with pytest.raises(TokcliError, match=r"data/e\.txt may have changed"):
        pack("data", **SMALL)


def test_output_among_the_inputs_is_not_read(pack, documents):
    pack("data", "data", part=Part(0, 2), **SMALL)
    assert read_manifest(pack("data", "data", **SMALL).manifest).documents == len(documents)
    assert pack("data", "data", **SMALL).packed_units == 0


def test_other_files_beside_the_shards_stay(pack, documents):
    OUT.mkdir()
    others = {"x.bin", "x2_train_000000_00000.bin", "x_train_notes.bin"}
    for name in (*others, "x_val_000099_00000.bin"):
        (OUT / name).write_text("mine")
    pack("data")
    assert {name for name, data in contents(OUT).items() if data == b"mine"} == others


def test_no_document_is_an_error(pack):
    Path("a.jsonl").touch()
    with pytest.raises(TokcliError, match="nothing to pack"):
        pack("a.jsonl")
    assert contents(OUT) == {}


def test_a_newer_unit_record_is_refused_by_name_until_forced(pack, documents):
    pack("data", part=Part(0, 2), **SMALL)
    record = OUT / "x.unfinished/000000.receipt"
    record.write_text(record.read_text().replace('"version": 1', '"version": 2'))
    with pytest.raises(TokcliError, match=r"000000\.receipt is a unit record .* format version 2"):
        pack("data", **SMALL)
    assert read_manifest(pack("data", force=True, **SMALL).manifest).documents == len(documents)


def test_units_of_another_version_are_packed_again(pack, documents, monkeypatch):
    units = pack("data", part=Part(0, 2), **SMALL).units
    monkeypatch.setattr(_native, "__version__", "0.0.1")
    assert pack("data", **SMALL).packed_units == units
    assert "version of tokcli" in pack.said[-1]


def test_strangers_in_the_checkpoint_stay_and_a_killed_job_s_temporary_files_go(pack, documents):
    pack("data", part=Part(0, 2), **SMALL)
    for name in ("000000 (copy).receipt", "notes.txt", "0123456789abcdef.partial"):
        (OUT / "x.unfinished" / name).write_text("mine")
    assert read_manifest(pack("data", **SMALL).manifest).documents == len(documents)
    assert set(contents(OUT / "x.unfinished")) == {"000000 (copy).receipt", "notes.txt"}


def as_released(path, key, **changed):
    fields = json.loads(path.read_text()) | changed
    del fields[key]
    if fields.pop("xxh128", None):
        fields["xxh128"] = digest(fields)
    path.write_text(json.dumps(fields))


def begin_as_released(pack, monkeypatch, skipped=0, **options):
    """Packs the first of two parts, and gives its unit records the form that 0.1.0 wrote."""
    with monkeypatch.context() as patch:
        patch.setattr(_native, "__version__", "0.1.0")
        pack("data", part=Part(0, 2), **options)
    for path in OUT.glob("x.unfinished/*.receipt"):
        as_released(path, "detects_records", skipped=skipped)


@pytest.mark.parametrize(("content", "packed"), [("plain text, too", 60), ('{"text": "ab"}\n', 65)])
def test_records_that_the_first_release_took_for_text_are_found_late_in_a_folder(
    pack, content, packed, monkeypatch
):
    Path("data").mkdir()
    for number in range(120):
        Path(f"data/{number:03}.txt").write_text(
            9 * (content if number >= 110 else "only plain text")
        )
    begin_as_released(pack, monkeypatch, unit_size=135)
    assert pack("data", unit_size=135).packed_units == packed


@pytest.mark.parametrize(
    ("name", "content", "packed"),
    [
        ("a.jsonl", '{"text": "a"}\nbad\n', 1),
        ("a.jsonl", '{"Text": "a"}\n', 2),
        ("a.json", '[{"text": "a"}]', 2),
        ("a.csv", "id,text\n1,a\n", 2),
    ],
)
def test_good_records_that_the_first_release_skipped_are_packed(
    pack, name, content, packed, monkeypatch
):
    Path("data").mkdir()
    for number in "12":
        Path("data", number + name).write_text(content)
    options = {"reading": {"field": "text", "skip_bad": True}, "unit_size": len(content)}
    begin_as_released(pack, monkeypatch, skipped=1, **options)
    assert pack("data", **options).packed_units == packed


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
def test_what_the_first_release_packed_is_kept_unless_it_took_records_for_text(
    pack, name, monkeypatch
):
    Path("data").mkdir()
    for number in "12":
        Path("data", number + name).write_bytes(gzip.compress(b'{"text": "a"}\n' * 9))
    begin_as_released(pack, monkeypatch, unit_size=10)
    assert pack("data", unit_size=10).packed_units == (1 if name == "a.jsonl" else 2)
    as_released(OUT / "x.manifest.json", "skipped_files")
    if name == "a.jsonl":
        assert pack("data", unit_size=10).packed_units == 0
    else:
        with pytest.raises(TokcliError, match=r"holds data/1a\.json as plain text"):
            pack("data", unit_size=10)
