"""Reports as JSON, CSV and Markdown, in which the user's text stays text.

`count` imports this on its warm path, so each format imports its own library.
"""

from __future__ import annotations

from tokcli.render.common.escapes import OBEYED, visible, without_codes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

_SURROGATES = range(0xD800, 0xE000)
_FORMULA_STARTS = ("=", "+", "-", "@")
_MARKDOWN_SYNTAX = r"[\\`*\[\]<>|&~$@#:]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\."


def to_json(value: object, indent: int | None = None) -> str:
    """Text of every script stays readable, and whatever a terminal would obey is escaped."""
    import json

    text = json.dumps(value, ensure_ascii=False, indent=indent, allow_nan=False)
    if text.replace("\n", "").isprintable():
        return text
    # JSON has escaped the codes below 0x20 already, but for the newlines of `indent`.
    codes = {code for code in map(ord, set(text)) if code in OBEYED or code in _SURROGATES}
    return text.translate({code: f"\\u{code:04x}" for code in codes if code >= 0x7F})


def csv_text(records: Sequence[Mapping[str, object]]) -> str:
    """Text that a spreadsheet would run as a formula starts with an apostrophe."""
    import csv
    import io

    def cell(value: object) -> object:
        if isinstance(value, str):
            is_formula = value.lstrip().startswith(_FORMULA_STARTS)
            return f"'{without_codes(value)}" if is_formula else without_codes(value)
        return str(value).lower() if isinstance(value, bool) else value

    page = io.StringIO()
    writer = csv.writer(page, lineterminator="\n")
    writer.writerows([*(records[:1]), *(map(cell, record.values()) for record in records)])
    return page.getvalue()


def markdown_text(text: str) -> str:
    import re

    return re.sub(_MARKDOWN_SYNTAX, r"\\\g<0>", without_codes(text))


def markdown_code(text: str) -> str:
    """A code span. Unlike backslashes, it keeps GitHub from making links, mentions and emoji."""
    fence = "`"
    while fence in text:
        fence += "`"
    needs_padding = text.strip("` ") != text and not text.isspace()
    padding = " " if needs_padding else ""
    return fence + padding + visible(text) + padding + fence


def markdown_table(
    records: Sequence[Mapping[str, object]],
    names: int,
    *,
    escape: bool = True,
    compact_rule: bool = False,
) -> str:
    """The first `names` columns hold the user's text, and the others figures.

    Args:
        escape: False if that text is Markdown already.
        compact_rule: Write the line under the header as `|---|--:|`.
    """

    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(cells)} |\n"

    header = [title.replace("_", " ").capitalize() for title in records[0]]
    figures = len(header) - names
    if compact_rule:
        rule = "|" + "---|" * names + "--:|" * figures + "\n"
    else:
        rule = line([":--"] * names + ["--:"] * figures)
    lines = [line(header), rule]
    for record in records:
        cells = list(map(str, record.values()))
        if escape:
            cells[:names] = map(markdown_text, cells[:names])
        lines.append(line(cells))
    return "".join(lines)
