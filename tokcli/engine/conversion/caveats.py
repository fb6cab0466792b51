"""What a target format cannot hold, and how that bears on a conversion."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from tokcli.engine import spec as s
from tokcli.engine.spec.scores import round_score


@dataclass
class Caveats:
    """Whole sentences, with the most important first. The JSON report holds them word for word.

    Attributes:
        blockers: Each makes the conversion inexact, whatever verification finds.
        likely_causes: The first is given as the reason if verification finds a mismatch.
        likely_text_causes: These come before them if the two sides' tokens spell different text,
            which points to normalization.
        exceptions: Rare texts that are known to get other IDs, though verification may pass.
        notes: Other differences, which leave the conversion exact.
    """

    blockers: list[str] = field(default_factory=list)
    likely_causes: list[str] = field(default_factory=list)
    likely_text_causes: list[str] = field(default_factory=list)
    exceptions: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def check_score_ties(scores: Iterable[float], caveats: Caveats) -> None:
    cause = "`sentencepiece` adds scores in 32 bits and `tokenizers` in 64"
    caveats.likely_causes.append(f"Two cuts score almost alike, and {cause}.")
    if any(round_score(score) != score for score in scores):
        caveats.notes.append(f"A rare word whose cuts tie may still differ, since {cause}.")


def check_added_tokens(spec: s.Spec, library: str, caveats: Caveats) -> None:
    for token in spec.added:
        if token != without_rules(token):
            caveats.blockers.append(
                f"The added token {token.text!r} depends on the text around it, "
                f"and {library} has no such rule."
            )
            return


def without_rules(token: s.AddedToken) -> s.AddedToken:
    """The token as it matches whatever text is around it."""
    return replace(token, single_word=False, lstrip=False, rstrip=False)
