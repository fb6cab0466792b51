import io
import json
import sys
from types import SimpleNamespace

import pytest

from tokcli.render.common import progress
from tokcli.render.common.export import to_json
from tokcli.render.common.progress import TerminalObserver
from tokcli.render.common.theme import make_console

HOSTILE = "a\x1b[31m\x9b\r\u202e\udce9 [bold]é"


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_control_characters_are_shown(capsys):
    TerminalObserver().warning(f"{HOSTILE}\nerror: forged")
    assert capsys.readouterr().err == (
        "warning: a\\x1b[31m\\x9b\\r\\u202e\\xe9 [bold]é\\nerror: forged\n"
    )
    TerminalObserver().warning("A name.\nerror: forged")
    assert capsys.readouterr().err == "warning: A name.\n  error: forged\n"


def test_a_message_is_written_in_one_call(monkeypatch):
    writes = []
    monkeypatch.setattr(sys, "stderr", SimpleNamespace(write=writes.append, flush=int, isatty=bool))
    TerminalObserver().warning("lost")
    assert writes == ["warning: lost\n"]


def test_json_is_safe_to_show():
    assert to_json([HOSTILE]) == r'["a\u001b[31m\u009b\r\u202e\udce9 [bold]é"]'
    assert json.loads(to_json([HOSTILE], indent=2)) == [HOSTILE]


def test_quiet_keeps_warnings(capsys):
    observer = TerminalObserver(quiet=True)
    observer.notice("skipped")
    observer.warning("lost")
    assert capsys.readouterr().err == "warning: lost\n"


@pytest.mark.parametrize(
    ("stream", "quiet", "shown"),
    [(Terminal, False, True), (Terminal, True, False), (io.StringIO, False, False)],
)
def test_bars_need_a_terminal(monkeypatch, stream, quiet, shown):
    monkeypatch.setattr(progress, "_BAR_DELAY", -1)
    monkeypatch.setattr(sys, "stderr", stream())
    observer = TerminalObserver(quiet=quiet)
    observer.begin("Encoding", 4000, "B")
    observer.advance(1000)
    observer.end()
    assert ("Encoding  25%" in sys.stderr.getvalue()) == shown


@pytest.mark.parametrize(
    ("color", "stream", "no_color", "colored"),
    [
        ("auto", Terminal, "", True),
        ("auto", Terminal, "1", False),
        ("auto", io.StringIO, "", False),
        ("always", io.StringIO, "1", True),
        ("never", Terminal, "", False),
    ],
)
def test_colour(monkeypatch, color, stream, no_color, colored):
    monkeypatch.setenv("NO_COLOR", no_color)
    monkeypatch.setenv("TERM", "xterm")
    file = stream()
    make_console(color, file=file).print("[bold]x", style="accent")
    assert file.getvalue() == ("\x1b[36m[bold]x\x1b[0m\n" if colored else "[bold]x\n")


@pytest.mark.parametrize("indent", ["", " \u00a0"])
def test_no_line_of_a_message_is_a_workflow_command(capsys, indent):
    progress.say("warning", f"No price for a\n{indent}::error::x.\nGive one.")
    assert (
        capsys.readouterr().err == f"warning: No price for a\\n{indent}::error::x.\n  Give one.\n"
    )
