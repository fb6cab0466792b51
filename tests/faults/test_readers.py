"""Servers that misbehave, files that change or lie, and inputs whose size is awkward."""

import gzip
import io
import multiprocessing
import os
import shutil
import sys
import tarfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests import real, storage
from tests.caps import capped
from tokcli import TokcliError
from tokcli.engine.documents import remote
from tokcli.engine.documents.folders import archives
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.reader import Documents

TEXT = b"".join(b"line %06d\n" % number for number in range(20_000))


def read(path, **options):
    return b"".join(text for _, text in Documents(InputOptions([path], **options)))


class _Faulty(BaseHTTPRequestHandler):
    """Serves `TEXT` at /FAULT/ranges and at /FAULT/whole."""

    def log_message(self, *arguments):
        pass

    def do_HEAD(self):
        self.do_GET()

    def do_GET(self):
        _, fault, kind = self.path.split("/")
        status, body, headers = 200, TEXT, {"ETag": "first"}
        if self.command == "HEAD":
            body = {"short": TEXT[:99], "long": TEXT * 2, "empty": b""}.get(fault, TEXT)
        elif fault == "stall":
            self.rfile.read()  # until the client gives up
            return
        elif fault == "changed":
            body, headers = TEXT.upper(), {"ETag": "second"}
        if fault in ("moved", "loop"):
            target = self.path.replace("moved", "none")
            status, body, headers = 302, b"", {"Location": target}
        elif fault == "busy" and self.command == "GET":
            status = 503
        elif kind == "ranges" and (asked := self.headers.get("Range")):
            first, last = map(int, asked.removeprefix("bytes=").split("-"))
            first = 0 if fault == "misplaced" and first > 1 else first
            headers["Content-Range"] = f"bytes {first}-{last}/{len(body)}"
            status, body = 206, body[first : last + 1]
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)


@pytest.fixture
def faulty(monkeypatch):
    for name, value in storage.environment().items():
        monkeypatch.setenv(name, value)
    with ThreadingHTTPServer(("127.0.0.1", 0), _Faulty) as server:
        server.handle_error = lambda *_: None  # clients close in the middle of a body
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("kind", ["ranges", "whole"])
@pytest.mark.parametrize("fault", ["none", "moved", "empty"])
def test_a_web_server_that_can_be_read_whole_is(faulty, fault, kind):
    assert read(f"{faulty}/{fault}/{kind}") == TEXT


@pytest.mark.parametrize("kind", ["ranges", "whole"])
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("short", "was listed with 99 bytes, and now has 240,000"),
        ("long", "was listed with 480,000 bytes"),
        ("changed", "changed while it was being read"),
        ("cut", "the response was cut short"),
        ("busy", "HTTP status 503"),
        ("loop", "redirects too often"),
    ],
)
def test_a_faulty_web_server_is_an_error_that_is_never_skipped(faulty, fault, kind, message):
    with pytest.raises(TokcliError, match=message):
        read(f"{faulty}/{fault}/{kind}", lines=True, skip_bad=True)


def test_a_web_server_that_sends_another_range(faulty):
    with pytest.raises(TokcliError, match="the wrong range"):
        read(f"{faulty}/misplaced/ranges")


def test_a_web_server_that_stalls(faulty, monkeypatch):
    monkeypatch.setattr(remote, "_TIMEOUT_SECONDS", 0.2)
    with pytest.raises(TokcliError, match="did not answer in time"):
        read(f"{faulty}/stall/whole")


def test_an_object_that_is_replaced_by_one_of_its_size(monkeypatch):
    """The web server stands for a bucket named "files". The object's start is read on listing."""
    with storage.web_server() as server:
        for name, value in storage.environment(server.url).items():
            monkeypatch.setenv(name, value)
        server.files["a.txt"] = TEXT
        documents = Documents(InputOptions(["s3://files/a.txt"]))
        server.files["a.txt"] = TEXT.upper()
        with pytest.raises(TokcliError, match="changed while"):
            list(documents)


def test_a_mapped_file_that_shrinks(tmp_path):
    table = pa.table({"text": ["word " * 2000] * 50})
    with pa.ipc.new_stream(tmp_path / "a.arrow", table.schema) as writer:
        writer.write_table(table)
    inputs = InputOptions([tmp_path / "a.arrow"], field="text")
    documents = iter(Documents(inputs, threads=1))
    next(documents)
    os.truncate(tmp_path / "a.arrow", 100)
    with pytest.raises(TokcliError, match="shrank"):
        list(documents)


def test_a_parquet_page_that_fails_its_checksum(tmp_path):
    path = tmp_path / "a.parquet"
    settings = {"compression": "none", "write_statistics": False, "write_page_checksum": True}
    pq.write_table(pa.table({"text": ["hello"]}), path, **settings)
    path.write_bytes(path.read_bytes().replace(b"hello", b"jello"))
    with pytest.raises(TokcliError, match="checksum"):
        read(path, field="text")


@pytest.mark.parametrize("name", ["a/" * 101 + "b", "a" * 4097])
def test_a_member_with_a_long_path(tmp_path, name):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(name, "hello")
    with pytest.raises(TokcliError, match="4,096 characters and 100 folders"):
        read(tmp_path / "a.zip")


@pytest.mark.parametrize("is_chain", [True, False])
def test_headers_count_together(tmp_path, monkeypatch, is_chain):
    monkeypatch.setattr(archives, "MAX_HEADER_BYTES", 20_000)
    member = tarfile.TarInfo("a" * 2000).tobuf(tarfile.GNU_FORMAT)
    long_name = member[: -tarfile.BLOCKSIZE]
    members = long_name * 20 + member if is_chain else member * 20
    (tmp_path / "a.tgz").write_bytes(gzip.compress(members + bytes(1024)))
    with pytest.raises(TokcliError, match="list of members is limited"):
        read(tmp_path / "a.tgz")


@pytest.mark.parametrize(("offset", "value"), [(24, 0), (32, 99)], ids=["size", "comment length"])
def test_damage_that_would_lose_a_member_of_a_zip(tmp_path, offset, value):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name in "a.txt", "b.txt":
            archive.writestr(name, "hello")
    data = bytearray(file.getvalue())
    data[data.index(b"PK\1\2") + offset] = value
    (tmp_path / "a.zip").write_bytes(data)
    with pytest.raises(TokcliError, match="damaged"):
        read(tmp_path / "a.zip")


def test_an_encrypted_member(tmp_path):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("a.txt", "hello")
        archive.infolist()[0].flag_bits |= 1
    (tmp_path / "a.zip").write_bytes(file.getvalue())
    with pytest.raises(TokcliError, match="txt cannot be read: it is encrypted"):
        read(tmp_path / "a.zip")


@pytest.mark.parametrize("is_named", [True, False])
@pytest.mark.parametrize("kind", ["gztar", "tar", "zip"])
def test_a_cut_archive_can_be_skipped(tmp_path, kind, is_named):
    for split in "train", "test":
        (tmp_path / split).mkdir()
        (tmp_path / split / "a.jsonl").write_text(f'{{"text": "{split}"}}\n' * 100)
    cut = shutil.make_archive(tmp_path / "train/cut", kind, tmp_path / "test")
    os.truncate(cut, min(os.path.getsize(cut) - 30, 2000))
    paths = [cut, tmp_path / "train/a.jsonl"] if is_named else [tmp_path]
    documents = Documents(InputOptions(paths, skip_bad=True).as_data_set())
    assert {text for _, text in documents} == {b"train"}
    assert documents.skipped == 1
    assert documents.first_skipped.startswith(f"{cut} is damaged or cut short")


def test_a_row_that_takes_the_rest_of_a_table_says_so(tmp_path):
    (tmp_path / "a.csv").write_text('id,text\n1,one\n2,"two\n3,three\n4,four\n')
    with pytest.raises(TokcliError, match=r"line 3: .* never closed, in a row of 3 lines"):
        read(tmp_path / "a.csv", field="text")


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_reads_an_archive_that_a_thread_of_its_parent_was_reading(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.txt", "hello")
    child = multiprocessing.get_context("fork").Process(target=read, args=[tmp_path / "a.zip"])
    with ThreadPoolExecutor(1) as thread:
        thread.submit(archives._lock.acquire).result()
        child.start()
        thread.submit(archives._lock.release).result()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_DATA")
def test_unigram_takes_a_few_times_the_size_of_a_text_with_no_cut(cli, tmp_path):
    (tmp_path / "a.txt").write_bytes(b"a" * 20_000_000)
    arguments = "count", "-t", real.tokenizer_file("xlm-roberta"), "a.txt", "--threads", 1, "--json"
    assert cli(*arguments[:3], "--text", "compiled now, without the cap").code == 0
    assert cli(*arguments, **capped(megabytes=300)).json["files"][0]["tokens"] > 1_000_000
