import shutil

import pytest

import tokcli
from tests import real
from tokcli.cli.misplaced import is_stored_tokenizer


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("misplaced")
    (folder / "a.txt").write_text("low lower lowest")
    (folder / "package.json").write_text('{"version": "1.0", "model": "small"}')
    tokenizer = tokcli.train(folder / "a.txt", vocab=260)
    (folder / "project").mkdir()
    for name in "a.json", "model/", "project/tokenizer.json":
        tokenizer.save(f"{folder}/{name}")
    shutil.copy(folder / "a.json", folder / "b.json")
    (folder / "project/main.py").write_text("print()")
    return folder


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("compare -t a.json b.json hello", "compare -t a.json -t b.json hello"),
        ("compare -t a.json builtin hello", "compare -t a.json -t builtin hello"),
        ("inspect a.json", "info -t a.json"),
        ("inspect builtin hello", "inspect -t builtin hello"),
        ("encode a.json a.txt", "encode -t a.json a.txt"),
        ("encode -t builtin a.txt a.json", "encode a.txt -t a.json"),
        ("count model", "count -t model FILE"),
        ("chunk model a.txt --max 900", "chunk -t model a.txt --max 900"),
    ],
)
def test_a_tokenizer_as_input_gets_the_command_that_was_meant(cli, folder, typed, meant):
    result = cli(*typed.split(), cwd=folder)
    assert result.out and f"\n  Did you mean: tokcli {meant}\n" in result.err


@pytest.mark.parametrize(
    "typed",
    [
        "count project",
        "count . package.json",
        "count -t a.json a.json",
        "count " + "a.txt " * 8 + "a.json",
        "inspect gpt2",
        "inspect -t builtin bert roberta",
    ],
)
def test_other_input_gets_no_such_warning(cli, folder, typed):
    result = cli(*typed.split(), cwd=folder)
    assert result.out and "is a tokenizer" not in result.err


def test_compare_without_a_tokenizer_only_refuses(cli, folder):
    result = cli("compare", "a.json", "b.json", "hello", cwd=folder)
    assert "-t a.json -t b.json hello" in result.error() and "warning" not in result.err


@pytest.mark.parametrize("name", real.NAMES)
def test_every_real_tokenizer_is_recognized(name):
    assert is_stored_tokenizer(str(real.tokenizer_file(name)))
