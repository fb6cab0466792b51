"""`tokcli train`, as a user runs it."""

import json
import os
import random
import signal
import string
import subprocess
import sys

import pytest

import tokcli
from tests.caps import capped
from tests.command import SCRIPT
from tests.training import LANGUAGES, PROSE, TOY
from tokcli.render.common.tokens import cells

TEXTBOOK = (TOY, "--split", "whitespace", "--alphabet", "chars")


def test_it_writes_the_default_file_which_encode_then_uses(cli, tmp_path):
    summary = cli("train", PROSE, "--vocab", 500).out
    assert "500 tokens = 1 special + 256 bytes + 243 merges" in summary
    assert "Lossless       yes" in summary
    ids = cli("encode", "--text", "the river").out.split()
    assert list(map(int, ids)) == tokcli.train([PROSE], vocab=500).encode("the river")
    assert os.listdir(tmp_path) == ["tokenizer.json"]


def test_the_default_file_is_replaced_only_by_force(cli, tmp_path):
    (tmp_path / "tokenizer.json").write_text("mine")
    assert "--force" in cli("train", "never-read.txt").error()
    assert (tmp_path / "tokenizer.json").read_text() == "mine"
    assert cli("train", TOY, "--force", "--json").json["path"] == "tokenizer.json"


def test_it_says_when_a_setting_keeps_the_file_from_being_the_default(cli):
    result = cli("train", TOY, env={"TOKCLI_TOKENIZER": "gpt2"})
    assert result.code == 0 and "TOKCLI_TOKENIZER names another tokenizer" in result.err


def test_a_pipe_and_records_give_what_the_file_gives(cli, tmp_path):
    text = PROSE.read_text("utf-8")
    (tmp_path / "a.jsonl").write_text(json.dumps({"text": text, "other": "zzzz"}))
    reports = [
        cli("train", source, "--vocab", 400, "--force", "--json", input=text).json
        for source in (PROSE, "-", "a.jsonl")
    ]
    fingerprint = tokcli.load(tmp_path / "tokenizer.json").fingerprint
    assert [report["fingerprint"] for report in reports] == [fingerprint] * 3


def test_transformers_loads_the_folder_with_its_roles(cli, tmp_path):
    from transformers import AutoTokenizer

    for name, flags in {"bpe": ["--special", "bos=<s>"], "bert": ["--algo", "wordpiece"]}.items():
        assert cli("train", PROSE, "--vocab", 500, *flags, "-o", f"new/{name}").code == 0
        theirs = AutoTokenizer.from_pretrained(tmp_path / "new" / name)
        ours = tokcli.load(tmp_path / "new" / name)
        assert theirs("The river, 日本").input_ids == ours.encode(
            "The river, 日本", add_special=True
        )
        roles = theirs.bos_token or theirs.cls_token, theirs.pad_token
        assert roles == {"bpe": ("<s>", "<|endoftext|>"), "bert": ("[CLS]", "[PAD]")}[name]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.txt"], "missing.txt: no such file"),
        (["empty.txt"], "no text"),
        ([TOY, "--pattern", "("], "not valid"),
        ([TOY, "--algo", "lzw"], "--algo is one of"),
        ([TOY, "--sweep", "4,000"], "--sweep takes sizes"),
        ([TOY, "--memory", "lots"], "--memory takes a whole number"),
        ([TOY, "--mix", "a.txt"], "PATH=WEIGHT"),
        ([TOY, "--dim", 8], "--sweep"),
        ([TOY, "--eval", "missing.txt"], "missing.txt: no such file"),
        (["-", "--sweep", "300,400"], "--eval"),
        (["old.json"], "also an input"),
        (["."], "also an input"),
    ],
)
def test_a_failure_leaves_the_earlier_file(cli, tmp_path, arguments, message):
    (tmp_path / "empty.txt").touch()
    (tmp_path / "old.json").write_text("mine")
    assert message in cli("train", *arguments, "-o", "old.json").error()
    assert sorted(os.listdir(tmp_path)) == ["empty.txt", "old.json"]
    assert (tmp_path / "old.json").read_text() == "mine"


def test_an_output_that_cannot_be_written_is_an_error(cli):
    assert "no writable folder" in cli("train", "never-read.txt", "-o", "no/such.json").error()
    if os.path.exists("/dev/full"):
        assert "No space left" in cli("train", TOY, "-o", "/dev/full").error()


@pytest.mark.parametrize(
    ("sign", "code"), [(signal.SIGINT, 130), (signal.SIGHUP, 129), (signal.SIGKILL, -9)]
)
def test_a_signal_leaves_no_file_and_no_spilled_counts(cli, tmp_path, sign, code):
    with cli.start("train", "--memory", "200M", env={"TMPDIR": str(tmp_path)}) as process:
        process.stdin.write(b"some words " * 500_000)  # returns only once it is being read
        process.send_signal(sign)
        assert process.wait(60) == code
    assert os.listdir(tmp_path) == []


@pytest.mark.skipif(sys.platform != "linux", reason="peak memory is read as Linux reports it")
@pytest.mark.parametrize("others", [b"     \n", b"aeiouy"], ids=["words", "one run"])
def test_the_memory_cap_holds(tmp_path, others):
    letters = string.ascii_lowercase.encode() + others
    (tmp_path / "noise.txt").write_bytes(
        random.Random(0).randbytes(12_000_000).translate(letters * 8)
    )
    # A small parent, since a child's peak starts at its parent's size.
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)"
    )
    command = [SCRIPT, "train", "noise.txt", "--vocab", "4000", "--memory", "76M", "--json"]
    out = subprocess.check_output([sys.executable, "-c", measure, *command], cwd=tmp_path)
    report, peak = out.splitlines()
    assert json.loads(report)["threshold"] > 1 and json.loads(report)["vocab_size"] == 4000
    assert int(peak) <= 76_000_000


@pytest.mark.parametrize(
    ("letters", "flags", "longest"),
    [
        ("a", (), 65_536),
        (string.ascii_letters, ("--algo", "wordpiece", "--score", "ratio"), 100),
    ],
)
def test_one_endless_word_makes_no_endless_tokens(cli, tmp_path, letters, flags, longest):
    (tmp_path / "a.txt").write_text("".join(random.Random(0).choices(letters, k=200_000)))
    assert cli("train", "a.txt", *flags, "--json", **capped(megabytes=500)).json["documents"] == 1
    tokens = json.loads((tmp_path / "tokenizer.json").read_text())["model"]["vocab"]
    assert max(len(token.removeprefix("##")) for token in tokens) == longest


def test_the_trace_shows_ties_words_and_the_merge_table(cli):
    lines = [
        " ".join(line.split())
        for line in cli("train", *TEXTBOOK, "--trace", "--max-merges", 4).out.splitlines()
    ]
    steps = [line.rstrip("─ ") for line in lines if line.startswith("Step") and "→" in line]
    assert steps == [
        "Step 1 e + s → es a tie of 2 pairs",
        "Step 2 es + t → est",
        "Step 3 l + o → lo a tie of 2 pairs",
        "Step 4 lo + w → low",
    ]
    assert "▸ e + s 9 ━━━━━━━━ 6 n e w [es] t" in lines
    assert {"1 e + s es 9", "2 es + t est 9", "3 l + o lo 7", "4 lo + w low 7"} <= set(lines)


def test_a_long_trace_stops_early_says_so_and_changes_nothing(cli):
    traced = cli("train", PROSE, "--vocab", 400, "--end-of-word", "</w>", "--trace").out
    assert "These are the first 20 of" in traced and "Textbooks" in traced
    report = cli("train", PROSE, "--vocab", 400, "--trace", "--force", "--json").json
    assert report["fingerprint"] == tokcli.train([PROSE], vocab=400).fingerprint
    assert report["trace"][0]["token"] == " t"


def test_the_unigram_trace_shrinks_to_the_size(cli):
    rounds = cli("train", PROSE, "--algo", "unigram", "--vocab", 500, "--trace", "--json").json[
        "trace"
    ]
    assert [one["size"] - one["pruned"] for one in rounds[:-1]] == [o["size"] for o in rounds[1:]]
    assert rounds[-1]["size"] == 500 - 258
    assert rounds[0]["likelihood"] > rounds[-1]["likelihood"]


def test_a_sweep_evaluates_each_size_and_saves_the_largest(cli):
    english = next(path for path in LANGUAGES if path.stem == "eng")
    report = cli(
        "train", PROSE, "--sweep", "600,300", "--dim", 10, "--eval", english, "--json"
    ).json
    text = english.read_text("utf-8")
    expected = [(n, n * 10, tokcli.train([PROSE], vocab=n).count(text)) for n in (300, 600)]
    rows = [(r["vocab_size"], r["embedding_parameters"], r["tokens"]) for r in report["sweep"]]
    assert rows == expected
    assert (report["vocab_size"], report["eval"][0]["tokens"]) == (600, expected[1][2])


@pytest.mark.parametrize("columns", [50, 80])
def test_every_view_fits_the_terminal_and_obeys_no_text(cli, tmp_path, columns):
    (tmp_path / "\x1b[2J.txt").write_text("\x1b[31m[bold]\u202e" * 900)
    flags = ["--balance", 0, "--trace", "--sweep", "300,400,900", "--color", "never"]
    result = cli.terminal("train", "\x1b[2J.txt", *LANGUAGES[:3], *flags, "-q", columns=columns)
    assert "\x1b" not in result.out and "\u202e" not in result.out
    assert "evaluated on the corpus itself" in result.out and result.out.count("●") == 3
    drawn = [line for line in result.out.splitlines() if not line.startswith("warning")]
    assert max(map(cells, drawn)) <= columns


def test_builtin_has_the_default_settings():
    builtin, fresh = tokcli.load("builtin"), tokcli.train([TOY]).spec
    assert (builtin.vocab_size, builtin.roles) == (32_000, {"eos": 0})
    for step in ("added", "normalizers", "pre_tokenizers", "post", "decoders"):
        assert getattr(builtin.spec, step) == getattr(fresh, step)
