import os
from types import SimpleNamespace

import pytest

from tokcli import TokcliError
from tokcli.engine.documents.listing import find_sources
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.reader import Documents

TREE = {
    "b.md": b"b",
    "a/z.py": b"z",
    "a/deep/y.md": b"y",
    "c.png": b"\x89PNG\0",
    "build/out.txt": b"o",
    "debug.log": b"d",
    ".gitignore": b"build/\n*.log\n",
    ".env": b"e",
}


@pytest.fixture(params=["in a repository", "outside one"])
def tree(tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    for name, data in TREE.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)
    if request.param == "in a repository":
        (tmp_path / ".git").mkdir()
        (tmp_path / ".git" / "HEAD").write_text("ref")
    return tmp_path


def names(*paths, said=None, **flags):
    observer = SimpleNamespace(notice=([] if said is None else said).append, warning=pytest.fail)
    return [source.name for source in find_sources(InputOptions(paths, **flags), observer)]


def test_a_folder_is_sorted_and_says_what_it_skips(tree):
    said = []
    assert names(".", said=said) == ["a/deep/y.md", "a/z.py", "b.md"]
    hidden = 2 + (tree / ".git").exists()
    assert said == [
        f"Skipped {hidden} hidden (see hidden=True), 2 git-ignored (see no_ignore=True), 1 binary."
    ]


@pytest.mark.parametrize(
    ("flags", "more"),
    [
        ({"hidden": True}, {".env", ".gitignore"}),
        ({"no_ignore": True}, {"build/out.txt", "debug.log"}),
        ({"raw": True}, {"c.png"}),
        ({"charset": "utf-16"}, {"c.png"}),
    ],
)
def test_flags_bring_files_in(tree, flags, more):
    assert set(names(".", **flags)) == {"a/deep/y.md", "a/z.py", "b.md"} | more


def test_globs(tree):
    assert names(glob=["*.md"]) == ["a/deep/y.md", "b.md"]
    assert names(".", glob=["*.md", "!deep"]) == ["b.md"]
    assert names(".", glob=["a/*.py"]) == ["a/z.py"]


def test_what_is_named_is_read(tree):
    assert names("debug.log", ".env", "build") == ["debug.log", ".env", "build/out.txt"]


@pytest.mark.parametrize(
    ("path", "globs", "message"),
    [
        (".", ["*.rs"], r"no file to read that matches \*\.rs"),
        (".", ["*.log"], "git-ignored"),
        (".", ["[a"], "^glob: "),
        ("b.md", ["*.md"], "Name a folder"),
        ("nothing.txt", [], "nothing.txt: no such file"),
    ],
)
def test_nothing_to_read_is_an_error(tree, path, globs, message):
    with pytest.raises(TokcliError, match=message):
        names(path, glob=globs)


def test_a_folder_without_documents_is_an_error(tmp_path):
    with pytest.raises(TokcliError, match="It is empty"):
        names(tmp_path)
    (tmp_path / "empty.txt").touch()
    with pytest.raises(TokcliError, match="holds no document"):
        list(Documents(InputOptions([tmp_path], lines=True)))


def test_links_pipes_and_odd_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    odd = os.fsdecode(b"caf\xe9 \n.txt")
    (tmp_path / odd).write_text("x")
    os.symlink(odd, "link")
    os.symlink(".", "loop")
    os.mkfifo("pipe")
    assert names(".") == [odd, "link"]
    os.symlink("gone", "broken")
    with pytest.raises(TokcliError, match="broken cannot be read: No such file"):
        list(Documents(InputOptions(["."])))


def test_json_lines_as_plain_text_is_noticed_once(tmp_path):
    said = []
    for name in "a.jsonl", "b.ndjson":
        (tmp_path / name).write_text("{}")
    names(tmp_path, said=said)
    names(tmp_path, said=said, field="text")
    assert len(said) == 1 and "field=NAME" in said[0]


@pytest.mark.parametrize(
    "flags",
    [
        {"lines": True, "separator": "|"},
        {"separator": ""},
        {"raw": True, "charset": "utf-16"},
        {"charset": "klingon"},
        {"charset": "hex"},
        {"paths": ["a"], "text": "b"},
    ],
)
def test_flags_that_make_no_sense(flags):
    with pytest.raises(TokcliError, match=list(flags)[-1]):
        InputOptions(**flags)
