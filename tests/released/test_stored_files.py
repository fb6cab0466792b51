"""The release writes every kind of file, and today's code opens it."""

import gzip
import json
import shlex
import shutil
import signal
import time

import pytest

from tests.command import PATIENCE, Command
from tests.promises.files import FILES, ID_FILES, LAYOUTS, PROBE, RECIPES, TOKENIZERS_0_1

_SAMPLES = "train samples --vocab 1500"
_EXTEND = "extend -t bpe.json --add gene --special 'pad=<pad>'"
TOKENIZERS = {
    **TOKENIZERS_0_1,
    "cl100k.json": f"{_SAMPLES} --split cl100k --special 'bos=<s>'",
    "pattern.json": rf"{_SAMPLES} --pattern '\w+|\W' --normalize nfc",
    "no-split.json": f"{_SAMPLES} --split none --max-token-length 8",
    "fallback.json": f"{_SAMPLES} --algo unigram --byte-fallback",
    "bert/": f"{_SAMPLES} --algo wordpiece --lowercase",
    "unigram/": f"{_SAMPLES} --algo unigram",
    "llama/": f"{_SAMPLES} --split sentencepiece --byte-fallback --chat-template llama2",
    "gemma/": f"{_SAMPLES} --chat-template gemma",
    "plain/": _SAMPLES,
    "from-ranks/": "convert -t ranks.tiktoken --to hf",
    "from-pieces/": "convert -t pieces.model --to hf",
    "unigram.model": "convert -t unigram.json --lossy",
    "extended.tiktoken": "extend -t ranks.tiktoken --special '<tool>'",
    "extended.model": "extend -t pieces.model --corpus samples/prose.txt --new 9",
    "resized/": f"{_EXTEND} --weights weights",
}


@pytest.fixture
def today(old):
    """Today's command, in the folder in which the release writes, and with the same cache."""
    return Command(old.folder)


def remove(path):
    shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


def contents(folder, pattern):
    return {path.name: path.read_bytes() for path in folder.glob(pattern) if path.is_file()}


@pytest.mark.parametrize("name", TOKENIZERS)
def test_a_tokenizer_keeps_its_fingerprint_and_its_ids(old, today, name):
    remove(old.folder / name)
    assert old(*shlex.split(TOKENIZERS[name]), "-o", name).code == 0
    chosen = "-t", name, "--expect", old("info", "-t", name, "--json").json["fingerprint"]
    for flags in (["samples"], ["--text", PROBE, "--add-special", "--allow-special"]):
        ids = old("encode", *chosen, *flags).out
        assert ids.strip() and today("encode", *chosen, *flags).out == ids
        assert today("decode", *chosen, input=ids).data == old("decode", *chosen, input=ids).data


@pytest.mark.parametrize("name", [*TOKENIZERS_0_1, *ID_FILES, "text.counts", "baseline.json"])
def test_the_stored_files_are_what_the_release_writes(old, name):
    """So `make test`, which reads only them, tests the real thing."""
    remove(old.folder / name)
    assert old(*shlex.split(RECIPES[name])).code == 0
    pattern = f"{name}/*" if (FILES / name).is_dir() else f"{name}*"
    assert contents(old.folder, pattern) == contents(FILES, pattern) != {}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_finished_shards_verify_decode_and_are_left_alone(old, today, layout):
    job = "pack", "-t", "bpe.json", "samples", "--val-fraction", 0.3, "--shard-size", 4000
    job += "--format", layout, "-o", "out/a"
    assert old(*job).code == 0
    written = contents(old.folder, "out/*")
    reading = "decode", "-t", "bpe.json", "out/a.manifest.json", "--lines"
    assert today("pack", "--verify", "out/a.manifest.json").code == 0
    assert today(*reading).out == old(*reading).out != ""
    assert today(*job).code == 0 and contents(old.folder, "out/*") == written


def write_records(folder, name, copies):
    lines = (folder / "samples" / "prose.txt").read_text("utf-8").splitlines() * copies
    data = "".join(json.dumps({"text": line}) + "\n" for line in lines).encode()
    (folder / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("ending", ["one part of two", "a kill"])
def test_an_unfinished_job_is_finished(old, today, layout, ending):
    write_records(old.folder, "a.jsonl", 1000)
    write_records(old.folder, "b.jsonl.gz", 10)
    job = "pack", "-t", "bpe.json", "a.jsonl", "b.jsonl.gz", "--unit-size", "1M"
    job += "--format", layout, "--val-fraction", 0.1, "--shard-size", "300k", "--threads", 1
    if ending == "a kill":
        with old.start(*job, "-o", "out/a") as process:
            deadline = time.monotonic() + PATIENCE
            while len(list(old.folder.glob("out/a.unfinished/*.receipt"))) < 3:
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.001)
            process.kill()
            assert process.wait() == -signal.SIGKILL
        rest = ()
    else:
        assert old(*job, "-o", "out/a", "--part", "0/2").code == 0
        rest = "--part", "1/2"
    assert not (old.folder / "out/a.manifest.json").exists()
    first = min(old.folder.glob("out/a_train_000000_*"))
    before = first.stat().st_mtime_ns

    assert today(*job, "-o", "out/a", *rest).code == 0
    assert first.stat().st_mtime_ns == before  # it is resumed, and not done again
    assert old(*job, "-o", "whole/a").code == 0
    assert contents(old.folder, "out/a_*") == contents(old.folder, "whole/a_*")
    for command in (today, old):
        assert command("pack", "--verify", "out/a.manifest.json").code == 0


@pytest.mark.parametrize("recipe", ["", "--algo unigram", "--superwords", "--chat-template llama3"])
def test_the_counts_of_a_jobs_parts_add_up(old, today, recipe):
    counting = "train", "samples", *recipe.split(), "--unit-size", "8k", "--save-counts"
    assert old(*counting, "counts/0", "--part", "0/2").code == 0
    assert old(*counting, "counts/1", "--part", "1/2").code == 0
    learning = "train", *recipe.split(), "--vocab", 1500, "--json", "-o"
    from_counts = today(*learning, "a.json", "--counts", "counts").json
    # The tokenizer of a chat template has since been corrected: it has a PAD, and adds no EOS.
    learner = today if "--chat-template" in recipe else old
    assert from_counts["fingerprint"] == learner(*learning, "b.json", "samples").json["fingerprint"]


def test_parts_of_two_versions_are_not_mixed(old, today):
    """As the release ruled, since another version may divide the corpus elsewhere."""
    counting = "train", "samples", "--unit-size", "8k", "--save-counts"
    assert old(*counting, "counts/0", "--part", "0/2").code == 0
    assert today(*counting, "counts/1", "--part", "1/2").code == 0
    assert "version of tokcli" in today("train", "--counts", "counts").error()


@pytest.mark.parametrize("flags", ["samples", "samples --lines --add-special"])
def test_a_baseline_still_guards_its_files(old, today, flags):
    counting = "count", "-t", "bpe.json", *flags.split()
    assert old(*counting, "--save-baseline", "saved.json").code == 0
    check = *counting, "--baseline", "saved.json", "--max-growth", 0
    assert today(*check).code == 0
    with open(old.folder / "samples" / "toy.txt", "a") as file:
        file.write("more")
    assert "toy.txt" in today(*check).error(code=1)
