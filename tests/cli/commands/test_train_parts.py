import json
import os
import resource
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import xxhash

from tests import data_sets
from tests.caps import capped
from tests.data_sets import contents
from tests.training import LANGUAGES, PROSE
from tokcli import _native
from tokcli.cli import app
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.errors import TokcliError
from tokcli.render.common.flags import with_flags
from tokcli.tools.train import job, learner

UNITS = ("--unit-size", "30k")


@pytest.fixture
def train(tmp_path, monkeypatch):
    """Runs `tokcli train` in this process, beside the folder `data`. Errors read as it prints."""
    monkeypatch.chdir(tmp_path)
    data_sets.mixed_folder(tmp_path / "data")

    def run(*arguments):
        try:
            assert app.run(["train", "--vocab", "500", *map(str, arguments)]) == 0
        except TokcliError as error:
            raise TokcliError(with_flags(error)) from error

    return run


def count_parts(train, parts, *arguments, folder="counts"):
    for part in range(parts):
        train(*arguments, "--part", f"{part}/{parts}", "--save-counts", f"{folder}/{part}")


def same(*paths):
    return len({Path(path).read_bytes() for path in paths}) == 1


@pytest.mark.parametrize(
    "flags",
    [
        (),
        ("--algo", "unigram"),
        ("--algo", "shortest", "--balance", "0.5"),
        ("--algo", "wordpiece", "--lowercase"),
        ("--split", "sentencepiece", "--byte-fallback"),
        ("--superwords",),
        ("--phrases", "--balance", "0.3"),
        ("--balance", "0.3"),
        ("--mix", "data/d.txt=5"),
    ],
)
def test_parts_give_the_tokenizer_of_one_process(train, flags):
    train("data", *flags, "-o", "whole.json")
    count_parts(train, 3, "data", *flags, *UNITS)
    train(*flags, "--counts", "counts/2", "--counts", "counts/0", "--counts", "counts/1")
    assert same("whole.json", "tokenizer.json")


def test_phrases_refuse_counts_that_hold_no_sample(train):
    count_parts(train, 1, "data")
    with pytest.raises(TokcliError, match="holds no sample of lines"):
        train("--phrases", "--counts", "counts")


def test_fair_parts_and_empty_parts(train):
    Path("eval").mkdir()
    for path in LANGUAGES[:2]:
        Path("eval", path.name).write_bytes(path.read_bytes())
    flags = ("--fair", "--eval", "eval")
    train(*LANGUAGES[:2], *flags, "-o", "whole.json")
    count_parts(train, 4, *LANGUAGES[:2], *flags)
    train(*flags, "--counts", "counts")
    assert same("whole.json", "tokenizer.json")


def test_memory_keeps_the_same_pretokens(train, capfd):
    Path("data/rare.txt").write_text(" ".join(f"{n:x}".translate(LETTERS) for n in range(400_000)))
    train("data", "--memory", "76M", "-o", "whole.json")
    assert "the threshold is" in capfd.readouterr().err
    count_parts(train, 2, "data", "--unit-size", "200k")
    train("--counts", "counts", "--memory", "76M")
    assert same("whole.json", "tokenizer.json")


def test_the_first_skipped_record_is_the_first_that_was_read(train, capfd):
    lines = ["{" if number in (51, 10_051) else '{"text": "a"}' for number in range(1, 11_000)]
    Path("bad.jsonl").write_text("\n".join(lines))
    train("bad.jsonl", "--skip-bad", "--part", "0/1", "--unit-size", "50k", "--save-counts", "c")
    assert "line 51" in capfd.readouterr().err


LETTERS = str.maketrans("0123456789", "ghijklmnop")


def test_the_counts_of_several_corpora_join_and_bring_their_split(train, capfd):
    train("data/a.jsonl", "data/d.txt", "--split", "gpt2", "-o", "whole.json")
    train("data/a.jsonl", "--split", "gpt2", "--save-counts", "a.counts")
    count_parts(train, 2, "data/d.txt", "--split", "gpt2", *UNITS)
    assert not Path("tokenizer.json").exists()
    train("--counts", "a.counts", "--counts", "counts")
    assert same("whole.json", "tokenizer.json")
    assert "--split is gpt2, not o200k" in capfd.readouterr().err


def test_counts_bring_their_splitting_to_the_shortest_path(train):
    flags = ("--algo", "shortest", "--isolate-newlines")
    train("data/d.txt", *flags, "--memory", "150M", "-o", "whole.json")
    train("data/d.txt", *flags, "--save-counts", "d.counts")
    train("--counts", "d.counts", "--algo", "shortest", "--memory", "150M")
    assert same("whole.json", "tokenizer.json")


def test_the_layout_of_the_file(cli, tmp_path):
    assert cli("train", "--save-counts", "a", "--json", input="to be to be").json["pieces"] == 3
    data = (tmp_path / "a").read_bytes()
    assert data[-16:] == xxhash.xxh3_128_digest(data[:-16])
    line, _, body = data[:-16].partition(b"\n")
    header = json.loads(line)
    assert (header["format"], header["version"]) == ("tokcli-counts", 1)
    assert body == b"".join(
        count.to_bytes(8, "little") + len(pretoken).to_bytes(4, "little") + pretoken
        for pretoken, count in ((b" be", 2), (b" to", 1), (b"to", 1))
    )


def test_counts_that_do_not_belong_together_are_refused(train):
    count_parts(train, 3, "data", *UNITS)
    train("data", *UNITS, "--part", "2/4", "--save-counts", "quarter")
    train("data", "--part", "2/3", "--save-counts", "coarse")
    train("data", *UNITS, "--part", "2/3", "--save-counts", "gpt2", "--split", "gpt2")
    train("data", "--save-counts", "all")
    Path("data/e.txt").write_text("Changed.")
    train("data", *UNITS, "--part", "2/3", "--save-counts", "changed")
    last = Path("counts/2").read_bytes()
    Path("copy").write_bytes(last)
    Path("cut").write_bytes(last[:-1])
    Path("flipped").write_bytes(last[:-1] + bytes([last[-1] ^ 1]))
    Path("newer").write_bytes(last.replace(b'"version": 1', b'"version": 3'))
    for others, said in [
        ((), "Part 2 is missing from the 3"),
        (("counts/2", "copy"), "Part 2/3 is repeated: counts/2 and copy"),
        (("counts/2", "counts/2"), "is repeated"),
        (("counts/2", "all"), "split differently: part 0/1 and part 0/3"),
        (("quarter",), "split differently: part 2/4"),
        (("coarse",), "split differently: another --unit-size"),
        (("gpt2",), "split differently from counts/0: --split is gpt2, not o200k"),
        (("changed",), "Part 2 is missing.*\n.*same names and sizes"),
        (("cut",), "cut is damaged"),
        (("flipped",), "flipped is damaged"),
        (("newer",), "format version 3, and this tokcli reads up to version 2"),
        (("data/a.jsonl",), "is not a counts file"),
    ]:
        with pytest.raises(TokcliError, match=said):
            train(
                *(word for path in ("counts/0", "counts/1", *others) for word in ("--counts", path))
            )
    for flags, said in [
        (("--split", "cl100k"), "--split is o200k, not cl100k"),
        (("--special", "<pad>"), "--special is"),
        (("--balance", "0.5"), "does not keep its sources apart"),
        (("--sweep", "300,400"), "Add --eval"),
        (("data",), "takes the place of a corpus"),
    ]:
        with pytest.raises(TokcliError, match=said):
            train("--counts", "counts", *flags)
    assert not Path("tokenizer.json").exists()


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (("--part", "0/2"), "Add --save-counts"),
        (("--save-counts", "a", "-o", "b.json"), "writes no tokenizer"),
        (("--mix", "more=2", "--save-counts", "more/a"), "would be part of the corpus"),
        (("--save-counts", "data/a.jsonl"), "would be part of the corpus"),
    ],
)
def test_mistakes(train, flags, said):
    with pytest.raises(TokcliError, match=said):
        train("data", *flags)


def test_parts_of_two_versions_are_refused_but_whole_counts_serve_any(train, monkeypatch):
    train("data/e.txt", "--save-counts", "whole")
    train("data", *UNITS, "--part", "0/2", "--save-counts", "counts/0")
    monkeypatch.setattr(_native, "__version__", "9.0.0")
    train("data", *UNITS, "--part", "1/2", "--save-counts", "counts/1")
    with pytest.raises(TokcliError, match="version of tokcli"):
        train("--counts", "counts")
    train("--counts", "whole")


def test_the_tokenizer_never_replaces_its_counts(train):
    train("data", "--save-counts", "counts/all.json")
    with pytest.raises(TokcliError, match="also an input"):
        train("--counts", "counts", "-o", "counts/all.json")


def test_counts_replace_another_kind_of_file_only_by_force(train):
    with pytest.raises(TokcliError, match=r"data/e\.txt exists, and holds no counts"):
        train("data/d.txt", "--save-counts", "data/e.txt")  # the name of the file was forgotten
    assert Path("data/e.txt").read_text() == "A short file.\n"
    train("data/d.txt", "--save-counts", "data/e.txt", "--force")
    train("data/d.txt", "--save-counts", "data/e.txt")


def test_a_full_disk_or_a_kill_leaves_the_earlier_counts(cli, tmp_path):
    assert cli("train", "--text", "old", "--save-counts", "counts/0").out
    before = contents(tmp_path / "counts")
    command = ("train", PROSE, "--save-counts", "counts/0")

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    assert cli(*command, preexec_fn=little_room).error().startswith("Cannot write counts/0")
    assert contents(tmp_path / "counts") == before

    # Python ignores the signal of that limit. Left to itself, it kills in the middle of the write.
    killed = "from signal import *; signal(SIGXFSZ, SIG_DFL); import tokcli.__main__ as m; m.main()"
    arguments = [sys.executable, "-B", "-c", killed, *command]
    ended = subprocess.run(arguments, cwd=tmp_path, preexec_fn=little_room, check=False)
    assert ended.returncode == -signal.SIGXFSZ
    assert (tmp_path / "counts/0").read_bytes() == before["0"]
    assert cli("train", "--counts", "counts", "--json").json["bytes"] == 3


def test_a_huge_file_or_a_pipe_is_refused_at_once(cli, tmp_path):
    with open(tmp_path / "huge", "wb") as file:
        file.truncate(20 << 30)
    os.mkfifo(tmp_path / "pipe")
    assert "is not a counts file" in cli("train", "--counts", "huge", **capped()).error()
    assert "a folder or a pipe" in cli("train", "--counts", "pipe", **capped()).error()


def test_learning_from_counts_leaves_the_main_thread_to_ctrl_c(train, monkeypatch):
    def interrupted(*_):
        assert threading.current_thread() is not threading.main_thread()
        os.kill(os.getpid(), signal.SIGINT)
        ended.wait()  # as a long native call would

    ended = threading.Event()
    train("data/e.txt", "--save-counts", "a")
    monkeypatch.setattr(learner, "learn", interrupted)
    with pytest.raises(KeyboardInterrupt):
        job.run(InputOptions(), counts=["a"])
    ended.set()
    assert not Path("tokenizer.json").exists()


def test_the_first_fault_of_a_part_is_the_one_named(cli, tmp_path):
    (tmp_path / "a.jsonl").write_text(('{"text": "a b"}\n' * 8 + "bad\n") * 20)
    flags = "--skip-bad --part 0/1 --unit-size 200 --save-counts a.counts"
    assert "The first: a.jsonl, line 9:" in cli("train", "a.jsonl", *flags.split()).err
