"""The footer, with the keys, and the note on the editor's border."""

from rich.text import Text

from tokcli.render.common.escapes import visible
from tokcli.render.common.layout import Screen
from tokcli.render.common.token_text import flow
from tokcli.render.play.settings import Settings
from tokcli.render.play.widgets import message_lines

# The editor, tmux and screen use none of these, and every terminal sends them.
_KEYS = {
    "^T": "change",
    "^N": "add",
    "^R": "remove",
    "^S": "special",
    "^O": "chat",
    "^L": "clear",
    "tab": "why",
    "esc": "quit",
}
_PICKER_KEYS = {"tab ↑ ↓": "complete", "enter": "load", "esc": "cancel"}


def footer(messages: list[str], is_picking: bool, width: int) -> list[Text]:
    keys = _PICKER_KEYS if is_picking else _KEYS
    items = (Text.assemble((key, "accent"), (f" {does}", "muted")) for key, does in keys.items())
    notes = message_lines(messages, Screen(width - 2, True), "warning")
    # `flow` keeps two columns free at the end of a line, and the margin takes one.
    return [*notes, *flow(items, Screen(width + 1, True), "  ")]


def status(settings: Settings, has_specials: bool, is_chat: bool) -> Text:
    allow, add = settings.specials(has_specials).values()
    on = " and ".join(word for word, is_on in (("read", allow), ("added", add)) if is_on)
    parts = ["chat view" if is_chat else f"special tokens: {on or 'off'}"]
    if settings.pricing and settings.pricing.model:
        parts.append(f"priced as {visible(settings.pricing.model)}")
    return Text(" · ".join(parts))
