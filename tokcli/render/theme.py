"""The console, and the named styles that every view uses."""

import sys
from typing import TextIO

from rich.console import Console
from rich.theme import Theme

from tokcli.render.progress import wants_color

# The terminal's own colours, which its theme has already made readable on dark or light.
THEME = Theme(
    {
        "title": "bold",
        "accent": "cyan",
        "muted": "dim",
        "good": "green",
        "warning": "yellow",
        "bad": "bold red",
    }
)


def make_console(color: str = "auto", *, file: TextIO | None = None) -> Console:
    """A console on `file` or stdout. Strings are never read as markup: style them with `Text`."""
    colored = wants_color(color, file or sys.stdout)
    return Console(
        file=file,
        theme=THEME,
        force_terminal=colored or None,
        color_system="auto" if colored else None,
        no_color=not colored,
        markup=False,
        emoji=False,
        highlight=False,
    )
