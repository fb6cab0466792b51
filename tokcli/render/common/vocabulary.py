"""The counts of tokens by what they hold, which `info` and the summary of `train` both show."""

from __future__ import annotations

from rich.text import Text

from tokcli.engine.metrics.vocabulary import THREE_DIGIT_NUMBERS, VocabularyStats
from tokcli.render.common.numbers import counted, percent


def vocabulary_facts(
    stats: VocabularyStats, vocab_size: int, *, shows_zeros: bool = True
) -> dict[str, Text]:
    whole = stats.whole_numbers
    verb = "have their own token" if whole > 1 else "has its own token"
    numbers = f" of the {THREE_DIGIT_NUMBERS:,} three-digit numbers {verb}"
    facts = {"Numbers": Text.assemble(f"{whole:,}" if whole else "none", (numbers, "muted"))}
    for label, count, verbs, what in (
        ("Line breaks", stats.joining_line_breaks, ("joins", "join"), "text to a line break"),
        (
            "Characters",
            stats.straddling_characters,
            ("mixes", "mix"),
            "parts of several characters",
        ),
        ("Words", stats.spanning_words, ("spans", "span"), "several words"),
    ):
        if count or shows_zeros:
            facts[label] = tokens_that(count, vocab_size, verbs, what)
    return facts


def tokens_that(count: int, vocab_size: int, verbs: tuple[str, str], what: str) -> Text:
    """As in "26 tokens (1.3%) span several words". `verbs` are the singular and the plural."""
    tokens = f"{counted(count, 'token')} ({percent(count / vocab_size)})" if count else "no token"
    return Text.assemble(tokens, (f" {verbs[count > 1]} {what}", "muted"))
