"""The console, and the named styles that every view uses."""

import sys
from typing import TextIO

from rich.console import Console
from rich.theme import Theme

from tokcli.render.common.progress import wants_color

# A token brings both its colours, dark on pale, so it reads the same on any background. All are
# among the 256 of xterm, so no terminal has to round them.
TOKEN_COLORS = ("#afd7ff", "#ffd7af", "#afd7af", "#d7afff", "#ffff87", "#ffafd7")
BYTE_COLORS = ("#d0d0d0", "#b2b2b2")
# The same hues under pale ink, for a page in the dark.
DARK_TOKEN_COLORS = ("#1f5a9e", "#8f4516", "#1c6b3c", "#6a3fb0", "#6b6400", "#9c2a63")
DARK_BYTE_COLORS = ("#373e47", "#59626d")
SPECIAL_COLOR = "#5f5faf"
UNKNOWN_COLOR = "#d70000"
INK = "#1c1c1c"
FAINT_INK = "#6c6c6c"
# Darker kin of the token colours, which stand out on both black and white.
SERIES_COLORS = ("#5f87d7", "#d7875f", "#5faf5f", "#af5fd7", "#d7af00", "#d75f87")

THEME = Theme(
    {
        # The terminal's own colours, which its theme has already made readable on dark or light.
        "title": "bold",
        "accent": "cyan",
        "muted": "dim",
        "good": "green",
        "warning": "yellow",
        "bad": "bold red",
        **{f"token.{n}": f"{INK} on {color}" for n, color in enumerate(TOKEN_COLORS)},
        **{f"token.byte.{n}": f"{INK} on {color}" for n, color in enumerate(BYTE_COLORS)},
        "token.special": f"bold #ffffff on {SPECIAL_COLOR}",
        "token.unknown": f"bold #ffffff on {UNKNOWN_COLOR}",
        "token.mark": FAINT_INK,
        "token.selected": "bold underline #ffffff on #005fd7",
        **{f"series.{n}": color for n, color in enumerate(SERIES_COLORS)},
    }
)
# Among 16 colours, every pale one would round to white.
_BASIC = ("cyan", "yellow", "green", "bright_magenta", "bright_cyan", "bright_yellow")
_BASIC_THEME = Theme(
    {
        **{f"token.{n}": f"black on {color}" for n, color in enumerate(_BASIC)},
        **{f"series.{n}": color for n, color in enumerate(_BASIC)},
        "token.byte.0": "black on white",
        "token.byte.1": "black on bright_white",
        "token.special": "bold bright_white on blue",
        "token.mark": "none",
    }
)


def make_console(color: str = "auto", *, file: TextIO | None = None) -> Console:
    """A console on `file` or stdout. Strings are never read as markup: style them with `Text`."""
    colored = wants_color(color, file or sys.stdout)
    console = Console(
        file=file,
        theme=THEME,
        force_terminal=colored or None,
        color_system="auto" if colored else None,
        no_color=not colored,
        markup=False,
        emoji=False,
        highlight=False,
    )
    if console.color_system in ("standard", "windows"):
        console.push_theme(_BASIC_THEME)
    return console
