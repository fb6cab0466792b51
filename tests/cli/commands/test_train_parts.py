import json
from pathlib import Path

import pytest

from tests import data_sets
from tests.training import LANGUAGES
from tokcli.cli import app
from tokcli.engine.errors import TokcliError

UNITS = ("--unit-size", "30k")


@pytest.fixture
def train(tmp_path, monkeypatch):
    """Runs `tokcli train` in this process, beside the folder `data`."""
    monkeypatch.chdir(tmp_path)
    data_sets.mixed_folder(tmp_path / "data")

    def run(*arguments):
        assert app.run(["train", "--vocab", "500", *map(str, arguments)]) == 0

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
        ("--algo", "wordpiece", "--lowercase"),
        ("--split", "sentencepiece", "--byte-fallback"),
        ("--superwords",),
        ("--balance", "0.3"),
        ("--mix", "data/d.txt=5"),
    ],
)
def test_parts_give_the_tokenizer_of_one_process(train, flags):
    train("data", *flags, "-o", "whole.json")
    count_parts(train, 3, "data", *flags, *UNITS)
    train(*flags, "--counts", "counts/2", "--counts", "counts/0", "--counts", "counts/1")
    assert same("whole.json", "tokenizer.json")


def test_fair_parts_and_empty_parts(train):
    Path("eval").mkdir()
    for path in LANGUAGES[:2]:
        Path("eval", path.name).write_bytes(path.read_bytes())
    flags = ("--fair", "--eval", "eval")
    train(*LANGUAGES[:2], *flags, "-o", "whole.json")
    count_parts(train, 4, *LANGUAGES[:2], *flags)
    train(*flags, "--counts", "counts")
    assert same("whole.json", "tokenizer.json")


def test_memory_drops_the_same_pieces(train, capfd):
    Path("data/rare.txt").write_text(" ".join(f"{n:x}".translate(LETTERS) for n in range(400_000)))
    train("data", "--memory", "72M", "-o", "whole.json")
    assert "the threshold is" in capfd.readouterr().err
    count_parts(train, 2, "data", "--unit-size", "200k")
    train("--counts", "counts", "--memory", "72M")
    assert same("whole.json", "tokenizer.json")


LETTERS = str.maketrans("0123456789", "ghijklmnop")


def test_the_counts_of_several_corpora_join_and_bring_their_split(train, capfd):
    train("data/a.jsonl", "data/d.txt", "--split", "gpt2", "-o", "whole.json")
    train("data/a.jsonl", "--split", "gpt2", "--save-counts", "a.counts")
    count_parts(train, 2, "data/d.txt", "--split", "gpt2", *UNITS)
    assert not Path("tokenizer.json").exists()
    train("--counts", "a.counts", "--counts", "counts")
    assert same("whole.json", "tokenizer.json")
    assert "--split is gpt2, not o200k" in capfd.readouterr().err


def test_the_layout_of_the_file(cli, tmp_path):
    assert cli("train", "--save-counts", "a", "--json", input="to be to be").json["pieces"] == 3
    line, _, body = (tmp_path / "a").read_bytes().partition(b"\n")
    header = json.loads(line)
    assert (header["format"], header["version"]) == ("tokcli-counts", 1)
    assert body == b"".join(
        count.to_bytes(8, "little") + len(piece).to_bytes(4, "little") + piece
        for piece, count in ((b" be", 2), (b" to", 1), (b"to", 1))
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
    Path("newer").write_bytes(last.replace(b'"version": 1', b'"version": 2'))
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
        (("newer",), "format version 2, and this tokcli reads up to version 1"),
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
        (("--save-counts", "data/a.jsonl"), "would be part of the corpus"),
    ],
)
def test_mistakes(train, flags, said):
    with pytest.raises(TokcliError, match=said):
        train("data", *flags)
