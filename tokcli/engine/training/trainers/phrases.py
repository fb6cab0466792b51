"""Phrases: BPE whose last merges may join anything up to a line break or a group of digits.

The first stage learns ordinary merges from `corpus.pretokens`, which are the words of all the text.
The second encodes `corpus.lines` with those merges and continues from there, so that ")", ":" and
a line break can become one token. Those lines are an even sample (`counting/sample.py`), weighted
to stand for the whole corpus.
"""

from __future__ import annotations

from tokcli.engine.observer import Observer
from tokcli.engine.training.config import TrainConfig
from tokcli.engine.training.mixing import Corpus
from tokcli.engine.training.trainers.bpe import MergeList, Tracer
from tokcli.engine.training.trainers.superbpe import learn_in_two_stages

_PHRASE_SHARE = 0.35


def learn_phrases(
    corpus: Corpus,
    config: TrainConfig,
    merges: int,
    observer: Observer,
    tracer: Tracer | None = None,
    share: float = _PHRASE_SHARE,
) -> MergeList:
    """Learns up to `merges`, of which the last `share` may span words."""
    assert corpus.lines is not None
    return learn_in_two_stages(corpus, corpus.lines, config, merges, share, observer, tracer)
