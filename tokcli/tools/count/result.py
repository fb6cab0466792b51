"""What `count` returns."""

from __future__ import annotations

from tokcli.engine.util.frozen import Frozen
from tokcli.tools.common.results import identity

TYPE_CHECKING = False
if TYPE_CHECKING:
    from decimal import Decimal
    from typing import Any, Literal

    from tokcli.engine.documents.skipped import SkippedFiles
    from tokcli.engine.pricing import Pricing
    from tokcli.engine.tokenizer import Tokenizer

    Grouping = Literal["file", "folder", "extension", "document"]
    Check = Literal["max", "context", "max_total", "max_cost", "max_growth"]


class CountRow(Frozen):
    """The count of a document, a file, a group of files, or the whole input.

    Attributes:
        name: Such as `a.jsonl, line 3`, `a.txt`, `src/`, `.md` or `total`. A string is named
            `<text>`, and the strings of an iterable are together one file, `<texts>`.
        tokens: Of all its documents.
        documents: How many it holds.
        largest: The tokens of the largest of them.
        cost: In US dollars, with each document as one request. None without a price.
        baseline: Its tokens in the baseline. None without one, and for a new file.
        path: For a file, where it was read from. None for text and stdin.
        source: For a single document, the name of its file.
        record: For one of a file's documents, its unit and number, such as `("line", 3)`.
    """

    name: str
    tokens: int
    documents: int
    largest: int
    cost: Decimal | None = None
    baseline: int | None = None
    path: str | None = None
    source: str | None = None
    record: tuple[str, int] | None = None


class Violation(Frozen):
    """A limit that was exceeded.

    Attributes:
        check: The keyword of `count` that set it.
        limit: The limit in words, such as `max=4000`.
        unit: What exceeds it: single documents, files, or the total.
        count: How many of those do.
        rows: The ones that do. Of documents, only about the first 10,000 are kept.
    """

    check: Check
    limit: str
    unit: Literal["document", "file", "total"]
    count: int
    rows: tuple[CountRow, ...]


class CountResult(Frozen):
    """The tokens of an input, what they cost, and the limits that they exceed.

    Attributes:
        tokenizer: The one that counted.
        total_row: The figures of the whole input. `total`, `documents` and `cost` are short forms.
        files: A row for each file, in the order of the input.
        rows: The rows that `by`, `sort` and `top` chose. Without those, the same as `files`.
        by: What each of `rows` is.
        omitted: How many rows `top` left out.
        pricing: The model, prices and context window, if any was given.
        estimate: Why the figures are estimates. None if they are exact.
        violations: The limits that were exceeded.
        errors: A message for each file that could not be read, and is left out of the figures.
        saved_baseline: The file that `save_baseline` wrote, which it does only if `passed`.
        is_one_line: The input is one short line and its newline, as `echo` gives it.
        skipped_files: What was left out of folders: the number and size of the files, by reason.

    >>> import tokcli
    >>> result = tokcli.count(["One.", "And a longer one."], "gpt2", max=4)
    >>> result.total, result.documents, result.passed
    (7, 2, False)
    >>> [(row.name, row.tokens) for row in result.violations[0].rows]
    [('<texts>, document 2', 5)]
    """

    tokenizer: Tokenizer
    total_row: CountRow
    files: tuple[CountRow, ...]
    rows: tuple[CountRow, ...]
    by: Grouping
    omitted: int
    pricing: Pricing | None
    estimate: str | None
    violations: tuple[Violation, ...]
    errors: tuple[str, ...]
    saved_baseline: str | None = None
    is_one_line: bool
    skipped_files: tuple[SkippedFiles, ...] = ()

    @property
    def total(self) -> int:
        """The tokens of the whole input."""
        return self.total_row.tokens

    @property
    def documents(self) -> int:
        """How many documents were counted."""
        return self.total_row.documents

    @property
    def cost(self) -> Decimal | None:
        """In US dollars, with each document as one request. None without a price."""
        return self.total_row.cost

    @property
    def context_share(self) -> float | None:
        """How much of the context window the largest document and its output fill."""
        return self.pricing.context_share(self.total_row.largest) if self.pricing else None

    @property
    def passed(self) -> bool:
        """Whether every file was read, and no limit was exceeded."""
        return not (self.violations or self.errors)

    def to_dict(self) -> dict[str, Any]:
        """The command's JSON report."""
        from tokcli.engine.documents.skipped import skipped_dict

        files = self.rows if self.by == "file" else self.files
        report = {
            **identity(self.tokenizer),
            "files": [self._entry(row) for row in files],
            "total": self.total,
            **self._figures(self.total_row),
        }
        if self.by != "file":
            key = "records" if self.by == "document" else f"{self.by}s"
            report[key] = [self._entry(row, self.by) for row in self.rows]
        if self.pricing or self.estimate:
            report["estimate"] = self.estimate is not None
        if self.pricing:
            report.update(self.pricing.describe())
        if self.violations:
            report["over_budget"] = [
                {"check": violation.check}
                | ({"tokens": row.tokens} if violation.unit == "total" else self._entry(row))
                for violation in self.violations
                for row in violation.rows
            ]
        return report | {"skipped_files": skipped_dict(self.skipped_files)}

    def _entry(self, row: CountRow, key: str = "path") -> dict[str, Any]:
        entry: dict[str, Any] = {key: row.name} if row.source is None else {"path": row.source}
        if row.record:
            entry.update([row.record])
        return entry | {"tokens": row.tokens} | self._figures(row)

    def _figures(self, row: CountRow) -> dict[str, Any]:
        is_document = row.source is not None
        figures: dict[str, Any] = {} if is_document else {"documents": row.documents}
        if self.pricing:
            figures["cost"] = None if row.cost is None else float(row.cost)
            figures["context_share"] = self.pricing.context_share(row.largest)
        if self.total_row.baseline is not None and not is_document:
            figures["baseline"] = row.baseline
        return figures

    def __repr__(self) -> str:
        return f"CountResult(total={self.total}, documents={self.documents}, passed={self.passed})"
