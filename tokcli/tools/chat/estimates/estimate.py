"""Weighs the features of a request by its model's rule."""

from __future__ import annotations

from tokcli.engine.tokenizer import Tokenizer
from tokcli.tools.chat.breakdown import Breakdown, MessageTokens
from tokcli.tools.chat.estimates import anthropic, gemini, openai
from tokcli.tools.chat.estimates.rules import Rule
from tokcli.tools.chat.estimates.tally import Tally
from tokcli.tools.chat.input.conversation import Conversation
from tokcli.tools.chat.input.parts import SCHEMA_REFERENCE, Part

_PROVIDERS = {"openai": openai, "anthropic": anthropic, "gemini": gemini}


def tally_request(conversation: Conversation, tokenizer: Tokenizer, rule: Rule) -> Tally:
    tally = Tally(conversation, tokenizer, rule)
    _PROVIDERS[rule.provider].add_request(tally)
    if tally.inliner.is_partial:
        tally.uncounted.append(Part(SCHEMA_REFERENCE, "$ref", "the tools"))
    return tally


def estimate(conversation: Conversation, tokenizer: Tokenizer, rule: Rule) -> Breakdown:
    tally = tally_request(conversation, tokenizer, rule)
    low = total = high = 0.0
    shown = 0  # the running total is rounded, and not each row, so that no error piles up
    rows = []
    for row in (*tally.rows, *tally.extras.values()):
        counts = []
        for amounts in (row.content, row.overhead):
            weight = rule.weigh(amounts)
            low, total, high = low + weight.low, total + weight.usual, high + weight.high
            counts.append(max(round(total) - shown, 0))
            shown += counts[-1]
        rows.append(MessageTokens(row.role, *counts))
    messages, extras = rows[: len(tally.rows)], rows[len(tally.rows) :]
    return Breakdown(
        messages,
        [counts for counts in extras if counts.content or counts.overhead],
        bounds=(min(round(low), shown), max(round(high), shown)),
        uncounted=tuple(tally.uncounted),
    )
