"""The precision of the Unigram scores that tokcli writes."""


def round_score(score: float) -> float:
    """Rounds to a multiple of 1/4096.

    The last bits of a logarithm differ between processors, so this makes training repeatable. Sums
    of such scores are also exact in 32 bits, so `sentencepiece` and `tokenizers` break ties alike.
    """
    return round(score * 4096) / 4096
