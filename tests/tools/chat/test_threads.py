"""Each caller of the sandbox gets its own answer, whatever other threads and processes do.

Each scenario runs in a new interpreter, where it may fork, and where a deadlock is a timeout.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from tests.tools.chat.conversations import formatter_for, say
from tokcli.engine.errors import TokcliError
from tokcli.tools.chat.input.conversation import Conversation
from tokcli.tools.chat.sandbox import client

LOOPS = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"
ECHO = f"{{% if messages[0].content == 'Hi' %}}{LOOPS}{{% endif %}}{{{{ messages[0].content }}}}"
ENDLESS = Conversation(say("user", "Hi"))

SCENARIOS = {}
started = []


class RecordedProcess(subprocess.Popen):
    def __init__(self, *arguments, **settings):
        super().__init__(*arguments, **settings)
        started.append(self)


def scenario(function):
    SCENARIOS[function.__name__] = function
    return function


def check_echoes(formatter, name, times=30):
    for number in range(times):
        text = f"{name} {number} " + "x" * (100_000 if number == 3 else 1)  # more than a pipe holds
        assert formatter.prompt(Conversation(say("user", text))).rendering.text == text


def check_times_out(work, *arguments):
    with pytest.raises(TokcliError, match="runs for over"):
        work(*arguments)


def fork(work, *arguments):
    """The child leaves as a program does, through its exit handlers."""
    if (pid := os.fork()) == 0:
        work(*arguments)
        sys.exit(0)
    return pid


def in_thread(work, *arguments):
    """Gives a function that waits for the thread, and checks that it did not fail."""
    results = []
    thread = threading.Thread(target=lambda: results.append(work(*arguments)), daemon=True)
    thread.start()

    def finish():
        thread.join()
        assert results

    return finish


@scenario
def many_threads():
    formatter = formatter_for(ECHO)
    with ThreadPoolExecutor(24) as pool:
        list(pool.map(lambda name: check_echoes(formatter, name, 8), range(24)))
    assert len(started) <= 8


@scenario
def short_lived_threads_share_one_process():
    formatter = formatter_for(ECHO)
    for name in range(30):
        in_thread(check_echoes, formatter, name, 1)()
    assert len(started) == 1


@scenario
def children_neither_use_nor_stop_the_parents_worker():
    formatter = formatter_for(ECHO)
    children = [fork(check_echoes, formatter, name) for name in range(2)]
    check_echoes(formatter, "parent")
    assert [os.waitpid(pid, 0)[1] for pid in children] == [0, 0]
    check_echoes(formatter, "parent")
    assert len(started) == 1 and started[0].poll() is None


@scenario
def a_fork_while_other_threads_hold_locks():
    client.MAX_SECONDS = 0.5
    formatter, other = formatter_for(ECHO), formatter_for("{{ messages[-1].content }}")
    # This property renders "Hi", so the thread is inside both it and the sandbox.
    finish = in_thread(check_times_out, lambda: formatter.leaves_replies_open)
    time.sleep(0.2)

    def child():
        check_echoes(formatter, "child")
        assert other.leaves_replies_open

    assert os.waitpid(fork(child), 0)[1] == 0
    finish()


@scenario
def a_fork_while_a_worker_starts():
    """A child that inherited the worker's end of a pipe would hide the worker's death."""
    client.MAX_SECONDS = 0.3
    has_pipes = threading.Event()

    def start_slowly(*arguments):
        has_pipes.set()
        time.sleep(0.2)
        super(RecordedProcess, arguments[0])._execute_child(*arguments[1:])

    RecordedProcess._execute_child = start_slowly
    finish = in_thread(check_times_out, lambda: formatter_for(ECHO).prompt(ENDLESS))
    has_pipes.wait()
    child = fork(signal.pause)
    finish()
    os.kill(child, signal.SIGKILL)


@scenario
def a_time_limit_stops_only_its_own_call():
    client.MAX_SECONDS = 0.5
    formatter = formatter_for(ECHO)
    finish = in_thread(check_times_out, formatter.prompt, ENDLESS)
    time.sleep(0.1)
    check_echoes(formatter, "during")
    finish()
    check_echoes(formatter, "after")


@scenario
def ctrl_c_stops_only_its_own_call():
    formatter = formatter_for(ECHO)
    finish = in_thread(lambda: time.sleep(0.1) or check_echoes(formatter, "during"))
    threading.Timer(0.3, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        formatter.prompt(ENDLESS)
    finish()
    check_echoes(formatter, "after")


@scenario
def ctrl_c_at_any_moment_leaves_no_stale_answer():
    formatter = formatter_for(ECHO)
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    for number in range(1, 9):
        with suppress(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, number * 0.00007)
            while True:
                check_echoes(formatter, "interrupted", 3)
        check_echoes(formatter, number, 2)


@scenario
def a_worker_that_died_while_idle_is_replaced():
    formatter = formatter_for(ECHO)
    started[0].kill()
    started[0].wait()
    check_echoes(formatter, "after")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and signals")
@pytest.mark.parametrize("name", SCENARIOS)
def test_scenario(name, tmp_path):
    command = [sys.executable, "-m", "tests.tools.chat.test_threads", name]
    with (tmp_path / "errors").open("w") as errors:
        process = subprocess.Popen(
            command, cwd=Path(__file__).parents[3], stderr=errors, start_new_session=True
        )
    try:
        assert process.wait(60) == 0, (tmp_path / "errors").read_text()
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


if __name__ == "__main__":
    subprocess.Popen = RecordedProcess
    signal.signal(signal.SIGINT, signal.default_int_handler)
    SCENARIOS[sys.argv[1]]()
