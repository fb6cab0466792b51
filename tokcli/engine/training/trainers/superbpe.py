"""SuperBPE: the last merges may join words across single spaces (arXiv 2503.13423).

The counted pre-tokens are whole runs of words, such as " of the river". The first stage splits them
into words, and learns ordinary merges. The second encodes the whole runs with those merges and
continues from there, so that " of" and " the" can become " of the".
"""

from __future__ import annotations

from tokcli._native import PretokenCounts
from tokcli.engine.observer import Observer
from tokcli.engine.training.config import TrainConfig
from tokcli.engine.training.mixing import Corpus
from tokcli.engine.training.splitting import Splitting
from tokcli.engine.training.trainers.alphabet import BYTES
from tokcli.engine.training.trainers.bpe import MergeList, Tracer
from tokcli.engine.training.trainers.encoder import pretoken_encoder

_SUPERWORD_SHARE = 0.2  # of the merges


def learn_superwords(
    corpus: Corpus, config: TrainConfig, merges: int, observer: Observer, tracer: Tracer | None
) -> MergeList:
    words = PretokenCounts()
    words.split(Splitting(split="o200k").pipeline(), corpus.pretokens)
    merge_list = MergeList(BYTES, config)
    within_words = merges - int(merges * _SUPERWORD_SHARE)
    merge_list.grow(Corpus(words.take(), corpus.scale), within_words, observer, tracer=tracer)

    runs, made = corpus.pretokens, len(merge_list.pairs)
    if made:
        # One token in front gives the model the merge list's IDs, which start at 1.
        runs = pretoken_encoder(merge_list.model(made, fixed=["no token"]), config)(runs)
    merge_list.grow(
        Corpus(runs, corpus.scale), merges - made, observer, tracer=tracer, stage="Joining words"
    )
    return merge_list
