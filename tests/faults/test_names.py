"""A file's name is shown as text, even if a terminal or GitHub Actions would obey it."""

import json

import pytest

from tests.faults.runs import Run
from tests.faults.table import row

STEM = "::error::a\n::error::b\r::error::c\x1b[2J\u202e\nerror: d##[error]e"


@pytest.fixture
def run(request, tmp_path, model):
    return Run(*request.param, tmp_path, model, STEM)


def check_harmless(result):
    shown = result.data.decode(errors="replace") + result.err
    assert not {"\x1b", "\r", "\u202e"} & set(shown), shown
    for line in shown.split("\n"):
        assert not line.lstrip().startswith(("::", "error: d")), shown
        assert "##[error]" not in line or line.startswith("{"), shown  # JSON is never changed


@row("hostile file name")
def test_in_reports_and_in_errors(run, here):
    arguments = run.arguments(to_stdout=True)
    good = here([word for word in arguments if word != "--json"])
    assert good.code == run.code, good.err
    if run.command != "decode":  # its output is its input's text
        check_harmless(good)
    for file in run.input, run.tokenizer:
        sound = file.read_bytes()
        for damage in b"\xff\0{", b"", None:
            file.unlink() if damage is None else file.write_bytes(damage)
            check_harmless(here(arguments))
        file.write_bytes(sound)  # or its error would hide those of the next


@pytest.mark.parametrize(
    "arguments",
    [
        "count in --by folder",
        "count in --by document --lines --max 1",
        "count in --format markdown --max 1",
        "count in -t {tokenizer}",
        "count in --skip-bad",
        "count --budgets",
        "compare in -t {tokenizer} --skip-bad --same --shared --metrics",
        "compare in -t {tokenizer} --skip-bad --format markdown",
        "inspect in --skip-bad --words --summary",
        "inspect {tokenizer}x --explain --words --bytes",
        "chunk in --skip-bad --max 9 --format table",
        "pack in --skip-bad -o {tokenizer}x",
        "extend --add {tokenizer} --special {tokenizer}x -o out/new.json",
    ],
)
@pytest.mark.parametrize("run", [("count", 0)], indirect=True)
def test_in_folders_settings_and_texts(run, here, arguments):
    for folder in run.folder / "in", run.folder / "in" / STEM:
        folder.mkdir()
        (folder / f"{STEM}.txt").write_text(STEM)
        (folder / f"{STEM}.bad").write_bytes(b"\xff")
    budget = f'[[budget]]\nname = {json.dumps(STEM)}\nglob = "*.txt"\nmax = 1\n'
    (run.folder / "tokcli.toml").write_text(budget)
    words = [word.format(tokenizer=run.tokenizer.name) for word in arguments.split()]
    result = here([*words, "-t", "builtin"])
    assert "::error::" in result.data.decode() + result.err and "a bug" not in result.err
    check_harmless(result)


@pytest.mark.parametrize("run", [("count", 0)], indirect=True)
def test_what_only_resembles_a_command_is_unchanged(run, here):
    shown = here(["count", "-t", "builtin", "##[error] ##vso[task.a] ##[ ##[1]"]).err
    assert r"##\[error] ##vso\[task.a] ##[ ##[1]: no such file" in shown


@pytest.mark.parametrize(
    "arguments",
    ["count --usage", "chat --template chatml --skip-bad", "encode --field text --skip-bad"],
)
@pytest.mark.parametrize("run", [("count", 0)], indirect=True)
def test_a_line_break_in_a_name_does_not_cut_a_message_short(run, here, arguments):
    (run.folder / "a\nb.jsonl").write_text('{"x": 1}\n')
    assert r"a\nb.jsonl, line 1: " in here([*arguments.split(), "-t", "builtin", "a\nb.jsonl"]).err


@pytest.mark.parametrize("run", [("train", 0)], indirect=True)
def test_a_list_in_a_message_keeps_its_lines(run, here):
    shown = here([*run.arguments(), "--require", "a.b", "--require", "c1d"]).err
    assert "\n    'a.b' is split" in shown and "\n    'c1d' is split" in shown
