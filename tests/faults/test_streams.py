"""Standard streams that are non-blocking, as Node and ssh leave them."""

import contextlib
import os
import sys
import time

import pytest

from tests.command import PATIENCE
from tests.faults.inputs import TEXT
from tests.faults.runs import process_status
from tests.faults.table import row

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")


def until_idle(process):
    """Returns once the process has ended or is waiting. Too early would only weaken a test."""
    seen = []
    while process.poll() is None:
        status = process_status(process.pid)
        seen.append(status[0] == "S" and status[11:13])  # asleep, and its processor time
        if seen[-1] and seen[-4:] == seen[-1:] * 4:
            return
        time.sleep(0.04)


def read_slowly(start):
    """The exit code and all that is printed, with stdout and stderr on a pipe that is full."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    filled = os.write(writer, bytes(1 << 20))
    with start(stdout=writer, stderr=writer) as process, open(reader, "rb") as pipe:
        os.close(writer)
        until_idle(process)
        shown = pipe.read()[filled:]
        return process.wait(PATIENCE), shown


@row("slow reader")
def test_slow_reader(run, here):
    arguments = run.arguments(to_stdout=True)
    code, shown = read_slowly(lambda **streams: run.start(arguments, **streams))
    assert code == run.code, shown
    expected = here(run.arguments(to_stdout=True, out="out/b"))
    whole = expected.err.encode() + expected.data
    assert shown.count(b"\n") == whole.count(b"\n") and shown  # a report may hold times


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize(
    "arguments",
    ["inspect a --all", "inspect a --json", "encode a", "count a missing", "train --help"],
)
def test_more_than_a_pipe_holds(cli, tmp_path, arguments, unbuffered):
    (tmp_path / "a").write_text(TEXT * 30)
    env = {"PYTHONUNBUFFERED": unbuffered, "TOKCLI_TOKENIZER": "builtin"}
    expected = cli(*arguments.split(), env=env)
    code, shown = read_slowly(lambda **streams: cli.start(*arguments.split(), env=env, **streams))
    assert (code, shown) == (expected.code, expected.data + expected.err.encode())


@pytest.mark.parametrize(
    ("arguments", "data"),
    [
        ("encode -t builtin", "one two three four"),
        ("decode -t builtin", "100 101 102 103"),
        ("count -t builtin -t ./a.json --json", "one two three four"),
        ("count -t builtin --files-from -", "a.json\n./a.json\n"),
        ("chat -t builtin --template chatml -f text", '[{"role": "user", "content": "Hi"}]'),
    ],
)
def test_slow_writer(cli, tmp_path, model, arguments, data):
    (tmp_path / "a.json").symlink_to(model / "tokenizer.json")
    reader, writer = os.pipe()
    os.set_blocking(reader, False)
    with cli.start(*arguments.split(), stdin=reader) as process:
        os.close(reader)
        with contextlib.suppress(BrokenPipeError), open(writer, "wb", buffering=0) as pipe:
            for part in data[:7], data[7:]:
                until_idle(process)
                pipe.write(part.encode())
        out, err = process.communicate(timeout=PATIENCE)
    assert (process.returncode, out) == (0, cli(*arguments.split(), input=data).data), err
