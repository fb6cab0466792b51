"""What each flag of `encode` and `decode` imports on a warm start, which decides its time."""

import importlib.util
import shlex
import subprocess
import sys

import pytest

import tokcli
from tests import real
from tokcli.cli.commands import load_command

# No start imports these. Each takes at least as long as Python's own start.
HEAVY = {"dataclasses", "json", "numpy", "pathlib", "rich", "tqdm", "typer", "xopen"}
HEAVY |= {"tokcli.engine.spec"}
# These take from a fifth of that upward, so only a form that lists one may import it.
SLOW = {"collections", "enum", "re", "threading", "tomllib", "typing"}
RE = {"collections", "enum", "re"}

FORMS = {
    "encode a.txt": set(),
    "encode a.txt --format tokens": set(),
    "encode a.txt --format pieces": set(),
    "encode a.txt --offsets chars": set(),
    "encode a.txt --offsets bytes --max-length 9 --pad --pad-id 0 --add-special": set(),
    "encode a.txt --max-length 9 --pad --pad-id 0 --json": set(),
    "encode a.txt --max-length 9 --truncate-side left --pad --pad-id 0 --pad-side left": set(),
    "encode a.txt --format npy --output ids.npy": set(),
    "encode --text Hi --format u32 --allow-special --offline --quiet --color always": set(),
    "encode a.txt --sample --seed 1 --dropout 0.5": set(),
    "encode a.txt --charset cp1252 --newlines lf --lines --skip-bad --threads 2": set(),
    "encode a.txt --raw --separator ,": set(),
    "encode a.jsonl --field text": set(),
    "encode a.jsonl --input-format jsonl": set(),
    "encode folder --glob *.txt --hidden --no-ignore": set(),
    "encode --files-from list": set(),
    "encode set --field text --data-split train": RE,
    "decode ids.txt --charset cp1252 --lines --skip-special --output text.txt": set(),
    "decode --text 1000 --offline --quiet --color always --threads 2": set(),
    "decode ids.u32 --format u32": set(),
    "decode ids.json --json": RE,
}
# These only choose the tokenizer, or are a number that another model takes.
NOT_IN_FORMS = {"--tokenizer", "--model", "--split", "--pattern", "--expect", "--alpha"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("startup")
    (folder / "folder").mkdir()
    for name in "a.txt", "folder/a.txt":
        (folder / name).write_text("How long does one line take?\n")
    (folder / "set").mkdir()
    for name in "a.jsonl", "set/train.jsonl":
        (folder / name).write_text('{"text": "How long?"}\n')
    (folder / "list").write_text("a.txt\n")
    (folder / "ids.txt").write_text("500 501\n")
    (folder / "ids.json").write_text('{"ids": [1000, 1001]}\n')
    (folder / "ids.u32").write_bytes((1000).to_bytes(4, "little"))
    return folder


def warm(name):
    """The file of a tokenizer whose image is now cached."""
    path = str(real.tokenizer_file(name))
    tokcli.load(path)
    return path


def imported_by(code, *arguments, cwd, among=HEAVY | SLOW):
    program = (
        f"import sys; before = set(sys.modules); {code};"
        "print(*set(sys.modules) - before, file=sys.stderr)"
    )
    command = [sys.executable, "-c", program, *arguments]
    result = subprocess.run(command, capture_output=True, cwd=cwd)
    assert result.returncode == 0, result.stderr
    return set(result.stderr.decode().split()) & among


def imported_by_command(*arguments, **options):
    return imported_by("from tokcli.__main__ import main; assert not main()", *arguments, **options)


@pytest.mark.parametrize("module", sorted(HEAVY | SLOW))
def test_each_forbidden_module_exists(module):
    assert importlib.util.find_spec(module)


@pytest.mark.parametrize("name", ["encode", "decode"])
def test_every_flag_is_in_some_form(name):
    flags = {one.flag.names[0] for one in load_command(name).parameters.values() if one.flag.names}
    used = {word for form in FORMS if form.startswith(name) for word in form.split()}
    assert flags - used - NOT_IN_FORMS == set()


@pytest.mark.parametrize("form", FORMS)
def test_each_form(folder, form):
    assert (
        imported_by_command(*shlex.split(form), "-t", warm("r50k_base"), cwd=folder) <= FORMS[form]
    )


@pytest.mark.parametrize("name", ["gpt2", "bert", "mistral-v1", "unigram-en"])
@pytest.mark.parametrize("form", ["encode a.txt --offsets chars", "decode ids.txt"])
def test_each_kind_of_model(folder, name, form):
    assert imported_by_command(*form.split(), "-t", warm(name), cwd=folder) == set()


@pytest.mark.parametrize("form", ["encode a.txt", "count a.txt", "decode ids.txt"])
def test_a_plain_file_needs_no_other_reader(folder, form):
    names = "decompressed", "records", "folders", "pipes", "stores"
    others = {f"tokcli.engine.documents.{name}" for name in names}
    assert all(map(importlib.util.find_spec, others))
    assert not imported_by_command(*form.split(), "-t", warm("gpt2"), cwd=folder, among=others)


def test_the_flags_that_choose_a_tokenizer(folder, openai_names):
    fingerprint = tokcli.load("davinci", split="gpt2").fingerprint
    flags = "--model", "davinci", "--split", "gpt2", "--expect", fingerprint
    assert imported_by_command("encode", "a.txt", *flags, cwd=folder) == set()


def test_a_project_setting(tmp_path):
    (tmp_path / "tokcli.toml").write_text(f"tokenizer = '{warm('r50k_base')}'")
    imported = imported_by_command("encode", "--text", "Hi", cwd=tmp_path)
    assert imported <= RE | {"tomllib", "typing"}


def test_spans(folder):
    code = "import tokcli; tokcli.load(sys.argv[1]).spans('Hi')"
    assert imported_by(code, warm("r50k_base"), cwd=folder) <= {"collections"}
