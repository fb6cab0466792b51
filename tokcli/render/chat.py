"""A prompt as the model sees it, with the messages' content set off from the template's text."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.text import Text

from tokcli.engine.documents.blocks import Location
from tokcli.render.common.escapes import visible
from tokcli.render.common.layout import Cell, Drawing, Screen, bar, heading, pad, remark, table
from tokcli.render.common.numbers import counted, percent
from tokcli.render.common.tokens import shown
from tokcli.render.common.wrapping import wrapped
from tokcli.tools.chat.breakdown import Breakdown, MessageSpan, MessageTokens
from tokcli.tools.chat.formatter import Prompt
from tokcli.tools.chat.model import ChatModel
from tokcli.tools.chat.sandbox.taint_labels import TEMPLATE

_COLORS = {"user": 0, "assistant": 2, "system": 1, "developer": 1}
_OTHER_COLOR = 3
_GUTTER = len("assistant")
_OPEN, _CLOSE = "⟦", "⟧"  # around content, where no colour tells it apart


def chat_view(
    location: Location, models: Sequence[ChatModel], found: Sequence[Breakdown]
) -> Drawing:
    def view(screen: Screen) -> Iterator[Text]:
        for model, one in zip(models, found, strict=True):
            template = f"{model.template_name} template" if model.template_name else "estimate"
            notes = [template, *([str(location)] if location.source.path or location.unit else [])]
            yield from heading(shown(model.tokenizer.name), screen, visible(", ".join(notes)))
            yield Text()
            if one.prompt:
                for span in one.spans:
                    yield from _message(one.prompt, span, screen)
                yield Text()
            yield from _counts_table(one, screen)
            if model.estimate:
                yield from remark(f"Every figure is an estimate: {model.estimate}.", screen)
        if len(models) > 1:
            yield from _comparison(models, found, screen)

    return Drawing(view)


def _color(counts: MessageTokens) -> int:
    return _COLORS.get(counts.role, _OTHER_COLOR)


def _message(prompt: Prompt, span: MessageSpan, screen: Screen) -> Iterator[Text]:
    text, origins, color = prompt.rendering.text, prompt.rendering.origins, _color(span.counts)
    styles = [
        "muted" if o == TEMPLATE else f"token.{color}" for o in origins[span.start : span.end]
    ]
    first, stop = (bisect_left(prompt.special_spans, (at,)) for at in (span.start, span.end))
    for start, end in prompt.special_spans[first:stop]:
        if end <= span.end:
            styles[start - span.start : end - span.start] = ["token.special"] * (end - start)
    parts, at = [], span.start
    for style, run in groupby(styles):
        part = text[at : (at := at + len(list(run)))]
        is_quoted = style == f"token.{color}" and not screen.color
        parts.append((_OPEN + part + _CLOSE if is_quoted else part, style))
    label = span.counts.role.split()[-1]
    for line in wrapped(parts, screen.width - _GUTTER - 3):
        yield Text.assemble(
            pad(Text(label, "title"), _GUTTER, ">"), (" │ ", f"series.{color}"), line
        )
        label = ""


def _counts_table(found: Breakdown, screen: Screen) -> Iterator[Text]:
    about = "" if found.prompt else "~"
    numbered = [(str(number), counts) for number, counts in enumerate(found.messages, 1)]
    rows: list[list[Cell]] = [
        [
            Text(number, "muted"),
            Text(counts.role, f"series.{_color(counts)}"),
            *(
                f"{about}{n:,}"
                for n in (counts.content, counts.overhead, counts.content + counts.overhead)
            ),
        ]
        for number, counts in (*numbered, *(("", counts) for counts in found.extras))
    ]
    totals = (f"{about}{n:,}" for n in (found.content, found.overhead, found.tokens))
    rows.append(["", *(Text(cell, "title") for cell in ("total", *totals))])
    yield from table(rows, "><>>>", screen, ("", "Message", "Content", "Overhead", "Tokens"))
    yield Text()
    summary = f"{percent(found.overhead / (found.tokens or 1))} of the tokens are overhead."
    if found.mask and any(found.mask):
        summary += f" The assistant mask covers {counted(sum(found.mask), 'token')}."
    yield from remark(summary, screen)


def _comparison(
    models: Sequence[ChatModel], found: Sequence[Breakdown], screen: Screen
) -> Iterator[Text]:
    largest = max(one.tokens for one in found) or 1
    rows: list[list[Cell]] = []
    for model, one in zip(models, found, strict=True):
        about = "~" if model.estimate else ""
        figures = (f"{about}{n:,}" for n in (one.content, one.overhead, one.tokens))
        bars = bar(one.content / largest, 24) + bar(one.overhead / largest, 24, "muted")
        rows.append([shown(model.tokenizer.name), *figures, bars])
    yield from heading("Side by side", screen)
    yield Text()
    yield from table(rows, "<>>><", screen, ("Tokenizer", "Content", "Overhead", "Tokens", ""))
