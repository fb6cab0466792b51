import gzip

from tests.faults.runs import obey_permissions
from tests.faults.table import COMMANDS, row
from tokcli.cli import app

PICTURE = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256))


def test_the_table_has_every_command():
    assert set(COMMANDS) == set(app.COMMANDS)


@row("missing input")
def test_missing(run, here):
    run.input.unlink()
    run.check(here(), run.input.name, "o such file")


@row("empty input")
def test_empty(run, here):
    run.input.write_bytes(b"")
    run.check(here())


@row("cut input")
def test_cut(run, here):
    whole, name = run.input.read_bytes(), run.input.name
    if run.job.ending in ("parquet", "arrow", "tar", "zip", "array.json"):
        run.input.write_bytes(whole[: min(len(whole) - 20, 700)])
        run.check(here(), name)
        return
    (run.folder / f"{name}.gz").write_bytes(gzip.compress(whole)[:-20])
    causes = () if run.job.ending == "list" else (f"{name}.gz", "cut short")  # never decompressed
    run.check(here(run.arguments(input=f"{name}.gz")), *causes)


@row("unreadable input")
def test_unreadable(run):
    run.input.chmod(0)
    run.check(run(preexec_fn=obey_permissions), run.input.name, "Permission denied")


@row("wrong kind of input")
def test_wrong_kind(run, here):
    run.input.write_bytes(PICTURE)
    causes = {
        "ids.txt": "not a list of IDs",
        "list": "no list",
        "tar": "tar",
    }
    run.check(here(), run.input.name, causes.get(run.job.ending, "is a picture"))


@row("shrinking input")
def test_shrinking(run):
    run.check(run(env={"SHRINK": run.input.name}), run.input.name, "shrank")
