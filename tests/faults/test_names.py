"""A file's name is shown as text, even if a terminal or GitHub Actions would obey it."""

import pytest

from tests.faults.runs import Run
from tests.faults.table import row

STEM = "::error::a\n::error::b\r::error::c\x1b[2J\u202e\nerror: d"


@pytest.fixture
def run(request, tmp_path, model):
    return Run(*request.param, tmp_path, model, STEM)


def check_harmless(result):
    shown = result.data.decode(errors="replace") + result.err
    assert not {"\x1b", "\r", "\u202e"} & set(shown), shown
    for line in shown.split("\n"):
        assert not line.lstrip().startswith(("::", "error: d")), shown


@row("hostile file name")
def test_in_reports_and_in_errors(run, here):
    arguments = run.arguments(to_stdout=True)
    good = here([word for word in arguments if word != "--json"])
    assert good.code == run.code, good.err
    if run.command != "decode":  # its output is its input's text
        check_harmless(good)
    for file in run.input, run.tokenizer:
        for damage in b"\xff\0{", b"", None:
            file.unlink() if damage is None else file.write_bytes(damage)
            check_harmless(here(arguments))
