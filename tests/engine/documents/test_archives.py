"""Compression and archives: known by their content, and read as the folders that they hold."""

import bz2
import gzip
import io
import lzma
import os
import random
import shutil
import subprocess
import tarfile
import zipfile

import pytest
from xopen import xopen

from tests import data_sets
from tokcli.engine.documents import spool
from tokcli.engine.documents.folders import archives, rewinding
from tokcli.engine.documents.folders.entries import list_folder
from tokcli.engine.documents.locations import is_folder, named_source
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.reader import Documents
from tokcli.engine.documents.streams import open_source, peek
from tokcli.engine.errors import TokcliError


def zstd(data):
    with xopen(buffer := io.BytesIO(), "wb", format="zst", threads=0) as file:
        file.write(data)
    return buffer.getvalue()


def tar_of(members, mode="w"):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode=mode) as tar:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


def zip_of(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def read(path, data=None, *, data_set=False, **options):
    if data is not None:
        path.write_bytes(data)
    inputs = InputOptions([path], **options)
    return [text for _, text in Documents(inputs.as_data_set() if data_set else inputs)]


def shards(cli, source, *flags, **settings):
    output = f"out{len(list(cli.folder.glob('out*')))}"
    assert cli("pack", source, "-t", "builtin", "-o", f"{output}/x", *flags, **settings).out
    return [path.read_bytes() for path in sorted((cli.folder / output).glob("*.bin"))]


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress, zstd])
def test_compression_is_known_by_content(tmp_path, cli, compress):
    data = compress(b"hello")
    for name in "part-00000", "a.txt", "a.gz", "a.zstd":
        assert read(tmp_path / name, data) == [b"hello"]
    assert read(tmp_path) == [b"hello"] * 4
    assert read(tmp_path / "a.txt", raw=True) == [data]
    encode = "encode", "-t", "builtin"
    assert cli(*encode, input=data).out == cli(*encode, input="hello").out
    assert "cut short" in cli(*encode, input=data[:-5]).error()


def test_text_that_starts_as_bzip2_does_is_text(tmp_path):
    assert read(tmp_path / "a", b"BZh9 is a word") == [b"BZh9 is a word"]


def test_a_pipe_keeps_what_was_looked_at():
    reading, writing = os.pipe()
    os.write(writing, b"first\n")
    source = named_source(f"/dev/fd/{reading}", InputOptions())
    assert peek(source, 1000) == b"first\n"
    os.write(writing, b"second\n")
    os.close(writing)
    for _ in range(2):
        with open_source(source, seekable=True) as file:
            assert file.read() == b"first\nsecond\n"
    os.close(reading)


@pytest.mark.parametrize("kind", ["tar", "gztar", "xztar", "zip"])
def test_an_archive_packs_as_its_folder_does(tmp_path, cli, kind):
    data_sets.mixed_folder(tmp_path / "data")
    path = shutil.make_archive(tmp_path / "archive", kind, tmp_path, "data")
    expected = shards(cli, "data", "--unit-size", "40K")
    assert len(expected) > 5
    assert shards(cli, path, "--unit-size", "40K") == expected
    with open(path, "rb") as file:
        assert b"".join(shards(cli, "-", input=file.read())) == b"".join(expected)


@pytest.mark.parametrize(
    "options",
    [{}, {"hidden": True}, {"no_ignore": True}, {"glob": ["*.{md,log}", "!a/b"]}, {"glob": "a/*"}],
)
def test_members_are_ordered_and_skipped_as_files_are(tmp_path, options):
    folder = tmp_path / "data"
    names = "a.md a/b/c.md a/z.log a/keep.log a-b/é.txt B.txt .env .git/x .a/b build/x a/.b"
    for name in names.split():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
    (folder / ".gitignore").write_text("*.log\n/build/\n")
    (folder / "a/.gitignore").write_text("!keep.log\n")
    (folder / "picture.png").write_bytes(b"\x89PNG\0")
    (folder / "link.md").symlink_to("a/b/c.md")
    (folder / "linked").symlink_to("a")
    os.link(folder / "a.md", folder / "hard.md")
    os.mkfifo(folder / "pipe")
    subprocess.run(["tar", "czf", "../data.tgz", "."], cwd=folder, check=True)

    def listed(path):
        files, skipped = list_folder(str(path), InputOptions(**options))
        return (
            [(file.relative, file.is_binary, peek(file, 99)) for file in files],
            [(one.name.removeprefix(str(path)), one.reason, one.size) for one in skipped],
        )

    assert listed(tmp_path / "data.tgz") == listed(folder)


def test_what_macos_adds_is_hidden(tmp_path):
    members = {"a/x.txt": b"hello", "a/._x.txt": b"fork", "__MACOSX/a/y": b"fork"}
    assert read(tmp_path / "a.zip", zip_of(members)) == [b"hello"]


@pytest.mark.parametrize("name", ["a.docx", "a"])
def test_a_document_is_no_archive(tmp_path, name):
    (tmp_path / name).write_bytes(zip_of({"[Content_Types].xml": b"<a/>"}))
    assert not is_folder(str(tmp_path / name), InputOptions())


def test_raw_takes_an_archive_as_it_is(tmp_path):
    data = tar_of({"a": b"hello"})
    assert read(tmp_path / "a.tar", data, raw=True) == [data]


@pytest.mark.parametrize("order", [sorted, reversed])
def test_a_compressed_tar_takes_two_passes(tmp_path, monkeypatch, order):
    members = {f"{n:03}.txt": b"%03d " % n * 20_000 for n in range(200)}
    passes, opener = [], rewinding.open_decompressed
    monkeypatch.setattr(rewinding, "open_decompressed", lambda s: passes.append(s) or opener(s))
    if order is sorted:
        monkeypatch.setattr(spool, "MAX_SPOOL_BYTES", 0)
    data = gzip.compress(tar_of({name: members[name] for name in order(members)}), 1)
    assert read(tmp_path / "a.tar.gz", data) == list(members.values())
    assert len(passes) == 2


_TWO = {"a": random.Random(0).randbytes(1000).hex().encode(), "b": b"second"}


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("in-a-member.tar", tar_of(_TWO)[:1000]),
        ("between-members.tar", tar_of(_TWO)[:2560]),
        ("in-a-header.tar", tar_of(_TWO)[:2600]),
        ("bad-header.tar", tar_of(_TWO).replace(b"b\0\0\0", b"c\0\0\0")),
        ("no-checksum.tar.gz", tar_of(_TWO, "w:gz")[:-4]),
        ("no-list.zip", zip_of(_TWO)[:-30]),
        ("bad-member.zip", zip_of(_TWO)[:500] + b"?" + zip_of(_TWO)[501:]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_an_error(tmp_path, name, data):
    with pytest.raises(TokcliError, match="damaged or cut short"):
        read(tmp_path / name, data)


@pytest.mark.parametrize("pack", [zip_of, lambda members: tar_of(members, "w:gz")])
def test_the_limits_refuse(tmp_path, monkeypatch, pack):
    data = pack({"a": b"hello"})
    for _ in range(archives.MAX_DEPTH - 1):
        data = pack({"inner": data})
    assert read(tmp_path / "a", data, data_set=True) == [b"hello"]
    with pytest.raises(TokcliError, match="3 levels"):
        read(tmp_path / "a", pack({"inner": data}), data_set=True)
    monkeypatch.setattr(archives, "MAX_MEMBERS", 3)
    with pytest.raises(TokcliError, match="3 members"):
        read(tmp_path / "a", pack(dict.fromkeys("abcd", b"x")))
    monkeypatch.setattr(archives, "FREE_BYTES", 1 << 20)
    with pytest.raises(TokcliError, match="200 times"):
        read(tmp_path / "a", pack({"a": b"x" * (2 << 20)}))


def test_a_huge_header_is_refused(tmp_path):
    info = tarfile.TarInfo("name")
    info.type, info.size = tarfile.GNUTYPE_LONGNAME, 1 << 32
    with pytest.raises(TokcliError, match="64 MiB"):
        read(tmp_path / "a.tar", info.tobuf(tarfile.GNU_FORMAT) + bytes(65 << 20))
