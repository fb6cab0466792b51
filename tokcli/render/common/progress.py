"""Notices, warnings and progress bars, on stderr."""

from __future__ import annotations

import os
import sys
import time

from tokcli.engine.errors import message_lines
from tokcli.engine.observer import Advisory, Observer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn, TextIO

    from tqdm import tqdm

_BAR_DELAY = 0.2  # seconds; a shorter stage shows no bar, and does not pay for importing tqdm
_LABEL_COLORS = {"note": "36", "warning": "1;33", "error": "1;31", "failed": "1;31"}

_active: TerminalObserver | None = None  # the command's own, whose bar and --color errors respect


def wants_color(color: str, stream: TextIO) -> bool:
    if color != "auto":
        return color == "always"
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def say(label: str, message: str) -> None:
    """Prints `label: message` on stderr. Later lines are indented, so none poses as a label."""
    from tokcli.render.common.escapes import command_guard, visible
    from tokcli.render.common.flags import with_flags

    if sys.stderr is None:
        return
    text, *others = map(visible, message_lines(with_flags(message)))
    for line in others:
        text += ("\\n" if command_guard(line) else "\n  ") + line
    colored = wants_color(_active.color if _active else "auto", sys.stderr)
    head = f"\x1b[{_LABEL_COLORS[label]}m{label}:\x1b[0m" if colored else f"{label}:"
    try:
        if _active:
            _active.clear_bar()
        sys.stderr.write(f"{head} {text}\n")  # in one write, since a pipeline shares stderr
        sys.stderr.flush()
    except OSError:  # a message that cannot be shown must not change the result
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


class TerminalObserver(Observer):
    """`quiet` silences notices, advisories and bars, but no other warning. Bars need a terminal."""

    def __init__(self, *, quiet: bool = False, color: str = "auto") -> None:
        global _active
        _active = self
        self.color = color
        self._quiet = quiet
        self._shows_bars = not quiet and sys.stderr is not None and sys.stderr.isatty()
        self._stage: tuple[str, int | None, str] | None = None
        self._bar: tqdm[NoReturn] | None = None
        self._done = 0
        self._began = 0.0

    def notice(self, message: str) -> None:
        if not self._quiet:
            say("note", message)

    def warning(self, message: str) -> None:
        if not (self._quiet and isinstance(message, Advisory)):
            say("warning", message)

    def begin(self, stage: str, total: int | None, unit: str) -> None:
        self.end()
        self._stage, self._done, self._began = (stage, total, unit), 0, time.time()

    def advance(self, amount: int) -> None:
        self._done += amount
        if self._bar is not None:
            self._bar.update(amount)
        elif self._shows_bars and self._stage and time.time() - self._began > _BAR_DELAY:
            self._bar = self._open_bar(*self._stage)

    def end(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar = self._stage = None

    def hide_bars(self) -> None:
        self.end()
        self._shows_bars = False

    def clear_bar(self) -> None:
        if self._bar is not None:
            self._bar.clear()

    def _open_bar(self, stage: str, total: int | None, unit: str) -> tqdm[NoReturn]:
        from threading import RLock

        from tqdm import tqdm

        from tokcli.render.common.escapes import visible

        tqdm.set_lock(RLock())  # its own would start the machinery of multiprocessing
        measured = (
            "{desc} {percentage:3.0f}% {bar} {n_fmt}/{total_fmt}  {rate_fmt}  {remaining} left"
        )
        return tqdm(
            desc=visible(stage),
            total=total,
            initial=self._done,
            unit=unit if unit == "B" else f" {unit}",
            unit_scale=True,
            leave=False,
            dynamic_ncols=True,
            colour="cyan" if wants_color(self.color, sys.stderr) else None,
            bar_format=measured if total else "{desc} {n_fmt}{unit}  {rate_fmt}  {elapsed}",
        )
