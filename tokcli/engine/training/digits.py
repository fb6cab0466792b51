"""Cuts numbers into single digits, or from the left into groups of three."""

from __future__ import annotations

from collections.abc import Sequence

from tokcli.engine import spec
from tokcli.engine.spec.patterns import split_by

_GROUPS = {1: r"\p{N}", 3: r"\p{N}{1,3}"}
_NUMBER_ALTERNATIVES = (*_GROUPS.values(), r" ?\p{N}+")  # of the patterns in `spec.patterns`


def digit_strings(digits: int | None) -> list[str]:
    """All that a number can be cut into: 10 strings, or 1,110."""
    lengths = range(1, (digits or 0) + 1)
    return [f"{number:0{length}}" for length in lengths for number in range(10**length)]


def with_digits(
    steps: Sequence[spec.PreTokenizer], digits: int, *, is_own_pattern: bool
) -> tuple[spec.PreTokenizer, ...]:
    """One of `spec.patterns` is rewritten, since tiktoken takes only one. Others gain a step."""
    # After ByteLevel, some bytes of other characters are spelt as digits, such as "²".
    at = next((i for i, step in enumerate(steps) if isinstance(step, spec.ByteLevel)), len(steps))
    before, after = tuple(steps[:at]), tuple(steps[at:])
    if is_own_pattern and before and isinstance(before[-1], spec.Split):
        alternatives = before[-1].pattern.text.split("|")
        if any(one in _NUMBER_ALTERNATIVES for one in alternatives):
            rewritten = (_GROUPS[digits] if a in _NUMBER_ALTERNATIVES else a for a in alternatives)
            return (*before[:-1], split_by("|".join(rewritten)), *after)
    return (*before, split_by(_GROUPS[digits]), *after)
