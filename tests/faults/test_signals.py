import os
import signal

from tests.command import PATIENCE, Result
from tests.faults.table import row


def signal_while_waiting(run, number):
    """It comes while the command waits for more of a file."""
    slow = run.tokenizer if run.command == "info" else run.input
    start = slow.read_bytes()[:100]
    slow.unlink()
    os.mkfifo(slow)
    with run.start(run.arguments()) as process, open(slow, "wb", buffering=0) as pipe:
        pipe.write(start)
        process.send_signal(number)
        code = process.wait(PATIENCE)
        run.check(Result(code, process.stdout.read(), process.stderr.read().decode()))


@row("ctrl-c")
def test_ctrl_c(run):
    if run.command != "play":
        signal_while_waiting(run, signal.SIGINT)
        return
    result = run.cli.terminal(*run.arguments(input="text"), reply=(b" token", b"\x03"))
    assert result.code == run.code and "Traceback" not in result.err


@row("sigterm")
def test_sigterm(run):
    if run.command != "play":
        signal_while_waiting(run, signal.SIGTERM)
        return
    result = run.cli.terminal(*run.arguments(input="text"), reply=(b" token", signal.SIGTERM))
    assert result.code == run.code and "Traceback" not in result.err
    assert result.err.rindex("\x1b[?1049l") > result.err.rindex("\x1b[?1049h")  # the shell's screen


@row("sighup")
def test_sighup_as_the_first_file_is_about_to_get_its_name(run):
    run.check(run(env={"HANG_UP": str(run.out)}))
