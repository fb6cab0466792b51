"""Every screen, as stored. TOKCLI_TEST_UPDATE=1 stores them anew: then look at the difference."""

import os
import shlex
import shutil
from pathlib import Path

import pytest
from rich.text import Text

from tests.oracles.texts import ROOT
from tests.screens import HOSTILE, OBEYED, Terminal
from tokcli.render.common.tokens import cells, chip, shown

STORED = ROOT / "tests" / "stored" / "screens"
MIXED = "Héllo\t世界 🦜 да\r\nשלום नमस्ते 👩‍👩‍👧"
SCREENS = [
    ["inspect", "-t", "gpt2", "The quick 🦜 strawberry"],
    ["inspect", "-t", "bert", "--add-special", "Héllo, unaffable 世界"],
    ["inspect", "-t", "mistral-v1", "a 𠀀\tb"],
    ["inspect", "-t", "gpt2", "--bytes", "--words", "é strawberries 🦜"],
    ["inspect", "-t", "gpt2", "--explain", "strawberry"],
    ["inspect", "-t", "bert", "--explain", "--add-special", "Unaffable 界"],
    ["inspect", "-t", "t5", "--nbest", "3", "12345"],
    ["inspect", "-t", "gpt2", "--rows", "3", "prose.txt"],
    ["compare", "-t", "gpt2", "-t", "bert", "-t", "t5", "Tokenizers disagree on 12345 世界."],
    ["compare", "-t", "gpt2", "-t", "t5", "prose.txt", "languages/cmn.txt"],
    ["compare", "-t", "gpt2", "-t", "smollm2", "languages", "--relative-to", "eng"],
    ["compare", "-t", "gpt2", "-t", "bert", "--shared"],
    ["info", "bert", "--dim", "768"],
    ["info", "gpt2", "--search", "strawb"],
    ["convert", "-t", "unigram-en", "-o", "unigram.json", "--lossy"],
    ["extend", "-t", "unigram-en", "--corpus", "prose.txt", "--new", "20", "-o", "x.model"],
]


@pytest.mark.parametrize("color", ["always", "never"])
@pytest.mark.parametrize("columns", [80, 140])
def test_screens_are_as_stored(show, columns, color):
    shutil.copytree(ROOT / "sample_corpora", ".", dirs_exist_ok=True)
    seen = "".join(
        f"$ tokcli {shlex.join(command)}\n{show(*command, '--color', color, columns=columns)}\n"
        for command in SCREENS
    ).replace("\x1b", "␛")
    path = STORED / f"{columns}-{'color' if color == 'always' else 'plain'}.txt"
    if os.environ.get("TOKCLI_TEST_UPDATE"):
        path.write_text(seen, encoding="utf-8")
    assert seen == path.read_text(encoding="utf-8")


@pytest.mark.parametrize("columns", [20, 45, 80])
def test_nothing_overflows_and_nothing_is_obeyed(show, columns):
    name = "\x1b]0;x\x07\u202e[bold].txt"
    Path(name).write_bytes(f"{HOSTILE} {MIXED} {'x' * 150}".encode())
    views = ["--words", "--bytes", "--explain", "--summary", "--all"]
    for command in (
        ["inspect", "-t", "gpt2", name, HOSTILE, "--all"],
        ["inspect", "-t", "gpt2", name, *views],
        ["inspect", "-t", "t5", name, *views],
        ["compare", "-t", "gpt2", "-t", "bert", name, HOSTILE, "--relative-to", name],
    ):
        for color in ("always", "never"):
            printed = show(*command, "--color", color, columns=columns)
            assert not any(code in printed for code in OBEYED)
            assert color == "always" or "\x1b" not in printed
            assert max(map(cells, Text.from_ansi(printed).split())) <= columns


def test_hostile_text_is_shown_in_full(show):
    text = show("inspect", "-t", "gpt2", HOSTILE, columns=140).split("Tokens")[0]
    text = text.replace("│", "").replace("\n ", "").replace("×2", "").replace("×3", "")
    assert r"\x1b[31mred\x1b]0;title\x07·\u009b2J·[bold]b[/bold]·\u202eevil·<script>" in text


def test_split_characters_are_hex_and_whole_ones_are_text(show):
    screen = show("inspect", "-t", "gpt2", "🦜")
    assert "🦜×3" in screen and all(part in screen for part in (r"\xf0\x9f", r"\xa6", r"\x9c"))
    assert "\ufffd" not in screen
    screen = show("inspect", "-t", "gpt2", "да")
    assert "д│а" in screen and "Ð" not in screen


@pytest.mark.parametrize(
    ("token", "expected"),
    [
        (" a\t\r\n", r"·a→\r↵"),
        (b"\xe4\xb8", r"\xe4\xb8"),
        ("\xa0\u200b\ufe0f", r"\u00a0\u200b\ufe0f"),
        ("\u0301", "◌\u0301"),
        ("ा", "◌ा"),
        ("e\u0301", "e\u0301"),
        ("של", "\u200eשל\u200e"),
    ],
)
def test_every_character_is_seen(token, expected):
    assert shown(token) == expected


def test_kinds_of_token_look_different():
    kinds = ("normal", "special", "unknown", "byte")
    assert len({chip("a", 0, kind).style for kind in kinds}) == len(kinds)


def test_sixteen_colors_still_tell_tokens_apart(show, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    line = show("inspect", "-t", "gpt2", "a b c", "--color", "always").splitlines()[3]
    assert len({span.style.bgcolor.number for span in Text.from_ansi(line).spans}) == 3


@pytest.mark.usefixtures("openai_names")
def test_columns_are_straight_in_a_real_terminal(tmp_path):
    """tmux says where its cursor stands after the start of each row, up to the end of the ID."""
    arguments = ("inspect", "-t", "o200k_base", "世界 🦜 שלום नमस्ते की ภาษา e\u0301 한국 ❤️ 👍🏽")
    with Terminal(tmp_path, *arguments, lines=70) as terminal:
        rows = terminal.wait_for("exit=0").split("Bytes\n")[1].split("\n\n")[0].splitlines()
        assert len(rows) > 12
        places = set()
        for number, row in enumerate(rows):
            start = row[: row.index(":")].rstrip("0123456789").rstrip()
            window = f"row{number}"
            script = 'printf "%s" "$0"; read line'
            terminal.run("new-window", "-n", window, "sh", "-c", script, start)
            terminal.wait_for(start.split()[-1])
            places.add(terminal.run("display", "-p", "-t", window, "#{cursor_x}"))
    assert len(places) == 1
