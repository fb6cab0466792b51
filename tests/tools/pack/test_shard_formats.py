import importlib.util
import struct
import sys
from itertools import accumulate
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from tests import data_sets, real
from tokcli.engine.errors import TokcliError
from tokcli.tools.pack.reader import decode_packed
from tokcli.tools.pack.shard_formats import id_type
from tokcli.tools.pack.verification import verify

FIRST = Path("out/x_train_000000_00000")
IDS = {
    "r50k_base": ("H", [464, 2068, 7586, 21831, 50256, 50256, 64, 50256]),
    "o200k_base": ("I", [976, 4853, 19705, 68347, 199999, 199999, 64, 199999]),
}


@pytest.fixture
def three(pack):
    Path("three.jsonl").write_bytes(data_sets.json_lines(["The quick brown fox", "", "a"]))
    return "three.jsonl"


def body(tokenizer):
    code, ids = IDS[tokenizer]
    return struct.pack(f"<8{code}", *ids)


@pytest.mark.parametrize("tokenizer", IDS)
def test_bin_is_bare_ids_with_their_ends_beside_them(pack, three, tokenizer):
    pack(three, tokenizer=tokenizer)
    assert FIRST.with_suffix(".bin").read_bytes() == body(tokenizer)
    assert FIRST.with_suffix(".ends").read_bytes() == struct.pack("<3Q", 5, 6, 8)


@pytest.mark.parametrize(("tokenizer", "kind"), [("r50k_base", "<u2"), ("o200k_base", "<u4")])
def test_numpy_maps_npy(pack, three, tokenizer, kind):
    pack(three, tokenizer=tokenizer, format="npy")
    array = np.load(FIRST.with_suffix(".npy"), mmap_mode="r")
    assert (array.dtype, array.tolist()) == (kind, IDS[tokenizer][1])


@pytest.mark.parametrize(
    ("tokenizer", "marks"), [("r50k_base", (20240520, 1)), ("o200k_base", (20240801, 7))]
)
def test_llmc_header(pack, three, tokenizer, marks):
    pack(three, tokenizer=tokenizer, format="llmc")
    header = struct.pack("<256i", *marks, 8, *[0] * 253)
    assert FIRST.with_suffix(".bin").read_bytes() == header + body(tokenizer)


@pytest.mark.parametrize(
    ("tokenizer", "code", "width"), [("r50k_base", 8, 2), ("o200k_base", 4, 4)]
)
def test_megatron_index(pack, three, tokenizer, code, width):
    pack(three, tokenizer=tokenizer, format="megatron")
    assert FIRST.with_suffix(".bin").read_bytes() == body(tokenizer)
    assert FIRST.with_suffix(".idx").read_bytes() == b"MMIDIDX\0\0" + struct.pack(
        "<QBQQ3i3q4q", 1, code, 3, 4, 5, 1, 2, 0, 5 * width, 6 * width, 0, 1, 2, 3
    )


def test_the_width_follows_the_largest_id():
    assert [id_type("bin", last) for last in (65_535, 65_536)] == ["uint16", "uint32"]
    assert [id_type("megatron", size - 1) for size in (65_499, 65_500)] == ["uint16", "int32"]


@pytest.fixture(scope="module")
def megatron():
    """Megatron-Core's own reader. What it imports is stubbed, since reading uses none of it."""
    path = real.package("megatron-core") / "megatron/core/datasets/indexed_dataset.py"
    stubs = {
        name: mock.MagicMock()
        for name in ("torch", "megatron", "megatron.core.utils", "megatron.core.msc_utils")
    }
    stubs["megatron.core.msc_utils"].MultiStorageClientFeature.is_enabled = lambda: False
    stubs["torch"].utils.data.Dataset = object
    storage = mock.MagicMock(is_object_storage_path=lambda path: False)
    stubs["megatron.core.datasets.object_storage_utils"] = storage
    spec = importlib.util.spec_from_file_location("indexed_dataset", path)
    module = importlib.util.module_from_spec(spec)
    with mock.patch.dict(sys.modules, stubs):
        spec.loader.exec_module(module)
    return module


@pytest.mark.parametrize("name", IDS)
def test_megatron_reads_every_document(pack, documents, megatron, name):
    tokenizer = real.tokenizer(name)
    shards = pack(
        "data", tokenizer=name, format="megatron", shard_size=9000, unit_size=70_000
    ).shards
    found = []
    for shard in shards:
        data_set = megatron.IndexedDataset(f"out/{shard.path}".removesuffix(".bin"))
        found += [data_set[index].tolist() for index in range(len(data_set))]
        assert data_set.document_indices.tolist() == list(range(len(data_set) + 1))
        assert sum(data_set.sequence_lengths[:-1]) < 9000
    assert len(shards) > 8
    assert found == [[*tokenizer.encode(text), tokenizer.roles["eos"]] for text in documents]


def test_megatron_writes_the_same_bytes(pack, megatron):
    count = 70_000  # more than the index is made of at a time
    Path("a.txt").write_text("a\na a\n" * (count // 2))
    pack("a.txt", reading={"lines": True}, format="megatron")
    writer = megatron._IndexWriter("theirs.idx", np.uint16)
    with writer:
        writer.write([2, 3] * (count // 2), None, list(range(count + 1)))
    assert FIRST.with_suffix(".idx").read_bytes() == Path("theirs.idx").read_bytes()


@pytest.mark.parametrize("eos", [True, False])
@pytest.mark.parametrize("size", [1, 4, 5, 6, 8])
def test_shards_are_full_and_keep_the_ends(pack, three, size, eos):
    shards = pack(three, shard_size=size, eos=eos).shards
    total = 8 if eos else 5
    assert [s.tokens for s in shards] == [min(size, total - at) for at in range(0, total, size)]
    starts = accumulate((shard.tokens for shard in shards), initial=0)
    ends = [
        start + end
        for shard, start in zip(shards, starts, strict=False)
        for end in np.fromfile(f"out/{shard.index.path}", "<u8").tolist()
    ]
    assert ends == ([5, 6, 8] if eos else [4, 4, 5])


@pytest.mark.parametrize("format", ["bin", "npy", "llmc", "megatron"])
@pytest.mark.parametrize("name", IDS)
def test_every_format_verifies_and_decodes(pack, documents, format, name):
    pack("data", tokenizer=name, format=format, shard_size=7001, unit_size=50_000)
    assert verify("out/x.manifest.json").documents == len(documents)
    texts = decode_packed(
        real.tokenizer(name), "out/x.manifest.json", ending=b"\0", skip_special=True
    )
    assert b"".join(texts).decode().split("\0") == [*documents, ""]


def test_bos_and_eos(pack, three):
    pack(three, tokenizer="mistral-v1", bos=True)
    assert np.fromfile(FIRST.with_suffix(".bin"), "<u2").tolist()[-5:] == [1, 2, 1, 264, 2]
    with pytest.raises(TokcliError, match="Give eos_id=102 for its SEP"):
        pack(three, "bert", tokenizer="bert")
    with pytest.raises(TokcliError, match="bos_id=50257 is not an ID"):
        pack(three, "far", bos=50257)
    pack(three, "zero", bos=0, eos=1)
    assert np.fromfile("zero/x_train_000000_00000.bin", "<u2").tolist()[-3:] == [0, 64, 1]


@pytest.mark.parametrize("block_tokens", [1, 2, 3, 1000])
@pytest.mark.parametrize("name", ["r50k_base", "mistral-v1", "bert"])
def test_decoding_does_not_depend_on_the_blocks(pack, monkeypatch, name, block_tokens):
    documents = ["", "one two three four five six seven", "", "", "", "", "eight", "nine ten", ""]
    Path("a.jsonl").write_bytes(data_sets.json_lines(documents))
    first, *_ = pack("a.jsonl", tokenizer=name, eos=False, shard_size=4).shards
    monkeypatch.setattr("tokcli.tools.pack.reader._BLOCK_TOKENS", block_tokens)

    def decoded(path):
        return b"".join(decode_packed(real.tokenizer(name), path, ending=b"|")).decode()

    assert decoded("out/x.manifest.json").split("|") == [*documents, ""]
    assert decoded(f"out/{first.path}") == "|one two three four"
