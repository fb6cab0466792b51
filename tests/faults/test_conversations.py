"""The processes that render chats end with the command, and a live pipe is answered at once."""

import bz2
import gzip
import json
import lzma
import os
import select
import signal
import sys
import time
import zlib
from contextlib import suppress
from pathlib import Path

import pytest
import xopen

from tests.command import PATIENCE

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

# It is endless for a long conversation, whose time limit is then over two minutes.
TEMPLATE = (
    "{% if messages | length > 9 %}{% for a in range(99999) %}{% for b in range(99999) %}"
    "{% endfor %}{% endfor %}{% endif %}{{ messages[0].content }}"
)
HI = {"role": "user", "content": "Hi"}
# The command, but with every batch given to a worker process.
SPREAD = "from tokcli.tools.chat.input import files; files.INLINE_SECONDS = 0"


def status(pid):
    """The fields of `stat` after the name, or None once the process has ended."""
    with suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return None if fields[0] == "Z" else fields


def descendants(pid):
    others = map(int, filter(str.isdigit, os.listdir("/proc")))
    children = [one for one in others if (fields := status(one)) and int(fields[1]) == pid]
    return children + [one for child in children for one in descendants(child)]


def wait_until(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


def is_stuck(pid):
    """Whether it has taken more processor time than its start does."""
    return bool(fields := status(pid)) and int(fields[11]) > 0.7 * os.sysconf("SC_CLK_TCK")


@pytest.fixture
def stuck(cli, tmp_path, request):
    """The running command, its descendants, and the sandbox among them that is in the loop."""
    (tmp_path / "slow.jinja").write_text(TEMPLATE)
    (tmp_path / "a.jsonl").write_text(json.dumps([HI] * 3000) + "\n")
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text(
        f"import sys\nif 'chat' in sys.orig_argv: {SPREAD}"
    )
    flags = "-t builtin --template slow.jinja a.jsonl --json --skip-bad --threads"
    with cli.start("chat", *flags.split(), request.param, env={"PYTHONPATH": "site"}) as process:
        [sandbox] = wait_until(lambda: list(filter(is_stuck, descendants(process.pid))))
        started = descendants(process.pid)
        yield process, started, sandbox
        for pid in filter(status, started):
            os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize(
    ("stuck", "number"),
    [(1, signal.SIGKILL), (2, signal.SIGKILL), (2, signal.SIGTERM)],
    indirect=["stuck"],
)
def test_no_process_outlives_the_command(stuck, number):
    process, started, _ = stuck
    process.send_signal(number)
    wait_until(lambda: not any(map(status, [process.pid, *started])), 30)


@pytest.mark.parametrize(
    ("stuck", "message"),
    [(1, "template was killed by SIGKILL"), (2, "worker process died")],
    indirect=["stuck"],
)
def test_a_killed_process_is_an_error_and_no_bad_record(stuck, message):
    process, started, sandbox = stuck
    parent = int(status(sandbox)[1])
    os.kill(sandbox if parent == process.pid else parent, signal.SIGKILL)
    _, errors = process.communicate(timeout=PATIENCE)
    assert process.returncode == 2 and message in errors.decode()
    wait_until(lambda: not any(map(status, started)), 30)


def flushed_gzip():
    stream = zlib.compressobj(wbits=31)
    return lambda data: stream.compress(data) + stream.flush(zlib.Z_SYNC_FLUSH)


@pytest.mark.parametrize(
    ("command", "compress"),
    [
        ("chat --json --threads 2", flushed_gzip()),
        ("chunk --max 9 --field text", gzip.compress),
        ("count --format jsonl --field text", xopen.zstd.compress),
        ("count --format jsonl --lines", bz2.compress),
        ("count --format jsonl --chat", lzma.compress),
    ],
)
def test_a_compressed_live_pipe_is_answered_at_once(cli, command, compress):
    record = json.dumps({"text": "Hi", "messages": [HI]}).encode() + b"\n"
    with cli.start(*command.split(), "-t", "builtin") as process:
        for line in (1, 2):
            process.stdin.write(compress(record))
            process.stdin.flush()
            assert select.select([process.stdout], [], [], 30)[0]
            assert json.loads(process.stdout.readline())["line"] == line
