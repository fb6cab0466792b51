"""The editor, and what the other widgets share."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future
from threading import Thread
from typing import TypeVar

from rich.text import Text
from textual.app import App
from textual.widgets import TextArea

from tokcli.render.common.escapes import OBEYED, visible
from tokcli.render.common.flags import with_flags
from tokcli.render.common.layout import Drawing, Screen, remark

Value = TypeVar("Value")

BORDER_LINES = 2
# A visible symbol for each control character: one for one, so the cursor keeps its offset.
_PICTURES = {code: 0x2400 + code if code < 0x20 else 0x2426 for code in OBEYED if code != 9}


class Editor(TextArea):
    def get_line(self, line_index: int) -> Text:
        line = self.document.get_line(line_index).translate(_PICTURES)
        return Text(line, end="", no_wrap=True)

    @property
    def offset_of_cursor(self) -> int:
        return len(self.get_text_range((0, 0), self.cursor_location))


def drawn(lines: Iterable[Text]) -> Drawing:
    kept = list(lines)
    return Drawing(lambda _: kept, margin=0)


def message_lines(messages: Iterable[object], screen: Screen, style: str) -> list[Text]:
    """Errors or notes of the engine, as one paragraph."""
    prose = " ".join(with_flags(message).replace("\n", " ") for message in messages)
    return list(remark(visible(prose), screen, style)) if prose else []


def on_thread(
    app: App[None], work: Callable[[], Value], finish: Callable[[Future[Value]], None]
) -> None:
    """Textual waits for its own workers at exit, so a download would keep it from quitting."""
    outcome: Future[Value] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)
        app.call_later(finish, outcome)

    Thread(target=run, daemon=True).start()
