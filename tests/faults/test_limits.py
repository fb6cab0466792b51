"""Input past a limit is refused within caps on memory and processor time."""

import gzip
import sys

import pytest

from tests.caps import MB, capped

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_DATA")


def swelling(folder, megabytes, unit, start=b"", end=b""):
    """A small archive of a long text."""
    middle = gzip.compress(unit * (MB // len(unit))) * megabytes
    (folder / "long.gz").write_bytes(gzip.compress(start) + middle + gzip.compress(end))
    return "long.gz"


@pytest.mark.parametrize(
    ("flags", "what"),
    [
        ("", "text that this tokenizer cannot cut"),
        ("--offsets chars", "a document that is held whole"),
        ("--field text", "a record"),
    ],
)
def test_an_endless_run(cli, tmp_path, flags, what):
    path = swelling(tmp_path, 2000, b"a")
    result = cli("encode", "-t", "builtin", path, *flags.split(), **capped(seconds=6))
    assert f"{what} is limited to 256 MiB" in result.error()


def test_a_long_bad_record(cli, tmp_path):
    path = swelling(tmp_path, 15, b"0,", b'{"text": [', b"0]}")
    result = cli("encode", "-t", "builtin", path, "--field", "text", **capped(seconds=6))
    assert '"text" is a list of 7864321' in result.error()


def test_a_long_string_beside_the_ids(cli, tmp_path):
    path = swelling(tmp_path, 100, b"a", b'{"text": "', b'", "ids": []}')
    assert cli("decode", "-t", "builtin", path, "--lines", **capped(megabytes=200)).out == "\n"


def test_a_huge_settings_file(cli, tmp_path):
    with open(tmp_path / "tokcli.toml", "wb") as file:
        file.truncate(4000 * MB)
    assert "over 1 MiB" in cli("encode", **capped(seconds=2)).error()


@pytest.mark.parametrize("megabytes", [60, 120, 200, 300])
def test_too_little_memory(cli, tmp_path, megabytes):
    """Python or Rust runs out first, as the cap falls."""
    path = swelling(tmp_path, 40, b"a ")
    flags = "--offsets", "bytes", "--threads", 2, "-o", "ids"
    result = cli("encode", "-t", "builtin", path, *flags, **capped(megabytes=megabytes))
    assert "Out of memory" in result.error()
    assert [path.name for path in tmp_path.iterdir()] == ["long.gz"]
