"""One tokenizer's pane: its tokens, their IDs, and some figures."""

from dataclasses import replace
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.message import Message
from textual.widgets import Static

from tokcli.engine.metrics.aligned import Token
from tokcli.engine.pricing import Pricing
from tokcli.render.common.layout import Screen
from tokcli.render.common.token_text import flow, lines_with_tokens
from tokcli.render.common.tokens import name_text
from tokcli.render.play.figures import pane_figures
from tokcli.render.play.widgets import BORDER_LINES, drawn, message_lines
from tokcli.tools.inspect.explain import Explainer
from tokcli.tools.inspect.live import MAX_SHOWN_TOKENS, Tokenized, tokenize

MIN_PANE_WIDTH = 20
_MIN_ID_LINES = 2


class Lines(VerticalScroll, can_focus=False):
    """Lines that scroll to keep the selected token in view."""

    def __init__(self) -> None:
        self._static = Static()
        super().__init__(self._static)

    def show(self, lines: list[Text], height: int) -> None:
        self.styles.height = height
        self._static.update(drawn(lines))
        marked = (
            n for n, line in enumerate(lines) for s in line.spans if s.style == "token.selected"
        )
        self.call_after_refresh(self._reveal, next(marked, 0), height)

    def _reveal(self, row: int, height: int) -> None:
        if not 0 <= row - self.scroll_y < height:
            self.scroll_to(y=row - height // 2, animate=False, immediate=True)


class Pane(Vertical, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "move(-1)"),
        Binding("right", "move(1)"),
        Binding("up,pageup", "move(-10)"),
        Binding("down,pagedown", "move(10)"),
        Binding("home", f"move(-{MAX_SHOWN_TOKENS})"),
        Binding("end", f"move({MAX_SHOWN_TOKENS})"),
    ]

    class Changed(Message):
        """The pane took the focus, or another of its tokens was selected."""

        def __init__(self, pane: "Pane") -> None:
            super().__init__()
            self.pane = pane

    def __init__(self, explainer: Explainer, pricing: Pricing | None, color: bool) -> None:
        super().__init__()
        self.explainer = explainer
        self.tokenized = tokenize(explainer, "")
        self.selected = 0
        self._pricing, self._has_color = pricing, color
        self._tokens, self._ids, self._figures = Lines(), Lines(), Static(classes="figures")
        self._token_lines: list[Text] = []
        self._id_lines: list[Text] = []
        self._figure_lines: list[Text] = []
        self._brief_figure_lines: list[Text] = []  # for when the tokens lack room

    def compose(self) -> ComposeResult:
        yield from (self._tokens, self._ids, self._figures)

    def take(self, tokenized: Tokenized) -> None:
        self.tokenized = tokenized
        self._select(self.selected)

    def follow(self, offset: int) -> None:
        """Selects the token that ends at or holds this offset in the editor's text."""
        prompt, tokens = self.tokenized.prompt, self.tokenized.aligned.tokens
        if prompt and prompt.content_spans and self.tokenized.shows_prompt:
            start, end = prompt.content_spans[-1]
            offset = min(start + max(offset, 1), end)
        reaching = (t.number for t in tokens if t.end >= offset and t.start < t.end)
        self._select(next(reaching, len(tokens) - 1))

    def action_move(self, steps: int) -> None:
        self._select(self.selected + steps)
        self.post_message(self.Changed(self))

    def on_focus(self) -> None:
        self.post_message(self.Changed(self))

    def on_click(self, event: events.Click) -> None:
        self.focus()
        self.action_move(event.style.meta.get("token", self.selected) - self.selected)

    def _select(self, number: int) -> None:
        self.selected = max(min(number, len(self.tokenized.aligned.tokens) - 1), 0)

    def lay_out(self, width: int) -> int:
        """Makes the lines for a pane this wide, and returns the height that shows them all."""
        tokenized = self.tokenized
        screen = Screen(max(width - 5, 12), self._has_color)  # less border, padding and scroll bar
        spaced = replace(screen, color=True)  # so that no divider is drawn
        lines = lines_with_tokens(tokenized.aligned, screen, self.selected, tokenized.overhead)
        self._token_lines = [line for line, _ in lines]
        if tokenized.error:
            self._token_lines = message_lines([tokenized.error], screen, "bad")
        self._id_lines = list(flow(map(self._id_text, tokenized.aligned.tokens), spaced, " "))
        notes = message_lines(tokenized.notes, screen, "warning")
        self._figure_lines, self._brief_figure_lines = (
            [*notes, *flow(pane_figures(tokenized, self._pricing, brief=brief), spaced, "  ")]
            for brief in (False, True)
        )
        self.border_title = name_text(tokenized.result.tokenizer.name, screen.width - 2, "bold")
        is_cut = not tokenized.result.is_complete
        self.border_subtitle = f"first {MAX_SHOWN_TOKENS} shown" if is_cut else ""
        parts = self._token_lines, self._id_lines, self._figure_lines
        return sum(map(len, parts)) + 1 + BORDER_LINES

    def draw(self, height: int) -> None:
        """The tokens take the lines that they need, and the IDs what is left, but always some."""
        figures = self._figure_lines
        if len(self._token_lines) + _MIN_ID_LINES + len(figures) + BORDER_LINES > height:
            figures = self._brief_figure_lines
        room = height - BORDER_LINES - len(figures)
        kept_for_ids = min(len(self._id_lines), _MIN_ID_LINES, room // 3)
        for_tokens = max(min(len(self._token_lines), room - kept_for_ids), 1)
        gap = 1 if room - for_tokens > min(len(self._id_lines), _MIN_ID_LINES) else 0
        self._tokens.show(self._token_lines, for_tokens)
        self._ids.styles.margin = (gap, 0, 0, 0)
        self._ids.show(self._id_lines, max(room - for_tokens - gap, 0))
        self._figures.update(drawn(figures))

    def _id_text(self, token: Token) -> Text:
        style = "muted" if token.number in self.tokenized.overhead else "accent"
        text = Text(str(token.id), "token.selected" if token.number == self.selected else style)
        text.apply_meta({"token": token.number})
        return text
