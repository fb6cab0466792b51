"""Reports as JSON, CSV and Markdown, in which the user's text stays text."""

import csv
import io
import json
import re
from collections.abc import Mapping, Sequence

from tokcli.render.common.escapes import OBEYED, visible

_ESCAPES = {code: f"\\u{code:04x}" for code in (*OBEYED, *range(0xD800, 0xE000)) if code >= 0x7F}


def to_json(value: object, indent: int | None = None) -> str:
    """Text of every script stays readable, and whatever a terminal would obey is escaped."""
    text = json.dumps(value, ensure_ascii=False, indent=indent, allow_nan=False)
    return text if text.isprintable() else text.translate(_ESCAPES)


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
