import subprocess
import sys

import pytest
from rich.text import Text

from tests.modules import existing
from tokcli.render.common import layout, table
from tokcli.render.common.theme import THEME
from tokcli.render.common.tokens import cells


def test_it_imports_no_rich():
    code = "import sys, tokcli.render.common.table; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert existing("rich").isdisjoint(imported)


@pytest.mark.parametrize("style", table.STYLES)
def test_styles_are_those_of_the_theme(style):
    assert table.paint("a", style, True) == THEME.styles[style].render("a")
    assert table.paint("a", style, False) == table.paint("a", "", True) == "a"


def test_plain_and_rich_tables_agree_in_any_script():
    rows = [("1", "漢字", "100%s", "a"), ("1000", "é", "{}", "long")]
    plain = table.join_rows(table.pad_columns(rows, "><><", measure=cells), [""] * 4, False)
    assert plain == [line.plain for line in layout.table(rows, "><><", layout.Screen(80, False))]


def test_a_rare_long_cell_pushes_out_only_its_own_row():
    rows = [("Token", "ID"), *[("a", "1")] * 200, ("a" * 50, "2")]
    padded = table.pad_columns(rows, "<<", max_width=32)
    assert (padded[1], padded[-1]) == (("a    ", "1"), ("a" * 50, "2"))


def test_only_text_is_narrowed_and_never_to_nothing():
    assert table.fit_columns([30, 20], ">>", 10) == [30, 20]
    assert table.fit_columns([30, 20], "<>", 10) == [table.MIN_COLUMN_WIDTH, 20]


def test_a_fact_sheet_looks_like_a_heading_and_facts(monkeypatch):
    monkeypatch.setattr("os.isatty", lambda _: False)
    screen = layout.Screen(78, False)
    lines = [*layout.heading("Packed", screen, "in 1 s"), *layout.fact("ID", [Text("7")], screen)]
    sheet = table.fact_sheet("Packed", "in 1 s", [("ID", "7", "title")], False)
    assert sheet.splitlines() == [f" {line.plain}".rstrip() for line in lines]
