"""The Unigram scores that tokcli writes."""

from tokcli.engine.spec import Model, Unigram

# `tokenizers` matches every Unigram entry in text, even `<0x41>`. With this score it never wins.
UNREACHABLE_SCORE = -1000.0


def counts_tokens(model: Model) -> bool:
    """Whether each token costs about 1, so that the best segmentation is the shortest."""
    scores = set(model.scores) - {UNREACHABLE_SCORE} if isinstance(model, Unigram) else ()
    return bool(scores) and -1.1 < min(scores) <= max(scores) <= -1


def round_score(score: float) -> float:
    """Rounds to a multiple of 1/4096.

    The last bits of a logarithm differ between processors, so this makes training repeatable. Sums
    of such scores are also exact in 32 bits, so `sentencepiece` and `tokenizers` break ties alike.
    """
    return round(score * 4096) / 4096
