"""Rank files and their cache, which is shared with stock tiktoken."""

import functools
import hashlib
import http.server
import multiprocessing
import os
import threading
from pathlib import Path

import pytest
import tiktoken.load as stock

from tests import real
from tests.command import PATIENCE
from tokcli.compat.tiktoken import Encoding, load, openai_public, registry
from tokcli.engine.loading.openai import tiktoken_cache_path, tiktoken_path
from tokcli.engine.util.filenames import RANK_FILES

RANKS = {b"a": 0, b"\xff": 2, b"b": 1}
LINES = b"YQ== 0\nYg== 1\n/w== 2\n"


@pytest.fixture
def cache(tmp_path, monkeypatch, empty_cache):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path / "tiktoken"))
    return tmp_path / "tiktoken"


@pytest.fixture
def served(tmp_path):
    """The address of a rank file on loopback, and its path."""
    (tmp_path / "ranks").write_bytes(LINES)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}/ranks", tmp_path / "ranks"
        server.shutdown()


@pytest.mark.parametrize("variable", ["TIKTOKEN_CACHE_DIR", "DATA_GYM_CACHE_DIR", "TMPDIR"])
@pytest.mark.parametrize(("first", "second"), [(load, stock), (stock, load)])
def test_each_library_finds_what_the_other_fetched(
    served, tmp_path, monkeypatch, variable, first, second
):
    monkeypatch.delenv("TIKTOKEN_CACHE_DIR")
    monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", None)
    address, path = served
    assert first.load_tiktoken_bpe(address) == RANKS
    path.unlink()
    assert second.load_tiktoken_bpe(address) == RANKS


def test_an_empty_name_switches_the_cache_off(served, monkeypatch):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", "")
    address, path = served
    assert load.read_file_cached(address) == LINES
    path.unlink()
    with pytest.raises(OSError, match="404"):
        load.read_file_cached(address)


def test_hashes_are_checked(served, cache):
    address, _ = served
    with pytest.raises(ValueError, match="Hash mismatch"):
        load.read_file_cached(address, "0" * 64)
    assert not cache.exists()
    cache.mkdir()
    Path(tiktoken_cache_path(address)).write_bytes(LINES[:5])
    assert load.read_file_cached(address, hashlib.sha256(LINES).hexdigest()) == LINES
    assert Path(tiktoken_cache_path(address)).read_bytes() == LINES


def test_a_local_file_is_written_and_never_stale(tmp_path, cache):
    path = tmp_path / "new" / "ranks"
    load.dump_tiktoken_bpe(RANKS, str(path))
    assert path.read_bytes() == LINES
    assert load.load_tiktoken_bpe(str(path)) == RANKS
    path.write_bytes(b"YQ== 7\r\n\r\n")
    assert load.load_tiktoken_bpe(str(path)) == {b"a": 7}
    path.write_bytes(b"YQ== x\n")
    with pytest.raises(ValueError, match="YQ== x"):
        load.load_tiktoken_bpe(str(path))


def test_loading_fills_the_chosen_cache_even_when_warm(cache, monkeypatch):
    with pytest.raises(ConnectionError, match="Cannot fetch"):
        openai_public.r50k_base.open()
    monkeypatch.setenv("TOKCLI_ENCODINGS_URL", real.data("openai").as_uri())
    for _ in ("cold", "warm"):
        assert openai_public.r50k_base.open().encode("The") == [464]
        copy = Path(tiktoken_path("r50k_base"))
        assert load.check_hash(copy.read_bytes(), RANK_FILES["r50k_base"])
        copy.unlink()


def test_the_names_in_the_cache():
    names = {name: os.path.basename(tiktoken_path(name)) for name in RANK_FILES}
    assert names == openai_public._CACHE_NAMES


def test_gpt2_from_the_two_files_that_tiktoken_keeps(cache):
    from tiktoken_ext.openai_public import gpt2

    cache.mkdir()
    for address, name in zip(openai_public._GPT2_FILES, ("merges.txt", "vocab.json"), strict=True):
        Path(tiktoken_cache_path(address)).symlink_to(real.hub_file("gpt2", name))
        assert load.check_hash(
            real.hub_file("gpt2", name).read_bytes(), openai_public._GPT2_FILES[address]
        )
    assert openai_public.gpt2() == gpt2()


def test_gpt2_files_that_disagree(tmp_path, cache):
    merges, vocab = str(real.hub_file("gpt2", "merges.txt")), tmp_path / "vocab.json"
    source = real.hub_file("gpt2", "vocab.json").read_text(encoding="utf-8")
    vocab.write_text(source.replace('"!": 0', '"!": 60000'), encoding="utf-8")
    for library in (load, stock):
        read = functools.partial(library.data_gym_to_mergeable_bpe_ranks, merges, str(vocab))
        with pytest.raises(AssertionError):
            read()
        assert read(clobber_one_byte_tokens=True)[b"!"] == 60000


def test_a_custom_encoding_is_compiled_once(empty_cache):
    def images_after(pattern=".", ranks=RANKS, special=()):
        Encoding("x", pat_str=pattern, mergeable_ranks=ranks, special_tokens=dict(special))
        return {(path.name, path.stat().st_ino) for path in (empty_cache / "images").iterdir()}

    assert images_after() == images_after()
    images_after(pattern=".+")
    images_after(ranks=RANKS | {b"a": 3})
    assert len(images_after(special={"<s>": 3})) == 4


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_while_another_thread_loads_an_encoding(monkeypatch):
    loading, forked = threading.Event(), threading.Event()

    def slow():
        loading.set()
        forked.wait()
        return {"name": "slow", "pat_str": ".", "mergeable_ranks": RANKS, "special_tokens": {}}

    monkeypatch.setattr(registry, "ENCODINGS", {})
    monkeypatch.setattr(registry, "ENCODING_CONSTRUCTORS", {"slow": slow})
    thread = threading.Thread(target=registry.get_encoding, args=["slow"])
    thread.start()
    loading.wait()
    child = multiprocessing.get_context("fork").Process(target=registry.list_encoding_names)
    child.start()
    forked.set()
    thread.join()
    child.join(PATIENCE)
    child.kill()
    assert child.exitcode == 0
