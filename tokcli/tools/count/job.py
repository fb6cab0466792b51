"""One count: its checks, its counting, and its comparison with the limits."""

from __future__ import annotations

import os

from tokcli.engine.documents.listing import Listing, find_sources
from tokcli.engine.errors import Message, Option, OptionError, TokcliError, check_size
from tokcli.tools.common.results import ErrorWithResult
from tokcli.tools.count.options import Budget, Task
from tokcli.tools.count.rows import grouped, largest_first
from tokcli.tools.count.texts import TextCounter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from tokcli.engine.documents.options import InputOptions
    from tokcli.engine.documents.sources import Source
    from tokcli.engine.observer import Observer
    from tokcli.tools.common.choice import TokenizerChoice
    from tokcli.tools.count.baseline import Baseline
    from tokcli.tools.count.conversations import ConversationCounter
    from tokcli.tools.count.options import CountOptions
    from tokcli.tools.count.result import CountResult, CountRow
    from tokcli.tools.count.usage import UsageCounter

_MAX_BLANK_BYTES = 100


class Job:
    """`root` is the folder from which files are named, if not as they were given."""

    def __init__(
        self,
        inputs: InputOptions,
        choice: TokenizerChoice,
        options: CountOptions,
        observer: Observer,
        on_document: Callable[[CountRow], None] | None = None,
        root: str | None = None,
    ) -> None:
        options.check(inputs)
        budget = _budget(options)
        is_check = bool(budget.limits or any(options.baseline_paths) or options.context)
        if is_check:
            inputs = inputs.replace(must_be_complete=True)
        self._inputs, self._options, self._budget = inputs, options, budget
        self._observer, self._root = observer, root
        self._task = Task(
            inputs=inputs,
            choice=choice,
            options=options,
            templating=options.templating(),
            budget=budget,
            is_check=is_check,
            observer=observer,
            on_document=on_document,
            is_baseline=self._is_baseline,
        )

    def run(self) -> CountResult:
        """Files that could not be read, and limits that could not be checked, are in `errors`."""
        options, (read_path, save_path) = self._options, self._options.baseline_paths
        sources = self._find_sources()
        counter = self._counter()
        saved = None
        if read_path or save_path:
            from tokcli.tools.count import baseline as baselines

            flags = baselines.counting_flags(
                self._inputs, options.add_special, counter.allow_special, self._task.templating
            )
            if read_path:
                saved = baselines.read_baseline(read_path, counter.tokenizer, flags)
            if save_path:
                baselines.check_replaceable(save_path)

        result = counter.count(sources)
        result = result.replace(skipped_files=sources.skipped_files, limits=self._budget.limits)
        self._check_not_empty(result, sources)
        if saved:
            result = self._compared(result, saved)
        result = self._arranged(self._judged(result))
        if save_path and result.passed:
            try:
                baselines.write_baseline(save_path, result.files, counter.tokenizer, flags)
            except (OSError, TokcliError) as error:
                why = f"{save_path}: {error.strerror}." if isinstance(error, OSError) else error
                raise ErrorWithResult(f"The baseline was not saved: {why}", result) from error
            result = result.replace(saved_baseline=save_path)
        return result

    def _find_sources(self) -> Listing:
        if self._options.chat or self._options.usage:
            from tokcli.tools.chat.input.files import conversation_sources

            sources = conversation_sources(self._inputs, self._observer)
        else:
            sources = find_sources(self._inputs, self._observer)
        if own := list(filter(self._is_baseline, sources)):
            if len(own) == len(sources):
                raise TokcliError(f"{own[0].name} is the baseline. Name the files to count.")
            sources[:] = [source for source in sources if source not in own]
        if self._root:
            for source in sources:
                source.name = os.path.relpath(source.name, self._root)
        return sources

    def _is_baseline(self, source: Source) -> bool:
        """A baseline that lies among the counted files must not count itself."""
        if not (source.path and (self._options.baseline or self._options.save_baseline)):
            return False
        real = os.path.realpath(source.path)
        return any(path and os.path.realpath(path) == real for path in self._options.baseline_paths)

    def _counter(self) -> TextCounter | ConversationCounter | UsageCounter:
        if self._options.usage:
            from tokcli.tools.count.usage import UsageCounter

            return UsageCounter(self._task)
        if self._options.chat:
            from tokcli.tools.count.conversations import ConversationCounter

            return ConversationCounter(self._task)
        return TextCounter(self._task)

    def _check_not_empty(self, result: CountResult, sources: Listing) -> None:
        """A check must not pass for want of input."""
        if result.errors:
            return
        is_check = self._task.is_check or bool(result.pricing and result.pricing.context)
        reads_records = (self._options.chat or self._options.usage) and sources
        if (is_check or reads_records) and not result.documents:
            raise TokcliError(
                "The input holds no document. Check the paths, and what wrote the files."
            )
        if sources and not result.files:
            raise OptionError("Nothing is left to count after {}.", Option("skip_bad", True))
        if not is_check:
            return
        filled = {row.name for row in result.files if row.tokens}
        for source in sources:
            is_lone = len(sources) == result.documents == 1 and not reads_records
            if source.is_pipe and (source.name not in filled or (is_lone and _is_blank(source))):
                self._observer.warning(
                    f"{source.name} is empty, so it is within any budget. "
                    "Check that the command before it succeeded."
                )

    def _compared(self, result: CountResult, saved: Baseline) -> CountResult:
        files, gone = saved.compare(result.files, self._root or os.getcwd())
        if all(row.baseline is None for row in files) and gone == saved.tokens > 0:
            problem = f"None of the files in {saved.path} is here."
            if saved.root is None and self._budget.max_growth:
                raise TokcliError(f"{problem} Run where it was saved, or save a new baseline.")
            self._observer.warning(f"{problem} Only the total is compared.")
        earlier = sum(row.baseline or 0 for row in files) + gone
        total = result.total_row.replace(baseline=earlier)
        whole = total.replace(
            tokens=total.tokens + saved.tokens - earlier, baseline=saved.tokens, low=None, high=None
        )
        return result.replace(files=tuple(files), total_row=total, whole_baseline=whole)

    def _judged(self, result: CountResult) -> CountResult:
        """`result` has the violations of its documents, and gains those of its totals."""
        if not (self._budget.limits or result.violations):
            return result
        from tokcli.tools.count.violations import growth_violations, total_violations

        found = [*result.violations, *total_violations(self._budget, result.total_row)]
        if result.whole_baseline:
            found += growth_violations(self._budget, result.files, result.whole_baseline)
        warns = self._options.in_range == "warn"
        return result.replace(
            violations=tuple(one for one in found if not (warns and one.is_in_range)),
            in_range=tuple(one for one in found if warns and one.is_in_range),
            errors=(*result.errors, *self._unchecked(result.total_row)),
        )

    def _unchecked(self, total: CountRow) -> Iterator[Message]:
        """Why a limit cannot be said to hold."""
        limits = [Option(name) for name in self._budget.limits if name != "max_growth"]
        if total.uncounted and limits and self._options.uncounted == "error":
            yield Message(
                "{} cannot be checked, since parts of the requests are uncounted.\n"
                "To hold the rest to the budget, add {}.",
                Message.joined(" and ", limits),
                Option("uncounted", "warn"),
            )
        if total.unpriced and self._budget.max_cost is not None:
            yield Message(
                "{} cannot be checked, since there is no price for {} of the requests.\n"
                "Count those in a run of their own, with {}.",
                Option("max_cost"),
                f"{total.unpriced:,}",
                Option("price_in", metavar="USD"),
            )

    def _arranged(self, result: CountResult) -> CountResult:
        """With the rows that were asked for. The counter made those of documents and models."""
        options, by, rows = self._options, self._options.grouping, list(result.rows)
        if by == "file":
            rows = list(result.files)
        elif by in ("folder", "extension"):
            rows = grouped(result.files, by, options.depth)
        available = result.documents if by == "document" else len(rows)
        if options.sort or options.top:
            rows = largest_first(rows)[: options.top]
        return result.replace(rows=tuple(rows), by=by, omitted=available - len(rows))


def _budget(options: CountOptions) -> Budget:
    budget = Budget(
        max=check_size("max", options.max, 0),
        max_total=check_size("max_total", options.max_total, 0),
    )
    if options.max_cost is not None:
        from tokcli.engine.pricing import exact_dollars

        budget = budget.replace(max_cost=exact_dollars("max_cost", options.max_cost))
    if options.max_growth is not None:
        from tokcli.tools.count.baseline import Growth

        budget = budget.replace(max_growth=Growth(options.max_growth))
    return budget


def _is_blank(source: Source) -> bool:
    """Blank text may still have tokens: a BOS, or the line end of `echo "$(failed)"`."""
    start = source.first_text or b""
    return len(start) < _MAX_BLANK_BYTES and not start.strip()
