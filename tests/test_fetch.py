"""`make test-data`, against a server that stands in for the makers."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests import fetch, real
from tests.storage import web_server


@pytest.fixture
def makers():
    """The server, and the address there of each file."""
    with web_server() as server:
        root = f"{server.url}/files/"
        addresses = fetch.sources(f"{root}openai", f"{root}github")
        for relative, address in addresses.items():
            content = real.data(relative).read_bytes()
            if relative.startswith("ntrex"):  # as Microsoft saved it
                content = content.replace(b"\n", b"\r\n")
            server.files[address.removeprefix(root)] = content
        yield server, addresses


def test_it_fetches_all_that_the_tests_read_and_only_once(makers, tmp_path):
    server, addresses = makers
    fetch.fetch(tmp_path, addresses)
    for pattern in ("openai/*.tiktoken", "vectors/jtokkit/*.csv", "ntrex/*.txt"):
        fetched, used = (
            {path.name: path.read_bytes() for path in folder.glob(pattern)}
            for folder in (tmp_path, real.DATA)
        )
        assert fetched and fetched == used
    server.files.clear()
    fetch.fetch(tmp_path, addresses)


def test_an_altered_rank_file_is_not_kept(makers, tmp_path):
    server, addresses = makers
    server.files["openai/r50k_base.tiktoken"] += b"YQ== 50256\n"
    with pytest.raises(SystemExit, match="not the file that OpenAI published"):
        fetch.fetch(tmp_path, addresses)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("in_ci", "code"), [("", 0), ("true", 1)])
def test_a_run_without_the_data_says_how_to_get_it(monkeypatch, tmp_path, in_ci, code):
    monkeypatch.setenv("TOKCLI_TEST_DATA", str(tmp_path))
    monkeypatch.setenv("CI", in_ci)
    test = Path(__file__).with_name("oracles") / "test_vectors.py::test_jtokkit"
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", test]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == code and "`make test-data`" in result.stdout
    assert ("1 test was skipped: " in result.stdout) != bool(in_ci)
