"""Nothing in a folder or a list of files is passed over in silence."""

import json
import os
import subprocess
import tarfile

import pyarrow
import pyarrow.parquet
import pytest

import tokcli

BUILTIN = ("-t", "builtin")
PACK = ("pack", *BUILTIN, "--no-eos")
PICTURE = b"\x89PNG\r\n\x1a\n\0\0"
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n"
JOBS = [("count", *BUILTIN, "--max", "100"), ("train", "--vocab", "260"), (*PACK, "-o", "x")]


@pytest.fixture
def folder(tmp_path):
    """`d`, with a text and a picture."""
    (tmp_path / "d").mkdir()
    (tmp_path / "d/a.txt").write_text("A zqxwvk fox, and a zqxwvk zqxwvk fox")
    (tmp_path / "d/b.png").write_bytes(PICTURE)
    return tmp_path / "d"


@pytest.fixture
def data_set(tmp_path):
    (tmp_path / "set").mkdir()
    (tmp_path / "set/README.md").write_text("A card")
    for split in "train", "test":
        table = pyarrow.table({"text": ["", f"\x1b[1mThe {split} split\n" + "fox " * 50]})
        pyarrow.parquet.write_table(table, tmp_path / f"set/{split}.parquet")
    return tmp_path / "set"


def counted(cli, *arguments, **settings):
    report = cli("count", *BUILTIN, "--json", *arguments, **settings).json
    reasons = {reason: one["files"] for reason, one in report["skipped_files"].items()}
    return [file["path"] for file in report["files"]], reasons


@pytest.mark.parametrize(
    "command",
    [
        ("count", *BUILTIN, "d"),
        ("inspect", *BUILTIN, "d", "and a text"),
        ("compare", *BUILTIN, "d"),
        ("train", "d", "--vocab", "260"),
        ("train", "d", "--save-counts", "counts"),
        (*PACK, "d", "-o", "x"),
        ("extend", *BUILTIN, "--corpus", "d", "--new", "1", "-o", "x.json"),
        ("convert", *BUILTIN, "--check", "d", "-o", "x.json"),
    ],
    ids=" ".join,
)
def test_every_report_counts_skipped_files(cli, folder, command):
    (folder / "c.png").write_bytes(PICTURE)
    (folder / ".env").write_text("abc")
    result = cli(*command, "--json")
    assert result.json["skipped_files"] == {
        "hidden": {"files": 1, "bytes": 3, "first": "d/.env"},
        "binary": {"files": 2, "bytes": 20, "first": "d/b.png"},
    }
    assert "Skipped:" not in result.err


def test_a_lazy_input_counts_them_too(folder):
    (skipped,) = tokcli.count(iter(["a text", folder]), "builtin").skipped_files
    assert (skipped.reason, skipped.files, skipped.bytes) == ("binary", 1, len(PICTURE))


def test_a_repository_with_pictures_is_counted_quietly(cli, folder):
    (folder / "logo.jpg").write_bytes(POINTER)
    (folder / "program").write_bytes(b"\x7fELF\0\0\xff")
    result = cli("count", *BUILTIN, "d", "--max", "100", "-q", "--json")
    assert result.json["skipped_files"]["binary"]["files"] == 3 and not result.err


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job[0])
def test_utf16_in_a_folder_is_the_error_of_a_named_file(cli, folder, job):
    (folder / "p.txt").write_text("A long prompt", encoding="utf-16")
    in_folder, named = (cli(*job, "-q", path) for path in ("d", "d/p.txt"))
    assert in_folder.code == named.code == 2
    assert in_folder.err == named.err and "d/p.txt is UTF-16" in named.err


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job[0])
def test_links_and_documents_are_named_even_when_quiet(cli, folder, job):
    (folder.parent / "other").mkdir()
    (folder / "link").symlink_to("../other")
    (folder / "paper.pdf").write_bytes(b"%PDF-1.7\n\xe2\xe3")
    result = cli(*job, "-q", "d")
    assert result.code == 0
    assert "d/link is a link to a folder" in result.err and "d/paper.pdf is a PDF" in result.err


def test_count_warns_of_each_archive_and_data_file(cli, data_set):
    with tarfile.open(data_set / "more.tar.gz", "w:gz") as archive:
        archive.add(data_set / "README.md", "a.txt")
    result = cli("count", *BUILTIN, "set", "-q", "--json")
    assert [file["path"] for file in result.json["files"]] == ["set/README.md"]
    archive, test, train = result.err.splitlines()
    assert "set/more.tar.gz is an archive" in archive and "set/test.parquet" in test
    assert "set/train.parquet" in train and "--field" in train


def test_count_reads_every_split_unless_one_is_named(cli, data_set):
    both = ["set/test.parquet", "set/train.parquet"]
    assert counted(cli, "set", "--field", "text") == (both, {"metadata": 1})
    assert counted(cli, "set", "--field", "text", "--data-split", "test")[0] == both[:1]
    assert "Name a folder" in cli("count", *BUILTIN, both[0], "--data-split", "test").error()


@pytest.mark.parametrize("job", JOBS[1:], ids=lambda job: job[0])
def test_the_summary_says_how_the_input_was_read(cli, data_set, job):
    result = cli(*job, "set", "-q")
    assert "reading the train split, and not test" in result.err
    assert '1 file of Parquet, field "text", split train' in result.out
    assert "“\\x1b[1mThe train split\\nfox fox" in result.out and "\x1b" not in result.out
    assert "1 metadata, 1 in other splits" in result.out
    # For `pack` this is a finished job, which reads nothing but that start.
    assert cli(*job, "set", "--force", "--json").json["input"] == {
        "formats": {"parquet": 1},
        "field": "text",
        "split": "train",
        "first_document": ("\x1b[1mThe train split\n" + "fox " * 50)[:100],
    }


def test_the_start_of_a_pipe_is_shown(cli):
    read = cli(*PACK, "-o", "x", "--json", input='{"text": "a"}\n{"text": "b"}\n').json["input"]
    assert (read["formats"], read["first_document"]) == ({"jsonl": 1}, "a")


def test_train_evaluates_on_the_held_out_split(cli, data_set):
    report = cli("train", "set", "--eval", "set", "--vocab", "260", "--json").json
    assert [one["path"] for one in report["eval"]] == ["set/test.parquet"]


def test_shards_in_the_input_folder_are_not_packed(cli, folder):
    first = cli(*PACK, "d", "-o", "d/x", "--json").json
    again = cli(*PACK, "d", "-o", "d/x", "--json").json
    assert (again["packed_units"], again["input"]) == (0, first["input"])
    manifest = json.loads((folder / "x.manifest.json").read_text())
    assert manifest["skipped_files"] == again["skipped_files"] == first["skipped_files"]
    verified = cli("pack", "--verify", "d/x.manifest.json", "--json").json
    assert verified["skipped_files"] == first["skipped_files"] != {}
    other = cli(*PACK, "d", "-o", "d/y", "--json").json
    assert (other["tokens"], other["skipped_files"]["pack-output"]["files"]) == (first["tokens"], 3)


def test_a_file_that_is_named_twice_is_said(cli, folder):
    assert "d/a.txt is given more than once" in cli(*PACK, "d", "./d/a.txt", "-o", "x", "-q").err


@pytest.mark.parametrize("glob", ["prompts/a/", "prompts/a", "./prompts/a/", "a/"])
def test_a_glob_that_names_a_folder_takes_its_files(cli, tmp_path, glob):
    names = ["prompts/a/deep/y.md", "prompts/a/x.md", "prompts/a/z.tmp", "prompts/b/x.md"]
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("x")
    assert counted(cli, "--glob", glob, "--glob", "!*.tmp")[0] == names[:2]


@pytest.mark.parametrize("lister", ["git ls-files", "git ls-files -z", "find . -print0"])
def test_files_from_what_other_tools_list(cli, folder, lister):
    (folder / "café two.txt").write_text("x")
    (folder / ".env").write_text("x")
    listed = subprocess.check_output(
        f"git init -q; git add d; {lister}", shell=True, cwd=folder.parent
    )
    names, reasons = counted(cli, "--files-from", "-", input=listed)
    assert sorted(map(os.path.normpath, names)) == ["d/a.txt", "d/café two.txt"]
    assert reasons.keys() == {"hidden", "binary"}


def test_files_from_a_file(cli, folder, monkeypatch):
    (folder / "z.md").write_text("x")
    (folder.parent / "list").write_bytes(b"\xef\xbb\xbfd/z.md\r\n\r\nd/a.txt\r\nd/z.md")
    assert counted(cli, "--files-from", "list") == (["d/z.md", "d/a.txt"], {})
    assert counted(cli, "--files-from", "list", "--glob", "*.md")[0] == ["d/z.md"]
    for target in "list", "d/a.txt":
        assert "is also an input" in cli("count", "--files-from", "list", "-o", target).error()
    monkeypatch.chdir(folder.parent)
    assert tokcli.pack(None, "builtin", files_from="list", output="x", eos=False).documents == 2


@pytest.mark.parametrize(
    ("listed", "message"),
    [
        (b"", "lists no file"),
        (b"d/gone.txt\n", "d/gone.txt: no such file"),
        (b"d/b.png\n", "Skipped 1 binary"),
        ("d/a.txt\n".encode("utf-16"), "is UTF-16"),
        (b"x" * 10_000, "is no list of names"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_list(cli, folder, listed, message):
    assert message in cli("count", *BUILTIN, "--files-from", "-", input=listed).error()
