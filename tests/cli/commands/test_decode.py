import random

import pytest

from tests import real

TEXT = " Hello,\r\n\tда 🦜 <|endoftext|>\n\n"


@pytest.fixture
def run(cli):
    ref = real.tokenizer_file("r50k_base")
    return lambda name, *arguments, **settings: cli(name, "-t", ref, *arguments, **settings)


@pytest.mark.parametrize("format", ["ids", "json", "u16", "u32", "npy"])
def test_round_trip(run, format):
    assert run("encode", "-f", format, "-o", "ids", input=TEXT).out == ""
    assert run("decode", "-f", format, "ids").out == TEXT


@pytest.mark.parametrize(("ids", "piped"), [("464", "The"), ("464 198", "The\n")])
def test_only_a_terminal_gets_a_last_line_end(cli, openai_names, ids, piped):
    assert cli("decode", "-t", "r50k_base", ids).out == piped
    assert cli.terminal("decode", "-t", "r50k_base", ids).out == "The\n"


def test_raw_returns_any_bytes(run):
    data = b"\xef\xbb\xbf" + random.Random(0).randbytes(50_000)
    assert run("decode", input=run("encode", "--raw", input=data).out).data == data


def test_lines_return_with_their_empty_ones(run):
    ids = run("encode", "--lines", "--offsets", "bytes", input="a\n\nb c\n").out
    assert run("decode", "--lines", input=ids).out == "a\n\nb c\n"
    assert run("decode", input=ids).out == "ab c"


@pytest.mark.parametrize("arguments", [["464", "2068"], ["[464,", "2068]"], ["--text", "464 2068"]])
def test_ids_as_arguments(run, arguments):
    assert run("decode", *arguments).out == "The quick"


def test_ids_saved_on_windows(run, tmp_path):
    (tmp_path / "utf8").write_bytes(b"\xef\xbb\xbf464\r\n2068\r\n")
    (tmp_path / "utf16").write_bytes("464\r\n2068\r\n".encode("utf-16"))
    assert (
        run("decode", "utf8").out
        == run("decode", "utf16", "--charset", "utf-16").out
        == "The quick"
    )
    assert "--charset" in run("decode", "utf16").error()


def test_skip_special(run):
    assert run("decode", 64, 50256, 65).out == "a<|endoftext|>b"
    assert run("decode", 64, 50256, 65, "--skip-special").out == "ab"


@pytest.mark.parametrize("wrong", ["-100", "999999"])
def test_an_unknown_id_is_named_with_its_position(run, wrong):
    for result in run("decode", 464, 464, wrong), run("decode", input=f"1\n464 464 {wrong}\n"):
        assert wrong in result.error() and "position 3" in result.err


def test_json_of_another_tokenizer_is_refused(run, cli):
    record = cli("encode", "-t", real.tokenizer_file("cl100k_base"), "--json", input="hello").out
    result = run("decode", input=record)
    assert "was made by the tokenizer" in result.error() and not result.data


def test_a_missing_file(run):
    assert run("decode", "ids.txt").error() == "ids.txt: no such file or folder.\n"


def test_a_terminal_is_shown_control_codes_and_stray_bytes(run, cli):
    ids = run("encode", "--raw", input=b"\x1b[2Jok\n\xf0\x9f").out
    shown = cli.terminal("decode", "-t", real.tokenizer_file("r50k_base"), ids)
    assert shown.out == "\\x1b[2Jok\n\\xf0\\x9f\n"


@pytest.mark.usefixtures("openai_names")
def test_an_error_among_many_documents_names_its_own(cli):
    assert (
        cli("decode", "--lines", "-t", "r50k_base", input="64\n65 66\n\n67").out == "a\nbc\n\nd\n"
    )
    message = cli("decode", "-t", "r50k_base", input="64\n65\n66 999999\n67\n").error()
    assert "document 3: ID 999999 at position 2 " in message
