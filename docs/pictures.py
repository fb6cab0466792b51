"""Draws the README's pictures from what the real commands show in a real terminal.

    python docs/pictures.py [FOLDER]

It needs tmux, and fetches the tokenizers that it names.
"""

import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from html import escape
from pathlib import Path

from rich.color import Color
from rich.console import Console
from rich.style import Style
from rich.terminal_theme import TerminalTheme
from rich.text import Text

from tokcli.render.common.tokens import cells

ROOT = Path(__file__).parents[1]
TOKCLI = Path(sys.executable).with_name("tokcli")
COLUMNS = 80
PICTURES = {
    "inspect": 'inspect -t gpt2 "Tokenizers see strawberries, 2048 and 🦜."',
    "compare": 'compare -t gpt2 -t builtin -t bert "Unaffable tokenizers: 1234567"',
    "explain": "inspect -t gpt2 --explain strawberry",
}
PLAY = ["play", "-t", "gpt2", "-t", "t5", "How many r's are in a raspberry?"]
PLAY_KEYS = ["Tab", "End", "Left"]

_ANSI = "1c1c1c f47067 6bc46d daaa3f 6cb6ff dcbdfb 56d4dd d1d7e0"
DARK = TerminalTheme((22, 27, 34), (230, 237, 243), [(*bytes.fromhex(c),) for c in _ANSI.split()])

_CELL, _LINE, _MARGIN, _BAR = 9, 21, 14, 34
_FONTS = "ui-monospace, SFMono-Regular, Menlo, Consolas, 'DejaVu Sans Mono', monospace"
# Fonts leave gaps between these, so they are drawn: from the cell's centre to its edges.
_STROKES = {
    "─": "m-4.5 0h9",
    "│": "m0-10.5v21",
    "┬": "m-4.5 0h9m-4.5 0v10.5",
    "╰": "m0-10.5v6q0 4.5 4.5 4.5",
    "╯": "m0-10.5v6q0 4.5-4.5 4.5",
    "╭": "m0 10.5v-6q0-4.5 4.5-4.5",
    "╮": "m0 10.5v-6q0-4.5-4.5-4.5",
}
_BARS = {"━": _CELL, "╸": _CELL / 2}


def run(command: str, columns: int = COLUMNS) -> str:
    """The command line, and what it prints."""
    environment = ["env", f"COLUMNS={columns}", "TERM=xterm-256color"]
    arguments = [*environment, str(TOKCLI), *shlex.split(command), "--color", "always"]
    printed = subprocess.run(arguments, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True)
    return f" \x1b[2m$\x1b[0m tokcli {command}\n{printed.stdout}"


def play(arguments: list[str], keys: list[str], columns: int = COLUMNS, lines: int = 34) -> str:
    """The screen of a full-screen command, after some keys."""
    with tempfile.TemporaryDirectory() as folder:

        def tmux(*words: str) -> str:
            command = ["tmux", "-u", "-f", "/dev/null", "-S", f"{folder}/socket", *words]
            return subprocess.run(command, capture_output=True, text=True, check=True).stdout

        def settled() -> str:
            before = ""
            for _ in range(60):
                time.sleep(1)
                now = tmux("capture-pane", "-p", "-e", "-N")
                if "tokens" in now and now == before:
                    return now
                before = now
            raise SystemExit("The screen did not settle.")

        command = shlex.join(["env", "COLORTERM=truecolor", str(TOKCLI), *arguments])
        tmux("new-session", "-d", "-x", str(columns), "-y", str(lines), "-c", str(ROOT), command)
        try:
            settled()
            tmux("send-keys", *keys)
            return settled()
        finally:
            tmux("kill-server")


def svg(screen: str, theme: TerminalTheme = DARK) -> str:
    console = Console(width=1000)
    lines = Text.from_ansi(screen.rstrip("\n")).split("\n", allow_blank=True)
    width = max(COLUMNS, *map(cells, lines)) * _CELL + 2 * _MARGIN
    height = len(lines) * _LINE + _BAR + _MARGIN
    shapes: list[str] = []
    for row, line in enumerate(lines):
        x = _MARGIN
        for text, style, _ in line.render(console):
            shapes += _shapes(text, style or Style(), x, _BAR + row * _LINE, theme)
            x += cells(text) * _CELL
    lights = "".join(
        f'<circle cx="{_MARGIN + 12 + 18 * n}" cy="17" r="5.5" fill="{color}"/>'
        for n, color in enumerate(("#ff5f57", "#febc2e", "#28c840"))
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="{_FONTS}" font-size="15">\n'
        f'<rect width="{width}" height="{height}" rx="10" fill="{theme.background_color.hex}"/>\n'
        + "\n".join([lights, *sorted(shapes, key=lambda shape: not shape.startswith("<rect"))])
        + "\n</svg>\n"
    )


def _shapes(text: str, style: Style, x: int, y: int, theme: TerminalTheme) -> Iterator[str]:
    def paint(color: Color | None, foreground: bool) -> str:
        return (color or Color.default()).get_truecolor(theme, foreground).hex

    ink, paper = paint(style.color, True), paint(style.bgcolor, False)
    ink, paper = (paper, ink) if style.reverse else (ink, paper)
    faint = ' opacity=".6"' if style.dim else ""
    if paper != theme.background_color.hex:
        size = f'width="{cells(text) * _CELL}" height="{_LINE - 2}"'
        yield f'<rect x="{x}" y="{y + 1}" {size} fill="{paper}"/>'
    strokes, bar, start = "", 0.0, x
    runs: list[tuple[list[int], str]] = []  # ASCII is placed by letter, and the rest by itself
    for character in text:
        if character in _STROKES:
            strokes += f"M{x + _CELL / 2} {y + _LINE / 2}{_STROKES[character]}"
        elif character in _BARS:
            bar += _BARS[character]
        elif runs and (not cells(character) or (character + runs[-1][1]).isascii()):
            if character != " ":
                runs[-1] = runs[-1][0] + [x] * cells(character), runs[-1][1] + character
        elif character != " ":
            runs.append(([x], character))
        x += cells(character) * _CELL
    if strokes:
        yield f'<path d="{strokes}" fill="none" stroke="{ink}" stroke-width="1.3"{faint}/>'
    if bar:
        yield f'<rect x="{start}" y="{y + 7}" width="{bar}" height="8" rx="2" fill="{ink}"{faint}/>'
    for places, letters in runs:
        place = f'x="{" ".join(map(str, places))}" y="{y + 16}"'
        weight = ' font-weight="bold"' if style.bold else ""
        yield f'<text {place} fill="{ink}"{weight}{faint}>{escape(letters)}</text>'


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    screens = {name: run(command) for name, command in PICTURES.items()}
    for name, screen in (screens | {"play": play(PLAY, PLAY_KEYS)}).items():
        (folder / f"{name}.svg").write_text(svg(screen), encoding="utf-8")
        print(folder / f"{name}.svg")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else ROOT / "docs" / "pictures")
