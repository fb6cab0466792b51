import json
import os
import pty
import select
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests import real
from tests.command import PATIENCE, SCRIPT

PROSE = (Path(__file__).parents[3] / "sample_corpora" / "prose.txt").read_bytes()
FOX = [464, 2068, 7586, 21831]


def encoder(cli, name):
    ref = real.model_folder(name) if name in real.HUB else real.tokenizer_file(name)
    return lambda *arguments, **settings: cli("encode", "-t", ref, *arguments, **settings)


@pytest.fixture
def gpt2(cli):
    return encoder(cli, "gpt2")


@pytest.fixture
def bert(cli):
    return encoder(cli, "bert")


def test_it_works_offline_in_an_empty_folder(cli):
    encoded = cli("encode", "--offline", input="hello\n")
    assert "builtin" in encoded.err
    assert cli("decode", "--offline", "-q", input=encoded.out).out == "hello\n"


def test_text_stays_as_it_is(gpt2, tmp_path):
    (tmp_path / "in").write_bytes(b"\xef\xbb\xbfone\r\ntwo")
    assert gpt2("in").out == gpt2(input="one\r\ntwo").out == "505 201 198 11545\n"
    assert gpt2("in", "--newlines", "lf").out == "505 198 11545\n"
    assert gpt2("in", "-", "--lines", input="\none\n").out == "505\n11545\n\n505\n"
    assert gpt2().out == "\n"


def test_special_tokens(gpt2, bert):
    assert gpt2("--text", "a<|endoftext|>b").out == "64 27 91 437 1659 5239 91 29 65\n"
    assert gpt2("--text", "a<|endoftext|>b", "--allow-special").out == "64 50256 65\n"
    result = bert("--text", "Héllo, unaffable 世界", "--add-special", "-q")
    assert result.out == "101 7592 1010 14477 20961 3468 1745 100 102\n"
    assert (
        result.err
        == "warning: The tokenizer gave its unknown token 1 time, so some text is lost.\n"
    )


def test_dropped_bytes_get_one_warning(cli):
    result = encoder(cli, "smollm2")("--lines", "-q", input="a\x04b\n" * 3)
    assert result.out == "81 82\n" * 3
    assert result.err.count("\n") == 1 and "dropped 3 bytes" in result.err


def test_text_formats(gpt2):
    assert gpt2("--text", "да are🦜", "-f", "pieces").json[2] == "Ġare"
    assert gpt2("--text", "да are🦜", "-f", "tokens").json[:4] == ["д", "а", " are", "\\xf0\\x9f"]
    assert gpt2("--text", "\x1b\x7f", "-f", "tokens").out.isascii()
    fingerprint = real.tokenizer("gpt2").fingerprint
    assert gpt2("--json", input="The quick brown fox").json == {
        "tokenizer": fingerprint,
        "ids": FOX,
    }


def test_offsets(gpt2):
    chars = gpt2("--text", "a🦜", "--offsets", "chars").json
    assert (chars["offsets"], chars["unit"]) == ([[0, 1], [1, 2], [1, 2], [1, 2]], "chars")
    assert gpt2("--text", "a🦜", "--offsets", "bytes").json["offsets"] == [
        [0, 1],
        [1, 3],
        [3, 4],
        [4, 5],
    ]


@pytest.mark.parametrize(
    ("cut", "fill"), [("right", "right"), ("left", "right"), ("right", "left")]
)
def test_truncation_and_padding_equal_the_stock_library(bert, cut, fill):
    from tokenizers import Tokenizer

    lines = ["one two three four five six", "", "Héllo"]
    stock = Tokenizer.from_file(str(real.tokenizer_file("bert")))
    stock.enable_truncation(5, direction=cut)
    stock.enable_padding(length=5, direction=fill)
    flags = "--lines", "--add-special", "--max-length", 5, "--pad", "--offsets", "chars"
    flags += "--truncate-side", cut, "--pad-side", fill
    records = map(json.loads, bert(*flags, input="\n".join(lines)).out.splitlines())
    for record, expected in zip(records, stock.encode_batch(lines), strict=True):
        assert record["ids"] == expected.ids
        assert record["attention_mask"] == expected.attention_mask
        assert list(map(tuple, record["offsets"])) == expected.offsets


def test_binary_formats(gpt2, tmp_path):
    assert gpt2("-f", "u16", input="The quick brown fox").data == np.array(FOX, "<u2").tobytes()
    assert gpt2("-f", "u32", input="The quick brown fox").data == np.array(FOX, "<u4").tobytes()
    assert gpt2("-f", "npy", "-o", "flat.npy", "--lines", input="The quick\n brown fox").out == ""
    assert np.load(tmp_path / "flat.npy").tolist() == FOX
    padding = "--max-length", 2, "--pad", "--pad-id", 0
    assert (
        gpt2("-f", "npy", "-o", "rows.npy", "--lines", *padding, input="The\n brown fox").out == ""
    )
    assert np.load(tmp_path / "rows.npy").tolist() == [[464, 0], [7586, 21831]]


def test_binary_is_refused_where_it_would_do_harm(cli):
    assert "16 bits" in encoder(cli, "o200k_base")("-f", "u16", input="a").error()
    shown = cli.terminal("encode", "-f", "u32", "--text", "a", env={"NO_COLOR": "1"})
    assert "binary" in shown.error()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-f npy", "-o"),
        ("-f npy -o /dev/fd/1", "regular file"),
        ("--offsets chars -f u16", "needs --format json"),
        ("--pad", "--max-length"),
        ("--pad --max-length 4", "no PAD token"),
        ("--pad --max-length 4 --pad-id 50257", "past the last ID"),
        ("--pad-side left --max-length 4", "--pad-side needs --pad"),
        ("--truncate-side left", "--truncate-side needs --max-length"),
        ("--truncate-side top --max-length 4", "left"),
        ("--seed 1", "--sample"),
        ("--sample --alpha 0.5", "takes --dropout"),
        ("--sample --dropout nan", "from 0 to 1"),
    ],
)
def test_flags_that_cannot_work(gpt2, flags, message):
    result = gpt2(*flags.split(), input="a")
    assert message in result.error() and not result.data


def test_expect_fails_before_any_output(gpt2):
    result = gpt2("--expect", "tk1:" + "0" * 32, input="a")
    assert real.tokenizer("gpt2").fingerprint in result.error(1) and not result.data


@pytest.mark.parametrize("name", ["gpt2", "t5"])
def test_sampling(cli, name):
    encode, text = encoder(cli, name), "Tokenization is unbelievably interesting\n" * 40
    first = encode("--lines", "--sample", "--seed", 1, input=text).out
    assert first == encode("--lines", "--sample", "--seed", 1, "--threads", 3, input=text).out
    assert first != encode("--lines", "--sample", "--seed", 2, input=text).out
    assert len(set(first.splitlines())) > 5
    decoded = {
        real.tokenizer(name).decode(list(map(int, ids.split()))) for ids in first.splitlines()
    }
    assert decoded == set(text.splitlines())


def test_wordpiece_cannot_sample(bert):
    assert "BPE or Unigram" in bert("--sample", input="a").error()


@pytest.mark.parametrize(("flag", "line"), [("--lines", b"The\n"), ("--field=t", b'{"t":"The"}\n')])
def test_a_slow_line_is_answered_at_once(cli, flag, line):
    with cli.start("encode", "-t", real.tokenizer_file("r50k_base"), flag, bufsize=0) as process:
        for _ in range(3):
            process.stdin.write(line)
            assert select.select([process.stdout], [], [], PATIENCE)[0]
            assert process.stdout.read(100) == b"464\n"


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak in kilobytes")
def test_memory_is_flat(tmp_path):
    ref = real.tokenizer_file("r50k_base")
    real.tokenizer("r50k_base")
    # A child inherits its parent's peak, so a small process stands between.
    measure = (
        "import os, sys; child = os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]);"
        "print(os.wait4(child, 0)[2].ru_maxrss)"
    )

    def peaks(megabytes):
        (tmp_path / "in").write_bytes(PROSE * ((megabytes << 20) // len(PROSE)))
        for job in ("encode in --json -o ids", "decode ids -o out"):
            command = [
                sys.executable,
                "-c",
                measure,
                SCRIPT,
                *job.split(),
                "-t",
                ref,
                "--threads",
                "2",
            ]
            yield int(subprocess.check_output(command, cwd=tmp_path)) >> 10
        assert (tmp_path / "out").read_bytes() == (tmp_path / "in").read_bytes()

    for small, large in zip(list(peaks(12)), list(peaks(48)), strict=True):
        assert large < small + 20 and large < 128


def test_typed_lines(cli):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"The\n quick\n\x04")
    result = encoder(cli, "r50k_base")("--lines", stdin=terminal, input=None)
    os.close(keyboard), os.close(terminal)
    assert result.out == "464\n2068\n" and "Ctrl-D" in result.err


def test_binary_output_says_that_it_marks_no_document_ends(cli):
    flags = ("encode", "-t", "builtin", "--lines", "--format", "u16")
    assert "each of the 2 documents" in cli(*flags, input="a\nb\n").err
    assert cli(*flags, "--add-special", input="a\nb\n").err == ""
