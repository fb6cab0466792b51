"""The live view: an editor, a pane for each tokenizer, and the selected token's explanation."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.message import Message
from textual.widgets import Static, TextArea

from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.reader import Documents
from tokcli.engine.errors import TokcliError
from tokcli.engine.metrics import BoundTokenizer
from tokcli.engine.metrics.aligned import AlignedText, Token
from tokcli.engine.util.buffers import as_bytes
from tokcli.render.common.escapes import OBEYED, visible
from tokcli.render.common.layout import Drawing, Screen, remark
from tokcli.render.common.theme import THEME
from tokcli.render.common.token_text import flow, lines_with_tokens
from tokcli.render.common.tokens import hex_bytes
from tokcli.render.inspect.explain import RULES, why
from tokcli.render.inspect.sections import figure_style, figures
from tokcli.tools.inspect.explain import MAX_PRETOKEN_SYMBOLS, Explainer
from tokcli.tools.inspect.explanation import Pretoken
from tokcli.tools.inspect.reading import inspect_documents

MAX_SHOWN_TOKENS = 500  # tokens in a pane; the statistics cover all of the text
_INTERRUPTED = 130
_FIGURES = ("tokens per word", "tokens per character", "bytes per token", "lossy")
_KEYS = {"tab": "editor or tokens", "← →": "select", "ctrl+l": "clear", "esc": "quit"}
# A visible symbol for each control character: one for one, so the cursor keeps its offset.
_PICTURES = {code: 0x2400 + code if code < 0x20 else 0x2426 for code in OBEYED if code != 9}


class Editor(TextArea):
    def get_line(self, line_index: int) -> Text:
        line = self.document.get_line(line_index).translate(_PICTURES)
        return Text(line, end="", no_wrap=True)

    @property
    def offset_of_cursor(self) -> int:
        return len(self.get_text_range((0, 0), self.cursor_location))


class Tokenized:
    """One tokenizer's result for the text as it stands."""

    def __init__(self, explainer: Explainer, text: str) -> None:
        self._explainer, self._text = explainer, text
        documents = Documents(InputOptions(text=text))
        self.result = inspect_documents(explainer.bound, documents, range(MAX_SHOWN_TOKENS))
        self.aligned = next(iter(self.result.aligned_texts), AlignedText("", ()))

    def pretoken_of(self, token: Token) -> Pretoken | None:
        found = (p for p in self._pretokens if any(token.number == t.number for t in p.tokens))
        return next(found, None)

    @cached_property
    def _pretokens(self) -> tuple[Pretoken, ...]:
        enough = as_bytes(self._text[: len(self.aligned.text) + MAX_PRETOKEN_SYMBOLS])
        return self._explainer.pretokens(AlignedText.of(self._explainer.bound, enough))


class Pane(Vertical, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "move(-1)"),
        Binding("right", "move(1)"),
        Binding("up,pageup", "move(-10)"),
        Binding("down,pagedown", "move(10)"),
        Binding("home", f"move(-{MAX_SHOWN_TOKENS})"),
        Binding("end", f"move({MAX_SHOWN_TOKENS})"),
    ]

    class Selected(Message):
        def __init__(self, pane: "Pane") -> None:
            super().__init__()
            self.pane = pane

    def __init__(self, bound: BoundTokenizer, color: bool) -> None:
        super().__init__()
        self.explainer = Explainer(bound)
        self._has_color = color
        self._tokenized = Tokenized(self.explainer, "")
        self._error = ""
        self._selected = 0
        self._tokens, self._ids, self._figures = (Static(classes=c) for c in ("", "ids", "figures"))

    def compose(self) -> ComposeResult:
        with VerticalScroll(can_focus=False):
            yield self._tokens
            yield self._ids
        yield self._figures

    def read(self, text: str) -> None:
        try:
            self._tokenized, self._error = Tokenized(self.explainer, text), ""
        except TokcliError as error:  # such as a character that this tokenizer cannot take
            self._tokenized, self._error = Tokenized(self.explainer, ""), visible(str(error))

    def follow(self, offset: int) -> None:
        """Selects the token that ends at or holds this offset in the text."""
        tokens = self._tokenized.aligned.tokens
        reaching = (t.number for t in tokens if t.end >= offset and t.start < t.end)
        self._select(next(reaching, len(tokens) - 1))

    def action_move(self, steps: int) -> None:
        self._select(self._selected + steps)
        self.post_message(self.Selected(self))

    def on_focus(self) -> None:
        self.post_message(self.Selected(self))

    def on_click(self, event: events.Click) -> None:
        self.focus()
        self.action_move(event.style.meta.get("token", self._selected) - self._selected)

    def on_resize(self) -> None:
        self._select(self._selected)

    def _select(self, number: int) -> None:
        result, aligned = self._tokenized.result, self._tokenized.aligned
        self._selected = max(min(number, len(aligned.tokens) - 1), 0)
        name, total = result.tokenizer.name, result.stats.tokens
        self.border_title = Text.assemble((visible(name), "bold"))
        self.border_subtitle = f"first {MAX_SHOWN_TOKENS} shown" if total > MAX_SHOWN_TOKENS else ""
        scroll = self.query_one(VerticalScroll)
        screen = Screen(max(scroll.size.width - 1, 12), self._has_color)
        lines = [line for line, _ in lines_with_tokens(aligned, screen, self._selected)]
        self._tokens.update(_drawn(remark(self._error, screen, "bad") if self._error else lines))
        ids = (self._id_text(token) for token in aligned.tokens)
        self._ids.update(_drawn(flow(ids, replace(screen, color=True), " ")))
        self._figures.update(_drawn(flow(self._statistics(), replace(screen, color=True), "  ")))
        marked = (
            n for n, line in enumerate(lines) for s in line.spans if s.style == "token.selected"
        )
        row = next(marked, 0)
        if not 0 <= row - scroll.scroll_y < scroll.size.height:
            scroll.scroll_to(y=row - scroll.size.height // 2, animate=False)

    def _id_text(self, token: Token) -> Text:
        style = "token.selected" if token.number == self._selected else "accent"
        text = Text(str(token.id), style)
        text.apply_meta({"token": token.number})
        return text

    def _statistics(self) -> Iterator[Text]:
        result = self._tokenized.result
        counts, *others = figures(result)
        chosen = [pair for column in others for pair in column if pair[1] in _FIGURES]
        for value, name in [*counts[:3], *chosen]:
            yield Text.assemble((value, figure_style(result, name)), (f" {name}", "muted"))

    def explanation(self, screen: Screen) -> Iterator[Text]:
        aligned = self._tokenized.aligned
        if not aligned.tokens:
            yield Text("Type or paste some text above.", "muted")
            return
        token = aligned.tokens[self._selected]
        data = hex_bytes(aligned.bytes_of(token), 12) or "none"
        facts = {"token": token.number, "ID": token.id, "span": f"{token.start}:{token.end}"}
        pairs = (facts | {"bytes": data}).items()
        yield Text("   ").join(Text.assemble((f"{k} ", "muted"), str(v)) for k, v in pairs)
        if pretoken := self._tokenized.pretoken_of(token):
            yield from why(pretoken, self.explainer.reason(pretoken), screen)


def _drawn(lines: Iterable[Text]) -> Drawing:
    kept = list(lines)
    return Drawing(lambda _: kept, margin=0)


class Play(App[None]):
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,ctrl+q", "quit", priority=True),
        Binding("ctrl+c", "interrupt", priority=True),
        Binding("ctrl+l", "clear", priority=True),
    ]
    CSS = """
    Editor, Pane, #why {
        border: round #808080; border-title-color: ansi_default; padding: 0 1;
        border-subtitle-color: ansi_default;
    }
    Editor:focus, Pane:focus { border: round ansi_cyan; }
    Editor { height: auto; min-height: 3; max-height: 25%; }
    Horizontal { height: 1fr; min-height: 7; }
    Pane { width: 1fr; }
    #why { height: 50%; }
    #keys { padding: 0 1; }
    .ids { margin-top: 1; }
    * { scrollbar-size-vertical: 1; scrollbar-color: #808080; scrollbar-background: ansi_default; }
    """

    def __init__(self, bound_tokenizers: Sequence[BoundTokenizer], text: str, color: bool) -> None:
        super().__init__()
        self.theme = "ansi-dark"  # the terminal's own colours, whether those are dark or light
        self.console.push_theme(THEME)
        self._has_color = color
        self._editor = Editor(text, highlight_cursor_line=False, placeholder="Type or paste.")
        self._panes = [Pane(bound, color) for bound in bound_tokenizers]
        self._active = self._panes[0]
        self._why = Static()

    def compose(self) -> ComposeResult:
        yield self._editor
        yield Horizontal(*self._panes)
        yield VerticalScroll(self._why, id="why")
        keys = (
            Text.assemble((key, "accent"), (f" {does}", "muted")) for key, does in _KEYS.items()
        )
        yield Static(_drawn([Text("   ").join(keys)]), id="keys")

    def on_mount(self) -> None:
        self._editor.border_title = "Text"
        self._editor.move_cursor(self._editor.document.end)
        self.on_text_area_changed()

    def on_text_area_changed(self) -> None:
        for pane in self._panes:
            pane.read(self._editor.text)
        self.on_text_area_selection_changed()

    def on_text_area_selection_changed(self) -> None:
        for pane in self._panes:
            pane.follow(self._editor.offset_of_cursor)
        self._explain()

    def on_pane_selected(self, message: Pane.Selected) -> None:
        self._active = message.pane
        self._explain()

    def on_resize(self) -> None:
        self.call_after_refresh(self._explain)

    def _explain(self) -> None:
        tokenizer = self._active.explainer.bound.tokenizer
        title = Text.assemble((visible(tokenizer.name), "bold"), f": {RULES[tokenizer.model]}")
        self.query_one("#why").border_title = title
        screen = Screen(max(self.size.width - 6, 20), self._has_color)
        self._why.update(_drawn(self._active.explanation(screen)))

    def action_clear(self) -> None:
        self._editor.clear()
        self._editor.focus()

    def action_interrupt(self) -> None:
        self.exit(return_code=_INTERRUPTED)
