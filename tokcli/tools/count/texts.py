"""Counts plain text, and turns the running counts into rows."""

from __future__ import annotations

from tokcli.engine.errors import Message
from tokcli.tools.count.counter import FileCounts, count_texts, read_sizes
from tokcli.tools.count.result import CountResult, CountRow
from tokcli.tools.count.rows import RequestPricer, place, summed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tokcli.engine.documents.sources import Source
    from tokcli.tools.count.counter import Document, FileCount
    from tokcli.tools.count.options import Task
    from tokcli.tools.count.result import Violation
    from tokcli.tools.count.violations import Excess


class TextCounter:
    """Prices and limits are worked out from a histogram of sizes, and not for each document."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._pricing = self._estimate = None
        if task.is_priced:
            from tokcli.tools.count import models

            self._pricing = models.chosen_pricing(task)
            self.tokenizer = models.chosen_tokenizer(task, self._pricing)
            self._estimate = models.stand_in_note(self._pricing, self.tokenizer)
        else:
            self.tokenizer = task.choice.load(task.observer, allow_builtin=not task.is_check)
        self.allow_special = task.allowed_special(self.tokenizer)
        self._pricer = RequestPricer(self._pricing)

    def count(self, sources: list[Source]) -> CountResult:
        task, report = self._task, self._task.on_document
        pricing = self._pricing
        if pricing and pricing.model and self._estimate and task.choice.ref is None:
            from tokcli.tools.count.estimated import estimate_texts, text_rule

            if rule := text_rule(pricing.model):
                return estimate_texts(sources, task, self.tokenizer, pricing, rule)
        limit = task.budget.max_document_tokens(pricing)
        counts = FileCounts(
            sources,
            histogram=self._pricing is not None or limit is not None,
            oversized_above=limit,
            max_listed=task.options.max_listed,
        )
        documents, blocks = read_sizes(
            task,
            sources,
            self.tokenizer,
            counts.remove,
            allow_special=self.allow_special,
            add_special=task.options.add_special,
        )
        on_document = (lambda document: report(self._document(document))) if report else None
        count_texts(counts, documents, blocks, on_document)
        for late in filter(task.is_baseline, sources):  # found while reading
            counts.remove(late)
        counted = counts.files()
        files = list(map(self._file, counted))
        return CountResult(
            tokenizers=(self.tokenizer,),
            total_row=summed("total", files or [self._nothing()]),
            files=tuple(files),
            rows=tuple(self._document(one) for file in counted for one in file.listed),
            pricing=self._pricing,
            estimate=self._estimate,
            violations=() if limit is None else self._violations(counts, limit),
            errors=tuple(map(Message.of, counts.errors)),
            is_one_line=counts.is_one_line,
            skipped=counts.skipped,
        )

    def _document(self, document: Document) -> CountRow:
        tokens, location = document
        return self._pricer.row(tokens, None, **place(location))

    def _file(self, file: FileCount) -> CountRow:
        return CountRow(
            name=file.source.name,
            tokens=file.tokens,
            documents=file.documents,
            largest=file.largest,
            cost=self._pricer.total_cost(file.histogram),
            context_share=self._pricer.share(file.largest),
            path=file.source.path,
        )

    def _nothing(self) -> CountRow:
        """With a price, no input costs 0, and not None."""
        return CountRow(name="", tokens=0, documents=0, largest=0, cost=self._pricer.total_cost({}))

    def _violations(self, counts: FileCounts, limit: int) -> tuple[Violation, ...]:
        """The histograms say how many documents are over, and `oversized` names some."""
        from tokcli.tools.count.violations import document_violations, excesses

        budget, pricing = self._task.budget, self._pricing
        numbers: dict[Excess, int] = {}
        for file in counts.files():
            for tokens, documents in file.histogram.items():
                if tokens > limit:
                    row = CountRow(name="", tokens=tokens, documents=1, largest=tokens)
                    for excess in excesses(budget, row, pricing):
                        numbers[excess] = numbers.get(excess, 0) + documents
        rows = map(self._document, counts.oversized)
        named = [(excess, row) for row in rows for excess in excesses(budget, row, pricing)]
        return tuple(document_violations(numbers, named))
