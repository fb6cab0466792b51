import os
import resource
import select
import signal
import subprocess
import sys

import pytest

from tests import real
from tests.command import PATIENCE
from tests.faults.runs import obey_permissions

WORDS = b"some words to encode\n" * 150_000


@pytest.fixture
def encode():
    return "encode", "-t", real.tokenizer_file("r50k_base")


@pytest.fixture
def earlier(tmp_path):
    """An output file that must outlive the failure, with no draft left beside it."""
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "ids").write_text("earlier")
    yield "out/ids"
    assert {path.name: path.read_text() for path in (tmp_path / "out").iterdir()} == {
        "ids": "earlier"
    }


def test_a_missing_file_shows_the_command_with_text(cli, earlier):
    message = cli("encode", "hello", "it's", "-o", earlier).error()
    assert message.splitlines() == [
        "hello: no such file or folder.",
        """  If it is the text itself: tokcli encode --text 'hello it'"'"'s' -o out/ids""",
    ]


def test_a_file_name_cannot_steer_the_terminal(cli):
    message = cli("encode", "\x1b[2J\na").error()
    assert "\x1b" not in message and "\\x1b[2J\\na" in message


def test_a_late_fault_keeps_the_earlier_output(cli, encode, earlier):
    message = cli(*encode, "-o", earlier, input=WORDS + b"\xff").error()
    assert f"offset {len(WORDS)}" in message


def test_output_into_a_missing_folder(cli, encode):
    assert "nowhere/ids: No such file" in cli(*encode, "-o", "nowhere/ids", input="a").error()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("text", [b"a", WORDS], ids=["short", "long"])
def test_a_full_device(cli, encode, text):
    with open("/dev/full", "wb") as full:
        assert "No space left" in cli(*encode, input=text, stdout=full).error()
        assert "No space left" in cli("--help", stdout=full).error()
        assert cli("encode", "missing", stderr=full).code == 2
    assert "Cannot write /dev/full" in cli(*encode, "-o", "/dev/full", input=text).error()


def test_a_disk_that_fills_midway(cli, encode, earlier):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    assert (
        "Cannot write out/ids" in cli(*encode, "-o", earlier, input=WORDS, preexec_fn=limit).error()
    )


@pytest.mark.parametrize("flags", [[], ["--help"]])
def test_a_closed_pipe_is_silent(cli, encode, flags):
    reader, writer = os.pipe()
    os.close(reader)
    result = cli(*encode, *flags, input=WORDS, stdout=writer)
    os.close(writer)
    assert (result.code, result.err) == (141, "")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_while_waiting_for_input(cli, encode, earlier, number):
    with cli.start(*encode, "--threads", 2, "-o", earlier) as process:
        process.stdin.write(WORDS)
        process.stdin.flush()
        process.send_signal(number)
        assert (process.wait(PATIENCE), process.stderr.read()) == (128 + number, b"")


def test_under_nohup_a_hangup_is_ignored(cli, encode, tmp_path):
    def nohup():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    with cli.start(*encode, "-o", "ids", preexec_fn=nohup) as process:
        process.stdin.write(WORDS)
        process.stdin.flush()
        process.send_signal(signal.SIGHUP)
        assert (process.communicate(timeout=PATIENCE), process.returncode) == ((b"", b""), 0)
    assert len((tmp_path / "ids").read_bytes().split()) == 5 * 150_000


@pytest.mark.parametrize(
    "body",
    [
        "try: raise_signal(SIGHUP)\n    finally: raise_signal(SIGTERM); os.write(2, b'clean')",
        "try: raise_signal(SIGHUP)\n    except SystemExit: os.write(2, b'clean'); return 0",
    ],
    ids=["a second signal", "swallowed"],
)
def test_the_first_signal_decides_the_exit_code(body):
    imports = "import os; from signal import *; from tokcli.cli import exits"
    program = f"{imports}\ndef command():\n    {body}\nexit(exits.run(command))"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True)
    assert (result.returncode, result.stderr) == (129, b"clean")


def test_ctrl_c_while_nobody_reads_the_output(cli, encode, tmp_path):
    (tmp_path / "in").write_bytes(WORDS)
    with cli.start(*encode, "in") as process:
        assert select.select([process.stdout], [], [], PATIENCE)[0]
        process.send_signal(signal.SIGINT)
        assert (process.wait(PATIENCE), process.stderr.read()) == (130, b"")


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("bytearray(1 << 60)", "Out of memory"),
        ("_native.print_ids(b'', b'\\1\\0\\0\\0', (b'', b' ', b''))", "PanicException"),
        ("{}[1]", "KeyError"),
    ],
)
def test_the_unexpected_has_a_traceback_only_on_request(statement, message):
    program = (
        "from tokcli import _native; from tokcli.cli import exits;"
        f"exit(exits.run(lambda: {statement}))"
    )
    for debug in "", "1":
        environment = os.environ | {"TOKCLI_DEBUG": debug}
        result = subprocess.run(
            [sys.executable, "-c", program], env=environment, capture_output=True, text=True
        )
        assert result.returncode == 2 and message in result.stderr
        assert "Traceback" in result.stderr if debug else len(result.stderr.splitlines()) <= 2


def test_no_input_is_replaced_however_it_is_named(cli, tmp_path):
    (tmp_path / "in").mkdir()
    for name in "in/a.txt", "in/b.log":
        (tmp_path / name).write_text("12 13")
    encode = "encode", "-t", "builtin"
    assert "as part of in" in cli(*encode, "in", "-o", "in/a.txt").error()
    assert "is also an input" in cli("decode", "in/a.txt", "-o", "in/a.txt").error()
    with open(tmp_path / "in/a.txt") as stdin:
        assert "is also an input" in cli(*encode, "-o", "in/a.txt", stdin=stdin).error()
    assert cli(*encode, "in", "--glob", "*.txt", "-o", "in/b.log").code == 0
    assert (tmp_path / "in/a.txt").read_text() == "12 13"


def test_a_read_only_file_is_not_replaced(cli, tmp_path, earlier):
    (tmp_path / earlier).chmod(0o444)
    result = cli("encode", "-t", "builtin", "-o", earlier, preexec_fn=obey_permissions)
    assert "Permission denied" in result.error()


@pytest.mark.skipif(not os.path.exists("/dev/stdout"), reason="needs /dev/stdout")
def test_output_named_as_stdout_is_appended(cli, encode, tmp_path):
    (tmp_path / "log").write_text("earlier\n")
    with open(tmp_path / "log", "a") as log:
        assert cli(*encode, "-o", "/dev/stdout", input="The", stdout=log).code == 0
    assert (tmp_path / "log").read_text() == "earlier\n464\n"


def test_a_deleted_working_folder(cli, tmp_path):
    assert "has been deleted" in cli("encode", preexec_fn=tmp_path.rmdir).error()
