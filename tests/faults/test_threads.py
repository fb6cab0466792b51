"""No thread runs while Python shuts down, where it could crash the process."""

import subprocess
import sys

import pytest

from tests.command import PATIENCE

# The first exit handler to be registered is the last thing that runs before the shutdown.
WITNESS = """
import atexit, sys, threading, time
atexit.register(lambda: print("shut down with", threading.active_count()))
"""


def run(program, *arguments, **settings):
    command = [sys.executable, "-c", WITNESS + program, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, **settings)


@pytest.mark.parametrize(("is_stuck", "ending"), [(False, "shut down with 1\n"), (True, "")])
def test_a_command_with_a_thread_left_ends_without_a_shutdown(tmp_path, is_stuck, ending):
    program = f"""
from tokcli.__main__ import program
from tokcli.tools.train import learner

def learn(*arguments, learn=learner.learn):
    atexit.register(print, "cleaned up")
    if {is_stuck}:
        threading.Thread(target=threading.Event().wait, daemon=True).start()
    return learn(*arguments)

learner.learn = learn
program()
"""
    result = run(program, "train", "--json", "-o", "a.json", input="abc", cwd=tmp_path)
    assert result.returncode == 0
    assert result.stdout.endswith(f"}}\ncleaned up\n{ending}")
    result = run(program, "train", "--algo", "char", "--vocab", 3, input="abcdef", cwd=tmp_path)
    assert result.returncode == 2 and "too small" in result.stderr
    assert "shut down" not in result.stdout.replace("shut down with 1", "")


def test_a_program_that_leaves_a_map_unfinished_waits_for_its_workers():
    program = """
from tokcli.engine.util.threads import ordered_map

results = ordered_map(time.sleep, [0, *[0.3] * 1000], 2)
next(results)
"""
    assert run(program).stdout == "shut down with 1\n"


def test_train_imports_its_report_on_the_main_thread(tmp_path):
    program = """
from tokcli.__main__ import main

def note(event, arguments):
    if event == "import" and arguments[0].startswith("rich"):
        threads.add(threading.current_thread().name)

threads = set()
sys.addaudithook(note)
main()
print(*threads)
"""
    result = run(program, "train", "-q", input="some words", cwd=tmp_path)
    assert "MainThread" in result.stdout.splitlines()
