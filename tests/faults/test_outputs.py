import compileall
import os
import resource
import signal
import sys

import pytest

from tests.faults.runs import ACCIDENTS, obey_permissions
from tests.faults.table import row

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full or nameless files")


@pytest.fixture(scope="module", autouse=True)
def compiled_accidents():
    """Their own bytecode is written before they run, and a tiny disk would cut it."""
    compileall.compile_dir(ACCIDENTS["PYTHONPATH"], quiet=1, force=True)


def tiny_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (32, 32))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


@row("closed pipe")
def test_closed_pipe(run):
    reader, writer = os.pipe()
    os.close(reader)
    result = run(run.arguments(to_stdout=True), stdout=writer)
    os.close(writer)
    assert (result.code, result.err) == (run.code, "")


@linux
@row("full stdout")
def test_full_stdout(run):
    with open("/dev/full", "wb") as full:
        assert "No space left" in run(run.arguments(to_stdout=True), stdout=full).error(run.code)


@row("full disk")
def test_full_disk(run):
    result = run(preexec_fn=tiny_disk)
    is_temporary = run.name == "compare --algo"  # it keeps the held-out text there first
    run.check(result, *(["TMPDIR"] if is_temporary else ["Cannot write out/a", "Make room"]))


@row("read-only output")
def test_read_only_output(run):
    run.out.chmod(0o555)
    run.check(run(preexec_fn=obey_permissions), "out/a")


@row("output is an input")
def test_output_is_an_input(run, here):
    role = "tokenizer" if run.command == "info" else "input"
    run.check(here(run.arguments(**{role: f"./{run.target}"})), run.target, "is also an input")


@linux
@row("killed while writing")
def test_killed_while_writing(run):
    # With no cache to write, the output is the first file to pass the limit.
    surroundings = {"TOKCLI_CACHE": os.devnull, "KILL": "1"}
    assert run(preexec_fn=tiny_disk, env=surroundings).code == -signal.SIGXFSZ
    run.check_nothing_lost()
    if run.command == "pack":
        assert run().code == 0 and not list(run.out.glob("*.unfinished"))
