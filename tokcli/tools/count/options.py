"""The keywords of `count` as one value, and the checks that they make sense together."""

from __future__ import annotations

import os
import sys

from tokcli.engine.errors import Option, OptionError, TokcliError, check_choice, check_range
from tokcli.engine.util.frozen import Frozen, FrozenDict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Mapping
    from decimal import Decimal
    from typing import Any, Literal

    from tokcli.engine.documents.options import InputOptions
    from tokcli.engine.documents.sources import Source
    from tokcli.engine.observer import Observer
    from tokcli.engine.pricing import Pricing
    from tokcli.engine.tokenizer import Tokenizer
    from tokcli.tools.chat.templating import TemplateLike, Templating, ToolsLike
    from tokcli.tools.common.choice import TokenizerChoice
    from tokcli.tools.common.keywords import Path
    from tokcli.tools.count.baseline import Growth
    from tokcli.tools.count.result import CountRow, Grouping

    Strictness = Literal["error", "warn"]
    InRange = Literal["warn", "fail"]


class CountOptions(Frozen):
    """`count` describes each. A `[[budget]]` table sets most of them by the same names."""

    price_in: float | Decimal | None = None
    price_out: float | Decimal | None = None
    context: int | str | None = None
    output_tokens: int | str = 0
    max: int | str | None = None
    max_total: int | str | None = None
    max_cost: float | Decimal | None = None
    uncounted: Strictness = "error"
    in_range: InRange = "warn"
    save_baseline: Path | None = None
    baseline: Path | None = None
    max_growth: str | int | None = None
    by: Grouping | None = None
    depth: int | None = None
    sort: bool = False
    top: int | None = None
    chat: bool = False
    usage: bool = False
    template: TemplateLike | None = None
    add_generation_prompt: bool = False
    tools: ToolsLike | None = None
    set: Mapping[str, Any] | None = None
    add_special: bool = False
    allow_special: bool | Collection[str] = False
    threads: int | None = None

    @property
    def costs(self) -> dict[str, Any]:
        """The keywords of `find_pricing`."""
        names = "price_in", "price_out", "context", "output_tokens"
        return {name: getattr(self, name) for name in names}

    @property
    def grouping(self) -> Grouping:
        return "folder" if self.depth else self.by or "file"

    @property
    def max_listed(self) -> int:
        """How many of the largest documents need a row."""
        return (self.top or sys.maxsize) if self.by == "document" else 0

    @property
    def baseline_paths(self) -> list[str | None]:
        """The one to read, and the one to save."""
        paths = self.baseline, self.save_baseline
        return [None if path is None else os.fspath(path) for path in paths]

    def check(self, inputs: InputOptions) -> None:
        for name in "depth", "top", "threads":
            check_range(name, getattr(self, name), 1)
        check_choice("by", self.by, ("file", "folder", "extension", "document", "model"))
        check_choice("uncounted", self.uncounted, ("error", "warn"))
        check_choice("in_range", self.in_range, ("warn", "fail"))
        if self.max_growth is not None and not self.baseline:
            raise OptionError(
                "{} needs {}. Make one with {}.",
                Option("max_growth"),
                Option("baseline", metavar="FILE"),
                Option("save_baseline"),
            )
        if "" in (self.baseline, self.save_baseline):
            raise TokcliError("The baseline's name is empty. Name a file.")
        by = Option("by", self.by)
        if self.depth and self.by not in (None, "folder"):
            raise OptionError(
                "{} goes with {}, not {}.", Option("depth"), Option("by", "folder"), by
            )
        if self.by == "model" and not (self.chat or self.usage):
            raise OptionError("{} needs {} or {}.", by, Option("chat", True), Option("usage", True))
        if self.usage:
            self._check_usage()
        if (self.chat or self.usage) and (self.add_special or inputs.raw or inputs.separator):
            raise OptionError(
                "{} reads whole records, and adds no token of its own. Drop {}, {} and {}.",
                Option("usage" if self.usage else "chat", True),
                *map(Option, ("add_special", "raw", "separator")),
            )

    def _check_usage(self) -> None:
        counting = "chat", "output_tokens", "template", "add_generation_prompt", "tools", "set"
        for name in *counting, "allow_special", "baseline", "save_baseline":
            if getattr(self, name):
                raise OptionError(
                    "{} takes the figures that a log recorded, and counts nothing. Drop {}.",
                    Option("usage", True),
                    Option(name),
                )

    def templating(self) -> Templating | None:
        """How conversations are rendered, or None if the input is plain text."""
        names = "template", "add_generation_prompt", "tools", "set"
        keywords = {name: getattr(self, name) for name in names}
        if not self.chat and all(value in (None, False) for value in keywords.values()):
            return None
        from tokcli.tools.chat.templating import choose_templating  # slow to import

        return choose_templating(self.chat, allow_special=self.allow_special, **keywords)


class Budget(Frozen):
    """The limits of `count`, by their keywords. A `Pricing` brings that of the context window."""

    max: int | None = None
    max_total: int | None = None
    max_cost: Decimal | None = None
    max_growth: Growth | None = None

    @property
    def limits(self) -> FrozenDict[Any]:
        """Those that are set."""
        limits = self._fields() | {"max_growth": self.max_growth and self.max_growth.given}
        return FrozenDict({name: limit for name, limit in limits.items() if limit is not None})

    def max_document_tokens(self, pricing: Pricing | None) -> int | None:
        """The strictest limit on a single document."""
        limits = self.max, pricing.max_input if pricing else None
        return min((limit for limit in limits if limit is not None), default=None)


class Task(Frozen):
    """What a counter is given. A limit or a baseline sets `is_check`, which bars `builtin`."""

    inputs: InputOptions
    choice: TokenizerChoice
    options: CountOptions
    templating: Templating | None
    budget: Budget
    is_check: bool
    observer: Observer
    on_document: Callable[[CountRow], None] | None
    is_baseline: Callable[[Source], bool]

    @property
    def is_priced(self) -> bool:
        """Whether a model, a price or a window was given, or a limit that needs one."""
        options = self.options
        has_costs = options.costs != CountOptions().costs or options.max_cost is not None
        return has_costs or self.choice.model is not None

    def allowed_special(self, tokenizer: Tokenizer) -> bool | Collection[str]:
        """`allow_special`, once it is known to name only this tokenizer's special tokens."""
        if isinstance(self.options.allow_special, bool):
            return self.options.allow_special
        from tokcli.engine.runtime.allowed import check_allowed

        return check_allowed(tokenizer, self.options.allow_special)
