"""A count for scripts and for CI: JSON, a job summary in Markdown, and GitHub's annotations."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from tokcli.render.common.escapes import visible
from tokcli.render.common.export import markdown_text
from tokcli.render.common.numbers import counted
from tokcli.render.count import table as count_table
from tokcli.tools.common.results import identity

if TYPE_CHECKING:
    from tokcli.tools.count.counter import CountResult, Row

_MESSAGE_ESCAPES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY_ESCAPES = _MESSAGE_ESCAPES | str.maketrans({":": "%3A", ",": "%2C"})


def as_json(report: CountResult) -> dict[str, Any]:
    pricing, total = report.pricing, report.total

    def figures(row: Row) -> dict[str, Any]:
        found: dict[str, Any] = {} if row.place else {"documents": row.documents}
        if pricing:
            found["cost"] = None if row.cost is None else float(row.cost)
            found["context_share"] = pricing.context_share(row.largest)
        if total.before is not None and not row.place:
            found["baseline"] = row.before
        return found

    def entry(row: Row, key: str = "path") -> dict[str, Any]:
        named = row.place.to_dict("path") if row.place else {key: row.name}
        return named | {"tokens": row.tokens} | figures(row)

    document: dict[str, Any] = {
        **identity(report.tokenizer),
        "files": [entry(row) for row in (report.rows if report.unit == "file" else report.files)],
        "total": total.tokens,
        **figures(total),
    }
    if report.unit != "file":
        key = "records" if report.unit == "document" else f"{report.unit}s"
        document[key] = [entry(row, report.unit) for row in report.rows]
    if pricing or report.estimate:
        document |= {
            "estimate": report.estimate is not None,
            **(pricing.describe() if pricing else {}),
        }
    if report.breaches:
        document["over_budget"] = [
            {"check": breach.check, **(entry(row) if breach.count else {"tokens": row.tokens})}
            for breach in report.breaches
            for row in breach.rows
        ]
    return document


def markdown(report: CountResult) -> str:
    figures = count_table.columns(report)
    over = count_table.names_over_budget(report)

    def line(name: str, row: Row, mark: str = "") -> str:
        values = (figure(row).replace("<", "&lt;") for figure in figures.values())
        return "| " + " | ".join([name, *(f"{mark}{v}{mark}" if v else "" for v in values)]) + " |"

    lines = [
        "| " + " | ".join([report.unit.capitalize(), *figures]) + " |",
        "|---|" + "--:|" * len(figures),
        *(
            line(_code(row.name).replace("|", r"\|") + " ❌" * (row.name in over), row)
            for row in report.rows
        ),
        line(f"**{count_table.total_label(report).capitalize()}**", report.total, "**"),
    ]
    for note in count_table.footnotes(report):
        lines += ["", markdown_text(note)]
    for breach in report.breaches:
        lines += ["", "❌ " + count_table.verdict(breach, bool(report.estimate), _code)]
    return "\n".join(lines) + "\n"


def _code(name: str) -> str:
    """A backslash does not keep GitHub from making links, mentions and emoji. A code span does."""
    fence = "`" * (max(map(len, re.findall("`+", name)), default=0) + 1)
    padding = " " * (name.strip("` ") != name and not name.isspace())
    return fence + padding + visible(name) + padding + fence


def github(report: CountResult) -> str:
    """Workflow commands: an error at each document over budget, and a notice of the total."""
    return "".join(_commands(report))


def _commands(report: CountResult) -> Iterator[str]:
    estimated = report.estimate is not None
    for breach in report.breaches:
        for row in breach.rows:
            spot = {}
            if breach.count:
                spot["file"] = row.place.source.name if row.place else row.name
            if row.place and row.place.unit == "line":
                spot["line"] = str(row.place.record)
            figure = count_table.measure(row, breach, estimated)
            subject = row.name if breach.count else "The total"
            message = f"{subject} is over {breach.limit}: {figure}."
            yield _command("error", message, **spot, title="Token budget")
    total = f"{counted(report.total.tokens, 'token')} in {counted(len(report.files), 'file')}."
    yield _command("notice", " ".join([total, *count_table.footnotes(report)]), title="Tokens")


def _command(kind: str, message: str, **properties: str) -> str:
    listed = ",".join(
        f"{key}={visible(value.translate(_PROPERTY_ESCAPES))}" for key, value in properties.items()
    )
    return f"::{kind} {listed}::{visible(message).translate(_MESSAGE_ESCAPES)}\n"
