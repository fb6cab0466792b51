"""The box in which a tokenizer is named."""

import os
from collections.abc import Sequence
from glob import escape, glob
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widgets import Input, Static

from tokcli.render.common.escapes import visible
from tokcli.render.common.layout import Screen, fitting_row
from tokcli.render.play.widgets import BORDER_LINES, drawn, message_lines


def completions(typed: str, names: Sequence[str]) -> list[str]:
    """The names that start with `typed`, then the paths that do, then the names that hold it."""
    wanted = typed.lower()
    starting = [name for name in names if name.lower().startswith(wanted)]
    found = glob(escape(os.path.expanduser(typed)) + "*") if typed else []
    paths = [path + os.sep if os.path.isdir(path) else path for path in sorted(found)]
    holding = [name for name in names if wanted in name.lower()]
    return [one for one in dict.fromkeys([*starting, *paths, *holding]) if one.isprintable()]


class Picker(Vertical):
    """Under the name stand its completions, or how loading it goes."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab,down", "complete(1)"),
        Binding("shift+tab,up", "complete(-1)"),
    ]

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__()
        self.display = False
        self.lines = 0  # its height
        self._names = names
        self._input = Input(placeholder="A name, a hub ID or a path.", compact=True)
        self._status = Static()
        self._matched = ""  # the name that `_matches` were found for, or the one chosen of them
        self._matches: list[str] = []
        self._chosen: int | None = None

    def compose(self) -> ComposeResult:
        yield from (self._input, self._status)

    def open(self, title: str) -> None:
        self.display = True
        self.border_title = Text(visible(title), "bold")
        self._input.clear()
        self.screen.set_focus(self._input)  # `focus` waits, and the next keys would miss the box
        self._match()

    def close(self) -> None:
        self.display, self.lines = False, 0

    def report(self, message: object, style: str) -> None:
        self._show(message_lines([message], Screen(self._width, True), style))

    def on_input_changed(self) -> None:
        if self._input.value != self._matched:
            self._match()

    def _match(self) -> None:
        self._matched = self._input.value
        self._matches, self._chosen = completions(self._input.value, self._names), None
        self._show_matches()

    def action_complete(self, step: int) -> None:
        self.on_input_changed()  # in fast typing, Tab arrives before the news of the last letter
        if not self._matches:
            return
        first = 0 if step > 0 else -1
        self._chosen = (first if self._chosen is None else self._chosen + step) % len(self._matches)
        self._input.value = self._matched = self._matches[self._chosen]
        self._input.action_end()
        self._show_matches()

    @property
    def _width(self) -> int:
        return self.app.size.width - 4

    def _show_matches(self) -> None:
        first = max((self._chosen or 0) - 1, 0)
        items = (
            Text(match, "token.selected" if number == self._chosen else "muted")
            for number, match in enumerate(self._matches[first:], first)
        )
        self._show([fitting_row(items, self._width, "  ")])

    def _show(self, lines: list[Text]) -> None:
        self.lines = 1 + len(lines) + BORDER_LINES
        self._status.update(drawn(lines))
