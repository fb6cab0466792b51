"""Unigram scores as `tokenizers` reads them, which is not always the nearest float.

Its JSON parser rounds a number's digits to a float, then divides by a power of ten. That moves a
quarter of T5's scores by their last bit, and the last bit can break a tie between segmentations.
"""

from __future__ import annotations

from decimal import Decimal

_DIGITS_LIMIT = 2**64


def parse_score(text: str) -> float:
    mantissa, _, exponent = text.lower().partition("e")
    whole, _, fraction = mantissa.partition(".")
    if len(whole) > 18 or len(exponent) > 3:
        return float(text)
    if len(fraction) > 40:  # or the loop below is quadratic
        fraction = fraction[: len(fraction) - len(fraction.lstrip("0")) + 20]
    while abs(digits := int(whole + fraction)) >= _DIGITS_LIMIT:
        fraction = fraction[:-1]  # digits that do not fit are dropped
    power = int(exponent or 0) - len(fraction)
    if not digits or abs(power) > 308:
        return float(text)
    return float(digits) * float(10**power) if power >= 0 else float(digits) / float(10**-power)


def format_score(score: float) -> str:
    """Digits that `parse_score` reads back exactly. They are those of `repr`, where it can.

    Under 1% of full-length floats have none, and come back one bit off.
    """
    usual = repr(score)
    if parse_score(usual) == score:
        return usual
    longer = (f"{Decimal(score):.{precision}g}" for precision in (17, 18, 19, 20))
    return next((text for text in longer if parse_score(text) == score), usual)
