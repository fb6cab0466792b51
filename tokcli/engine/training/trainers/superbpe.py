"""Superwords: the last merges may join words that single spaces part (arXiv 2503.13423).

The counts hold whole runs of words. Those are cut into words for the first merges, and the last
merges go on from the runs as the first ones encode them.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from tokcli._native import PretokenCounts
from tokcli.engine.observer import Observer
from tokcli.engine.training.config import TrainConfig
from tokcli.engine.training.mixing import Corpus
from tokcli.engine.training.splitting import Splitting
from tokcli.engine.training.trainers.alphabet import BYTES
from tokcli.engine.training.trainers.bpe import MergeList
from tokcli.engine.training.trainers.encoder import pretoken_encoder

if TYPE_CHECKING:
    from tokcli.engine.training.trainers.trace import Trace

_SHARE = 0.2  # of the merges


def learn_superwords(
    corpus: Corpus, config: TrainConfig, merges: int, observer: Observer, trace: Trace | None
) -> MergeList:
    words = PretokenCounts()
    words.split(Splitting(split="o200k").pipeline(), corpus.pretokens)
    merge_list = MergeList(BYTES, config)
    within_words = merges - int(merges * _SHARE)
    merge_list.grow(Corpus(words.take(), corpus.unit), within_words, observer, trace=trace)

    runs, made = corpus.pretokens, len(merge_list.pairs)
    if made:
        # One token in front makes the model's IDs the merge list's numbers.
        runs = pretoken_encoder(merge_list.model(made, fixed=["no token"]), config)(runs)
    merge_list.grow(Corpus(runs, corpus.unit), merges - made, observer, stage="Joining words")
    return merge_list
