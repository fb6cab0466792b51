"""Shuffling, mixing and limiting."""

import json
from collections import Counter
from itertools import count, permutations
from pathlib import Path

import numpy as np
import pytest

import tokcli
from tests import data_sets, real
from tests.data_sets import contents
from tokcli.engine.errors import TokcliError
from tokcli.tools.pack.checkpoint import Checkpoint
from tokcli.tools.pack.manifest import read_manifest
from tokcli.tools.pack.merge.gather import RunFiles, Spans
from tokcli.tools.pack.merge.merger import Merger
from tokcli.tools.pack.merge.order import Index, in_key_order
from tokcli.tools.pack.merge.runs import RunWriter
from tokcli.tools.pack.reader import decode_packed

OUT, WHOLE = Path("out"), Path("whole")
SMALL = {"shard_size": 5000, "unit_size": 40_000}


def texts_of(result, split="train"):
    tokenizer, folder = real.tokenizer("r50k_base"), Path(result.manifest).parent
    paths = [str(folder / shard.path) for shard in result.shards if shard.split == split]
    if {shard.split for shard in result.shards} == {split}:
        paths = [result.manifest]  # a character may span two shards
    decoded = (decode_packed(tokenizer, path, ending=b"\0", skip_special=True) for path in paths)
    return b"".join(map(b"".join, decoded)).decode().split("\0")[:-1]


def source(name, number, longest=30):
    documents = [f"{name} {at} " + "word " * (at * 7 % longest) for at in range(number)]
    Path(f"{name}.jsonl").write_bytes(data_sets.json_lines(documents))
    return documents


@pytest.mark.parametrize("format", ["bin", "npy", "llmc", "megatron", "nanogpt", "parquet"])
def test_a_shuffle_has_each_document_once(run, documents, small_buffers, format):
    sizes = {"unit_size": 40_000} if format == "nanogpt" else SMALL
    result = run("data", shuffle=True, format=format, **sizes)
    found = texts_of(result)
    assert found != documents and Counter(found) == Counter(documents)
    assert tokcli.pack(verify=result.manifest).tokens == run("data", output="plain/x").tokens
    files = read_manifest(result.manifest).files
    assert set(contents(Path(result.manifest).parent)) == {
        Path(result.manifest).name,
        *(file.path for file in files),
    }


def test_the_order_does_not_depend_on_buffers_threads_or_parts(run, documents, request):
    job = {"shuffle": True, "val_fraction": 0.1, **SMALL}
    run("data", output="whole/x", threads=1, **job)
    request.getfixturevalue("small_buffers")
    for index in (2, 0, 1):
        assert not (OUT / "x.manifest.json").exists()
        run("data", part=(index, 3), threads=3, **job)
    assert contents(OUT) == contents(WHOLE)
    assert run("data", **job).packed_units == 0
    run("data", shuffle_seed=1, force=True, **job)
    assert contents(OUT) != contents(WHOLE)


def test_a_seed_gives_this_order_in_every_version(run):
    result = run(texts=map(str, range(10)), shuffle=True, shuffle_seed=7)
    assert "".join(texts_of(result)) == "8930125764"


def test_every_order_is_equally_likely_across_units(run):
    Path("a.txt").write_text("a\nb\n")
    Path("b.txt").write_text("c\n")
    job = {"lines": True, "unit_size": 4, "shuffle": True, "force": True}
    orders = Counter()
    for seed in range(120):
        run(["a.txt", "b.txt"], shuffle_seed=seed, **job)
        orders[tuple(np.fromfile("out/x_train_000000_00000.bin", "<u2")[::2])] += 1
    assert orders.keys() == set(permutations((64, 65, 66)))
    assert sum((seen - 20) ** 2 / 20 for seen in orders.values()) < 20.5  # χ² at p = 0.001


def test_no_trace_of_the_input_order_is_left(run, small_buffers):
    source("a", 4000)
    found = [int(text.split()[1]) for text in texts_of(run("a.jsonl", shuffle=True, **SMALL))]
    assert abs(np.corrcoef(found, range(4000))[0, 1]) < 0.06
    assert abs(np.corrcoef(found[:-1], found[1:])[0, 1]) < 0.06


@pytest.mark.parametrize("shuffle", [True, False])
def test_documents_longer_than_a_run_stay_whole(run, small_buffers, shuffle):
    documents = ["short", "one long text " * 180_000, "", "b", "another " * 140_000, "", "end"]
    result = run(texts=documents, shuffle=shuffle, max_tokens="1G", eos=False)
    assert Counter(texts_of(result)) == Counter(documents)


def test_validation_is_drawn_by_its_own_seed_and_never_repeated(run):
    source("a", 600), source("b", 40)
    held_out = texts_of(run("a.jsonl", output="plain/x", val_fraction=0.2), "val")
    shuffled = run("a.jsonl", val_fraction=0.2, shuffle=True, shuffle_seed=5)
    assert sorted(texts_of(shuffled, "val")) == sorted(held_out)
    mixed = run("a.jsonl", output="mix/x", mix={"b.jsonl": 1}, val_fraction=0.2, shuffle=True)
    train, val = texts_of(mixed), texts_of(mixed, "val")
    assert len(set(train)) < len(train) and len(set(val)) == len(val)
    assert set(val) > set(held_out) and not set(val) & set(train)


@pytest.mark.parametrize("shuffle", [True, False])
def test_a_mix_has_its_shares_of_tokens_throughout(run, pack, small_buffers, shuffle):
    a, b = source("a", 3000), source("b", 200, 9)
    result = run("a.jsonl", mix="b.jsonl=3", max_tokens="40k", shuffle=shuffle, **SMALL)
    found, count = texts_of(result), real.tokenizer("r50k_base").count
    assert 39_900 < result.tokens <= 40_000
    for quarter in np.array_split(found, 4):
        tokens = Counter()
        for text in quarter:
            tokens[text[0]] += count(str(text)) + 1
        assert tokens["b"] / tokens.total() == pytest.approx(0.75, abs=0.07)
    uses = Counter(found)
    assert {uses[text] for text in a} == {0, 1} and {uses[text] for text in b} == {18, 19}
    if not shuffle:
        taken = [text for text in found if text[0] == "a"]
        assert taken == a[: len(taken)]
    first, second = result.to_dict()["sources"]
    assert (first["path"], first["weight"], second["weight"]) == ("a.jsonl", 1, 3)
    assert second["tokens"] == sum(count(text) + 1 for text in found if text[0] == "b")
    assert pack.said == ["b.jsonl is repeated to fill its share: it is used 18.76 times."]


def test_a_mix_keeps_the_size_of_its_sources_and_a_file_may_leave_its_folder(run):
    Path("data").mkdir()
    for name in "abc":
        source(f"data/{name}", 300)
    whole = run("data", output="plain/x").tokens
    result = run("data", mix={Path("data/c.jsonl"): 3})
    assert [(one.path, one.wanted_tokens) for one in result.sources] == [
        ("data", whole // 4),
        ("data/c.jsonl", whole * 3 // 4),
    ]


@pytest.mark.parametrize("chat", [False, True])
def test_a_source_inside_another_is_listed_once(run, pack, chat):
    Path("data/sub").mkdir(parents=True)
    for path in "data/a.jsonl", "data/sub/b.jsonl":
        Path(path).write_text('{"text": "Hi", "prompt": "Hi", "completion": "Hello"}\n')
    job = {"chat": True, "template": "chatml"} if chat else {}
    result = run("data", "smollm2", mix="data/sub=1", **job)
    inputs = read_manifest(result.manifest).inputs
    assert [one.path for one in inputs] == ["data/a.jsonl", "data/sub/b.jsonl"]
    assert result.documents == 2 and not any("more than once" in line for line in pack.said)


def test_a_file_that_a_link_puts_in_two_sources_is_pointed_out(run, pack):
    Path("data").mkdir()
    source("data/a", 5), source("data/b", 5)
    Path("link").symlink_to("data", target_is_directory=True)
    run("link", mix="data/a.jsonl=1")
    assert "a.jsonl is given more than once" in pack.said[0]


@pytest.mark.parametrize(
    ("weight", "max_tokens", "said"),
    [
        (1, 6006, "b.jsonl is repeated to fill its share: it is used 1,001 times."),
        (1e-9, 300, "b.jsonl gave nothing, since its share is less than one token."),
    ],
)
def test_an_extreme_share_is_said_plainly(run, pack, weight, max_tokens, said):
    source("a", 500)
    Path("b.jsonl").write_bytes(data_sets.json_lines(["two words"]))
    run("a.jsonl", mix={"b.jsonl": weight}, max_tokens=max_tokens)
    assert pack.said == [said]


def test_rows_of_empty_documents_are_nothing_to_pack(run):
    with pytest.raises(TokcliError, match="nothing to pack: every document is empty"):
        run(texts=["", ""], eos=False, seq_len=4)


def test_a_limit_reads_no_more_than_it_needs(run, pack):
    endless = (f"text {number}" for number in count())
    result = run(texts=endless, max_tokens=100, output="endless/x")
    assert texts_of(result) == [f"text {number}" for number in range(33)]
    documents = source("a", 3000)
    alone = run("a.jsonl", output="whole/x", max_tokens="12k", **SMALL)
    assert (alone.packed_units, alone.units) == (2, 7)
    assert texts_of(alone) == documents[: alone.documents]
    for index in range(2):
        run("a.jsonl", part=(index, 2), max_tokens="12k", **SMALL)
    assert contents(OUT) == contents(WHOLE) and not pack.said
    assert texts_of(run("a.jsonl", output="all/x", max_tokens="1M")) == documents
    assert "all of it is used, once" in pack.said[0]


def test_one_long_document_is_cut_to_its_share(run, pack):
    Path("a.txt").write_text(" a" * 5000)
    Path("b.txt").write_text(" b" * 5000)
    result = run(mix={"a.txt": 1, "b.txt": 4}, max_tokens=1000)
    assert texts_of(result) == [" a" * 200, " b" * 800]
    assert "a.txt has long documents, so the last that is used was cut short" in pack.said[0]


def test_a_job_that_stops_in_its_second_step_keeps_its_units(run, documents, monkeypatch):
    job = {"shuffle": True, **SMALL}
    run("data", output="whole/x", **job)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoint, "write_atomic", stopping_at_the_manifest)
        run("data", **job)
    ids = OUT / "x.unfinished/000001-train.ids"
    ids.write_bytes(bytes(ids.stat().st_size))  # as a power cut may leave it
    with pytest.raises(TokcliError, match=r"000001-train\.ids does not match its checksum"):
        run("data", **job)
    assert run("data", **job).packed_units == 1
    assert contents(OUT) == contents(WHOLE)


def stopping_at_the_manifest(checkpoint, path, data, write=Checkpoint.write_atomic):
    if path.endswith(".manifest.json"):
        raise KeyboardInterrupt
    write(checkpoint, path, data)


def test_a_part_that_another_overtakes_in_the_merge_succeeds(run, documents, monkeypatch):
    job = {"shuffle": True, **SMALL}
    run("data", output="whole/x", **job)
    run("data", part="0/2", **job)

    def overtaken(merger, merge=Merger.run):
        monkeypatch.setattr(Merger, "run", merge)
        run("data", part="0/2", **job)
        merge(merger)

    monkeypatch.setattr(Merger, "run", overtaken)
    assert run("data", part="1/2", **job).manifest
    assert contents(OUT) == contents(WHOLE)


def test_a_window_is_read_in_one_range_of_each_run(pack, run, small_buffers, monkeypatch):
    source("a", 2000)
    reads, runs, load, leave = [], [], RunFiles.load, RunWriter.__exit__
    monkeypatch.setattr("tokcli.tools.pack.merge.gather.MAX_LOADED_PIECES", 50)
    monkeypatch.setattr(RunFiles, "load", lambda *call: reads.append(len(call[1])) or load(*call))
    monkeypatch.setattr(RunWriter, "__exit__", lambda w, *no: leave(w, *no) or runs.extend(w.runs))
    run("a.jsonl", shuffle=True, **SMALL)
    assert len(reads) > 10 and max(reads) <= sum(len(one.sizes) for one in runs) < 10


@pytest.mark.parametrize("top_key", [2**63 - 1, 50], ids=["uniform", "tied in the first range"])
def test_runs_are_merged_as_a_stable_sort_of_their_keys(tmp_path, top_key):
    random, indexes, keys = np.random.default_rng(0), [], []
    for number, sizes in enumerate([[900, 1, 300], [2], [40, 700]]):
        own = np.concatenate([np.sort(random.integers(0, top_key, size)) for size in sizes])
        np.column_stack([own, np.arange(len(own)), own]).tofile(path := tmp_path / f"{number}.idx")
        indexes.append(Index(str(path), len(keys), sizes))
        keys += own.tolist()
    merged = Spans.joined(in_key_order(indexes, 50))
    assert merged.starts.tolist() == np.argsort(keys, kind="stable").tolist()
    assert merged.lengths.tolist() == sorted(keys)


def test_groups_of_spans_cut_those_on_their_edges():
    groups = Spans(np.array([10, 0, 50, 30]), np.array([3, 0, 9, 1])).in_groups(4)
    assert [(one.starts.tolist(), one.lengths.tolist()) for one in groups] == [
        ([10, 0, 50], [3, 0, 1]),
        ([51], [4]),
        ([55], [4]),
        ([30], [1]),
    ]


@pytest.mark.parametrize(
    ("keywords", "said"),
    [
        ({"shuffle_seed": 0}, "shuffle_seed needs shuffle=True"),
        ({"mix": "a.jsonl=0"}, "a weight is a number above 0"),
        ({"mix": {"b.jsonl": float("nan")}}, "a weight is a number above 0"),
        ({"mix": {"b.jsonl": "half"}}, "the weight 'half', which is no number"),
        ({"mix": "b.jsonl"}, "takes PATH=WEIGHT"),
        ({"mix": {"b.jsonl": 1, "./b.jsonl": 2}}, "names a source twice"),
        ({"mix": "a.jsonl=2"}, "there is one"),
        ({"mix": "c.jsonl=2"}, "c.jsonl: no such file"),
        ({"mix": "empty.jsonl=2"}, "empty.jsonl has no tokens to train on"),
        ({"mix": "b.jsonl=2", "max_tokens": "1T"}, "repeated over 10,000 times"),
        ({"max_tokens": 0}, "takes a whole number"),
    ],
)
def test_mistakes_leave_nothing_that_blocks_the_next_try(run, keywords, said):
    source("a", 5), source("b", 5), source("empty", 0)
    with pytest.raises(TokcliError, match=said):
        run("a.jsonl", **keywords)
    assert run("a.jsonl", max_tokens="1k").documents == 5


def test_a_weight_can_be_mended_without_encoding_again(run):
    source("a", 500), source("b", 1)
    with pytest.raises(TokcliError, match="repeated over"):
        run("a.jsonl", mix="b.jsonl=1", max_tokens="1M", shuffle=True)
    mended = run("a.jsonl", mix="b.jsonl=0.1", max_tokens="10k", shuffle=True)
    assert mended.wrote_manifest and mended.packed_units == 0


def test_another_order_or_mix_is_refused_until_forced(run):
    source("a", 5), source("b", 5)
    run(mix={"a.jsonl": 1, "b.jsonl": 2}, shuffle=True)
    with pytest.raises(TokcliError, match="packed with other weights in mix"):
        run(mix={"a.jsonl": 1, "b.jsonl": 3}, shuffle=True)
    with pytest.raises(TokcliError, match="packed with shuffle=True"):
        run(["a.jsonl", "b.jsonl"])


def test_the_same_files_in_other_sources_are_another_mix(run):
    Path("data").mkdir()
    source("data/a", 5), source("data/b", 5), source("c", 5)
    run("data", mix="c.jsonl=1")
    assert not run("data", mix="c.jsonl=1").wrote_manifest
    with pytest.raises(TokcliError, match="mixed from other sources"):
        run(["data/a.jsonl", "data/b.jsonl"], mix="c.jsonl=1")


def test_a_plain_job_stores_none_of_the_merge_s_keys(run):
    stored = json.loads(Path(run(texts=["a"]).manifest).read_text())
    assert list(stored["options"])[-2:] == ["skip_bad", "input_format"]
    assert "sources" not in stored and list(stored["shards"][0])[-1] == "index"


def test_a_unit_s_record_does_not_grow_with_the_sources(run):
    mix = {f"{number}.txt": 2 for number in range(100)}
    for name in mix:
        Path(name).write_text("a")
    run(mix=mix, part="0/100")
    assert Path("out/x.unfinished/000000.receipt").read_text().count(".txt") == 1
