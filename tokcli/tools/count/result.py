"""What `count` returns."""

from __future__ import annotations

from tokcli.engine.util.frozen import Frozen

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from decimal import Decimal
    from typing import Any, Literal

    from tokcli.engine.documents.skipped import SkippedFiles
    from tokcli.engine.pricing import Pricing
    from tokcli.engine.tokenizer import Tokenizer
    from tokcli.tools.chat.input.parts import Part

    Grouping = Literal["file", "folder", "extension", "document", "model"]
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
        context_share: How much of its context window the fullest document and its output take.
        low: The low end of an estimate's range. `high`, `cost_low` and `cost_high` go with it.
        model: For a single request, the model that it was counted or priced as.
        unpriced: How many requests have no price. With any, `cost` is None.
        known_cost: The cost of the others, then.
        uncounted: The parts of requests whose tokens cannot be known: how many of each kind.
        parts: For a single request, each of those, with its `kind`, its `type` and `where` it is.
        usage: The tokens that a log recorded, by kind. `tokens` is then its `input_tokens`.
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
    context_share: float | None = None
    low: int | None = None
    high: int | None = None
    cost_low: Decimal | None = None
    cost_high: Decimal | None = None
    model: str | None = None
    unpriced: int = 0
    known_cost: Decimal | None = None
    uncounted: Mapping[str, int] | None = None
    parts: tuple[Part, ...] = ()
    usage: Mapping[str, int] | None = None

    def to_dict(self, key: str = "path") -> dict[str, Any]:
        """As reports give it. `key` is that of the name of a file or a group."""
        entry: dict[str, Any] = {key: self.name} if self.source is None else {"path": self.source}
        if self.record:
            entry.update([self.record])
        if self.model:
            entry["model"] = self.model
        return entry | {"tokens": self.tokens} | self._figures()

    def _figures(self) -> dict[str, Any]:
        figures: dict[str, Any] = {}
        if self.low is not None:
            figures.update(low=self.low, high=self.high)
        if self.source is None:
            figures["documents"] = self.documents
        if self.usage is not None:
            figures["usage"] = dict(self.usage)
        if self.cost is not None or self.unpriced or self.context_share is not None:
            figures.update(cost=_dollars(self.cost), context_share=self.context_share)
        if self.cost is not None and self.cost_low is not None:
            figures.update(cost_low=_dollars(self.cost_low), cost_high=_dollars(self.cost_high))
        if self.unpriced and self.source is None:
            figures.update(unpriced=self.unpriced, known_cost=_dollars(self.known_cost))
        if self.uncounted is not None:
            figures["uncounted"] = [part.to_dict() for part in self.parts] or [
                {"kind": kind, "parts": parts} for kind, parts in self.uncounted.items()
            ]
        return figures


def _dollars(cost: Decimal | None) -> float | None:
    return None if cost is None else float(cost)


class Violation(Frozen):
    """A limit that was exceeded.

    Attributes:
        check: The keyword of `count` that set it.
        limit: The limit in words, such as `max=4000`.
        unit: What exceeds it: single documents, files, or the total.
        count: How many of those do.
        rows: The ones that do. Of documents, only about the first 10,000 are kept.
        is_in_range: The estimate is within the limit, and the high end of its range is not.
    """

    check: Check
    limit: str
    unit: Literal["document", "file", "total"]
    count: int
    rows: tuple[CountRow, ...]
    is_in_range: bool = False


class CountResult(Frozen):
    """The tokens of an input, what they cost, and the limits that they exceed.

    Attributes:
        tokenizers: Those that counted. There is one, unless each request had its model's own.
        total_row: The figures of the whole input. `total`, `documents` and `cost` are short forms.
        files: A row for each file, in the order of the input.
        rows: The rows that `by`, `sort` and `top` chose. Without those, the same as `files`.
        by: What each of `rows` is.
        omitted: How many rows `top` left out.
        pricing: The model, prices and context window, if any was given.
        pricings: Where each request was priced as its own model, those of the models.
        estimate: Why the figures are estimates. None if they are exact.
        violations: The limits that were exceeded.
        in_range: The limits that lie inside an estimate's range, and so may be exceeded.
        errors: A message for each file that could not be read, and is left out of the figures, and
            for each reason why a limit could not be checked.
        limits: Those that were set, by their keywords.
        whole_baseline: All the files of the baseline, with those not counted taken as unchanged.
        skipped: How many bad records and files `skip_bad` left out of the figures.
        saved_baseline: The file that `save_baseline` wrote, which it does only if `passed`.
        is_one_line: The input is one short line and its newline, as `echo` gives it.
        skipped_files: What was left out of folders: the number and size of the files, by reason.
        budgets: Under `budgets`, the result of each. This one's figures are then their sums.
        name: A budget's name. For all the budgets, the path of the settings file.

    >>> import tokcli
    >>> result = tokcli.count(["One.", "And a longer one."], "gpt2", max=4)
    >>> result.total, result.documents, result.passed
    (7, 2, False)
    >>> [(row.name, row.tokens) for row in result.violations[0].rows]
    [('<texts>, document 2', 5)]
    """

    tokenizers: tuple[Tokenizer, ...] = ()
    total_row: CountRow
    files: tuple[CountRow, ...] = ()
    rows: tuple[CountRow, ...] = ()
    by: Grouping = "file"
    omitted: int = 0
    pricing: Pricing | None = None
    pricings: tuple[Pricing, ...] = ()
    estimate: str | None = None
    violations: tuple[Violation, ...] = ()
    in_range: tuple[Violation, ...] = ()
    errors: tuple[str, ...] = ()
    limits: Mapping[str, Any] | None = None
    whole_baseline: CountRow | None = None
    saved_baseline: str | None = None
    is_one_line: bool = False
    skipped: int = 0
    skipped_files: tuple[SkippedFiles, ...] = ()
    budgets: tuple[CountResult, ...] = ()
    name: str | None = None

    @property
    def tokenizer(self) -> Tokenizer | None:
        """The one that counted. None if several did, or none, as under `usage`."""
        return self.tokenizers[0] if len(self.tokenizers) == 1 else None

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
        return self.total_row.context_share

    @property
    def passed(self) -> bool:
        """Whether every file was read, and no limit was exceeded."""
        return not (self.violations or self.errors)

    def to_dict(self) -> dict[str, Any]:
        """The command's JSON report."""
        if self.budgets:
            budgets = [one._budget_dict() for one in self.budgets]
            return {"settings": self.name, "passed": self.passed, "budgets": budgets}
        from tokcli.engine.documents.skipped import skipped_dict

        files = self.rows if self.by == "file" else self.files
        report = {
            "tokenizer": ", ".join(one.name for one in self.tokenizers) or None,
            "fingerprint": ", ".join(one.fingerprint for one in self.tokenizers) or None,
            "files": [self._entry(row) for row in files],
            "total": self.total,
            **self.total_row._figures(),
            **self._shared_figures(self.total_row),
        }
        if self.by != "file":
            key = "records" if self.by == "document" else f"{self.by}s"
            report[key] = [self._entry(row, self.by) for row in self.rows]
        if self.pricing or self.pricings or self.estimate:
            report["estimate"] = self.estimate is not None
        if self.pricing:
            report.update(self.pricing.describe())
        if self.pricings:
            report["pricings"] = [dict(pricing.describe()) for pricing in self.pricings]
        for key, violations in ("over_budget", self.violations), ("in_range", self.in_range):
            if violations:
                report[key] = [self._excess(one, row) for one in violations for row in one.rows]
        report |= {"passed": self.passed, "errors": list(map(str, self.errors))}
        return report | {"skipped": self.skipped, "skipped_files": skipped_dict(self.skipped_files)}

    def _budget_dict(self) -> dict[str, Any]:
        limits = dict(self.limits or {})
        if "max_cost" in limits:
            limits["max_cost"] = _dollars(limits["max_cost"])
        return {"name": self.name, "limits": limits, **self.to_dict()}

    def _excess(self, violation: Violation, row: CountRow) -> dict[str, Any]:
        if violation.unit != "total":
            return {"check": violation.check} | self._entry(row)
        ends = {} if row.low is None else {"low": row.low, "high": row.high}
        return {"check": violation.check, "tokens": row.tokens} | ends

    def _entry(self, row: CountRow, key: str = "path") -> dict[str, Any]:
        return row.to_dict(key) | self._shared_figures(row)

    def _shared_figures(self, row: CountRow) -> dict[str, Any]:
        """The keys that every row has if any row does, even where the value is null."""
        figures: dict[str, Any] = {}
        if self.pricing or self.pricings:
            figures.update(cost=_dollars(row.cost), context_share=row.context_share)
        if row.source is None:
            if self.by not in ("file", "document") or self.name:
                figures["largest"] = row.largest
            if self.total_row.baseline is not None:
                figures["baseline"] = row.baseline
        return figures

    def __repr__(self) -> str:
        return f"CountResult(total={self.total}, documents={self.documents}, passed={self.passed})"
