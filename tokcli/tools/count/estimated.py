"""Estimates plain text for a model whose tokenizer is not to be had, by its rule for text."""

from __future__ import annotations

from collections import defaultdict
from math import ceil

from tokcli.engine.documents.blocks import Location
from tokcli.engine.documents.sources import Source
from tokcli.engine.loading import registry
from tokcli.engine.pricing import Pricing
from tokcli.engine.tokenizer import Tokenizer
from tokcli.tools.chat.estimates.rules import OTHER, Rule, named_rule, rule_for
from tokcli.tools.chat.estimates.text import Amounts, TextMeter
from tokcli.tools.count.counter import read_sizes
from tokcli.tools.count.models import stand_in_note
from tokcli.tools.count.options import Task
from tokcli.tools.count.requests import RequestSums
from tokcli.tools.count.result import CountResult
from tokcli.tools.count.rows import RequestPricer, place


def text_rule(model: str) -> Rule | None:
    """None if the model's text needs no rule, since its tokenizer is public."""
    if registry.relative(model) == "gemma3":
        model = "gemini-2.5-flash"  # which has the same tokenizer
    rule = rule_for(model) or named_rule(OTHER)
    return None if rule.counts_text_exactly else rule


def estimate_texts(
    sources: list[Source], task: Task, tokenizer: Tokenizer, pricing: Pricing, rule: Rule
) -> CountResult:
    """A long document is weighed a block at a time."""
    sums, pricer = RequestSums(task), RequestPricer(pricing)
    documents, blocks = read_sizes(task, sources, tokenizer, sums.remove)
    amounts: Amounts = defaultdict(float)
    location: Location | None = None
    counted = 0  # by the tokenizer that stands in
    for block, sizes in blocks:
        for index, (data, size) in enumerate(zip(block.texts(), sizes, strict=True)):
            if location is None or index or not block.open_start:
                location, amounts, counted = block.location(index), defaultdict(float), 0
            counted += size
            _add(amounts, data.decode(errors="replace"), size, tokenizer)
            if index < len(sizes) - 1 or not block.open_end:
                weight = rule.weigh(amounts)
                low, high = max(round(weight.low), 0), ceil(weight.high)
                if rule.name == OTHER:  # an unknown tokenizer may do as well on any script
                    low = min(low, counted)
                row = pricer.row(round(weight.usual), (low, high), **place(location))
                sums.add(location, row, pricing, None)
    return sums.result(sources, documents.skipped).replace(
        tokenizers=(tokenizer,), pricing=pricing, estimate=stand_in_note(pricing, tokenizer)
    )


def _add(amounts: Amounts, text: str, size: int, tokenizer: Tokenizer) -> None:
    """`size` is the count of the whole text, which is not encoded a second time."""
    TextMeter(lambda part: size if part is text else tokenizer.count(part)).add(amounts, text)
