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
    first = Corpus(words.take(), corpus.scale, threshold=corpus.threshold)
    return learn_in_two_stages(first, corpus, config, merges, _SUPERWORD_SHARE, observer, tracer)


def learn_in_two_stages(
    words: Corpus,
    longer: Corpus,
    config: TrainConfig,
    merges: int,
    share: float,
    observer: Observer,
    tracer: Tracer | None,
) -> MergeList:
    """Learns from `words`, and then the last `share` of the merges from the `longer` pre-tokens."""
    merge_list = MergeList(BYTES, config)
    merge_list.grow(words, merges - int(merges * share), observer, tracer=tracer)

    runs, made = longer.pretokens, len(merge_list.pairs)
    if made:
        # One token in front gives the model the merge list's IDs, which start at 1.
        runs = pretoken_encoder(merge_list.model(made, fixed=["no token"]), config)(runs)
    merge_list.grow(
        Corpus(runs, longer.scale, threshold=longer.threshold),
        merges - made,
        observer,
        tracer=tracer,
        stage="Joining words",
        # The second stage's last merge is seldom much rarer than the first stage's.
        likely_count=merge_list.counts[-1] * longer.scale // (2 * words.scale) if made else 0,
    )
    return merge_list
