"""Tables for spreadsheets and for Markdown, in which the user's text stays text."""

import csv
import io
import re
from collections.abc import Mapping, Sequence

from tokcli.render.common.escapes import visible

_FORMULA_STARTS = ("=", "+", "-", "@")
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|&~$@#:]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.")


def csv_text(records: Sequence[Mapping[str, object]]) -> str:
    """Text that a spreadsheet would run as a formula starts with an apostrophe."""

    def cell(value: object) -> object:
        if isinstance(value, str):
            return "'" * value.lstrip().startswith(_FORMULA_STARTS) + visible(value)
        return str(value).lower() if isinstance(value, bool) else value

    page = io.StringIO()
    writer = csv.writer(page, lineterminator="\n")
    writer.writerows([*(records[:1]), *(map(cell, record.values()) for record in records)])
    return page.getvalue()


def markdown_text(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", visible(text))


def markdown_table(records: Sequence[Mapping[str, object]], names: int) -> str:
    """The first `names` columns hold the user's text, and the others figures."""
    header = [title.replace("_", " ").capitalize() for title in records[0]]
    rule = [":--"] * names + ["--:"] * (len(header) - names)
    rows = (
        [
            markdown_text(str(value)) if n < names else str(value)
            for n, value in enumerate(row.values())
        ]
        for row in records
    )
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))
