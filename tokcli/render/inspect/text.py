"""The coloured text, and its IDs."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from textwrap import wrap
from typing import NamedTuple

from rich.text import Text

from tokcli.engine.metrics.aligned import AlignedText
from tokcli.render.common.layout import Screen, remark
from tokcli.render.common.token_text import lines_with_tokens
from tokcli.render.common.tokens import name_text
from tokcli.tools.inspect.result import InspectResult

_MAX_ID_WIDTH = 8  # with its space


class Row(NamedTuple):
    """A line of the text, and the IDs of its tokens."""

    line: Text
    ids: str
    document: int


def text_rows(result: InspectResult, window: range, screen: Screen) -> list[Row]:
    rows = []
    for aligned in _within(result, window):
        if result.stats.documents > 1 and aligned.label != aligned.text:
            rows.append(Row(name_text(aligned.label, screen.width, "muted"), "", aligned.document))
        rows += (
            Row(line, "".join(f"{token.id} " for token in tokens), aligned.document)
            for line, tokens in lines_with_tokens(aligned, screen)
        )
    return rows


def _within(result: InspectResult, window: range) -> Sequence[AlignedText]:
    if window.start == 0 and window.stop >= result.stats.tokens:
        return result.aligned_texts
    return [part for aligned in result.aligned_texts if (part := aligned.within(window))]


def screenfuls(rows: list[Row], screen: Screen, height: int) -> list[list[Row]]:
    """Divides the rows so that each part fits in `height` lines, together with its IDs.

    It works from the end, because the last part is the one that stays on the screen.
    """
    parts: list[list[Row]] = []
    used = 0.0
    for row in reversed(rows):
        needed = 1 + len(row.ids) / (screen.width - _MAX_ID_WIDTH)
        if not parts or used + needed + 1 > height:
            parts.append([])
            used = 1  # the empty line above the IDs
        if not parts[-1] or parts[-1][-1].document != row.document:
            used += 1  # a document's IDs end their line
        parts[-1].append(row)
        used += needed
    return [part[::-1] for part in reversed(parts)]


def text_with_ids(rows: list[Row], screen: Screen) -> Iterator[Text]:
    yield Text()
    yield from (row.line for row in rows)
    if any(row.ids for row in rows):
        yield Text()
    for _, own in groupby(rows, lambda row: row.document):
        lines = wrap("".join(row.ids for row in own), screen.width)
        yield from (Text(line, "accent") for line in lines)


def more_text(result: InspectResult, window: range, screen: Screen) -> Iterator[Text]:
    total = result.stats.tokens
    if window.start > 0 or window.stop < total:
        last = min(window.stop, total) - 1
        shown = f"The text of tokens {window.start:,} to {last:,} of {total:,}."
        yield from remark(f"{shown} See --start and --all.", screen)
