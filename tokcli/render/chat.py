"""A prompt as the model sees it, with the messages' content set off from the template's text."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.text import Text

from tokcli.engine.documents.sources import STDIN, TEXT
from tokcli.render.common.escapes import visible
from tokcli.render.common.layout import Cell, Drawing, Screen, bar, heading, pad, remark, table
from tokcli.render.common.numbers import counted, listing, percent
from tokcli.render.common.tokens import shown
from tokcli.render.common.wrapping import wrapped
from tokcli.tools.chat.breakdown import MessageSpan
from tokcli.tools.chat.result import ChatResult, MessageResult, PromptResult

_COLORS = {"user": 0, "assistant": 2, "system": 1, "developer": 1}
_OTHER_COLOR = 3
_GUTTER = len("assistant")
_OPEN, _CLOSE = "⟦", "⟧"  # around content, where no colour tells it apart
_MAX_LISTED_PROMPTS = 20
_MAX_LISTED_PARTS = 5


def chat_view(result: ChatResult) -> Drawing:
    def view(screen: Screen) -> Iterator[Text]:
        for prompt in result.results:
            notes = [f"{prompt.template} template" if prompt.template else "estimate"]
            if result.location not in (STDIN, TEXT):
                notes.append(result.location)
            yield from heading(shown(prompt.name), screen, visible(", ".join(notes)))
            yield Text()
            if prompt.text is not None:
                for span in prompt.message_spans:
                    yield from _message(prompt, prompt.text, span, screen)
                yield Text()
            yield from _counts_table(prompt, screen)
            for note in _notes(prompt):
                yield from remark(note, screen)
        if len(result.results) > 1:
            yield from _comparison(result.results, screen)

    return Drawing(view)


def over_max_message(prompts: Sequence[tuple[str, int]], limit: str, is_estimate: bool) -> str:
    """One sentence that names the prompts over a limit, with their tokens, the largest first."""
    about = "an estimated " if is_estimate else ""
    listed = sorted(prompts, key=lambda prompt: -prompt[1])[:_MAX_LISTED_PROMPTS]
    names = [f"{visible(name)} ({about}{counted(tokens, 'token')})" for name, tokens in listed]
    verb = "is" if len(prompts) == 1 else "are"
    return f"{counted(len(prompts), 'prompt')} {verb} over {limit}: {listing(names, len(prompts))}."


def oldest_turns(turns: int) -> str:
    return "the oldest turn" if turns == 1 else f"the oldest {turns:,} turns"


def _notes(prompt: PromptResult) -> Iterator[str]:
    if prompt.dropped and prompt.dropped.turns:
        dropped, about = prompt.dropped, "about " if prompt.estimate else ""
        yield (
            f"Dropped {oldest_turns(dropped.turns)}: "
            f"{counted(dropped.messages, 'message')}, {about}{counted(dropped.tokens, 'token')}."
        )
    if prompt.estimate:
        yield f"Every figure is an estimate: {prompt.estimate}."
        yield f"The total is likely to lie between {prompt.low:,} and {prompt.high:,}."
    if parts := prompt.uncounted:
        listed = [str(part) for part in parts[:_MAX_LISTED_PARTS]]
        yield visible(f"Uncounted: {listing(listed, len(parts))}.")


def _color(role: str) -> int:
    return _COLORS.get(role, _OTHER_COLOR)


def _styles(prompt: PromptResult, span: MessageSpan, content_style: str) -> list[str]:
    """The style of each character of a message."""
    styles = ["muted"] * (span.end - span.start)
    content = prompt.content_spans
    first = bisect_right(content, span.start, key=lambda bounds: bounds[1])
    for start, end in content[first : bisect_left(content, (span.end,))]:
        start, end = max(start, span.start), min(end, span.end)
        styles[start - span.start : end - span.start] = [content_style] * (end - start)
    first, stop = (bisect_left(prompt.special_spans, (at,)) for at in (span.start, span.end))
    for start, end in prompt.special_spans[first:stop]:
        if end <= span.end:
            styles[start - span.start : end - span.start] = ["token.special"] * (end - start)
    return styles


def _message(prompt: PromptResult, text: str, span: MessageSpan, screen: Screen) -> Iterator[Text]:
    color = _color(span.role)
    parts, at = [], span.start
    for style, run in groupby(_styles(prompt, span, f"token.{color}")):
        part = text[at : (at := at + len(list(run)))]
        is_quoted = style == f"token.{color}" and not screen.color
        parts.append((_OPEN + part + _CLOSE if is_quoted else part, style))
    label = span.role.split()[-1]
    for line in wrapped(parts, screen.width - _GUTTER - 3):
        yield Text.assemble(
            pad(Text(label, "title"), _GUTTER, ">"), (" │ ", f"series.{color}"), line
        )
        label = ""


def _figures(counts: MessageResult | PromptResult, prompt: PromptResult) -> list[str]:
    about = "~" if prompt.estimate else ""
    return [f"{about}{n:,}" for n in (counts.content_tokens, counts.overhead_tokens, counts.tokens)]


def _counts_table(prompt: PromptResult, screen: Screen) -> Iterator[Text]:
    numbered = [(str(number), message) for number, message in enumerate(prompt.messages, 1)]
    numbered += [("", extra) for extra in prompt.extras]
    rows: list[list[Cell]] = []
    for number, message in numbered:
        role = Text(message.role, f"series.{_color(message.role)}")
        rows.append([Text(number, "muted"), role, *_figures(message, prompt)])
    rows.append(["", *(Text(cell, "title") for cell in ("total", *_figures(prompt, prompt)))])
    yield from table(rows, "><>>>", screen, ("", "Message", "Content", "Overhead", "Tokens"))
    yield Text()
    overhead = percent(prompt.overhead_tokens / (prompt.tokens or 1))
    summary = f"{overhead} of the tokens are overhead."
    if masked := sum(prompt.assistant_mask or ()):
        summary += f" The assistant mask covers {counted(masked, 'token')}."
    yield from remark(summary, screen)


def _comparison(prompts: Sequence[PromptResult], screen: Screen) -> Iterator[Text]:
    largest = max(prompt.tokens for prompt in prompts) or 1
    rows: list[list[Cell]] = []
    for prompt in prompts:
        content, overhead = prompt.content_tokens / largest, prompt.overhead_tokens / largest
        bars = bar(content, 24) + bar(overhead, 24, "muted")
        rows.append([shown(prompt.name), *_figures(prompt, prompt), bars])
    yield from heading("Side by side", screen)
    yield Text()
    yield from table(rows, "<>>><", screen, ("Tokenizer", "Content", "Overhead", "Tokens", ""))
