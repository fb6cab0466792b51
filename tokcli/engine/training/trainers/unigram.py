"""Unigram: a large seed vocabulary, then rounds of EM and of pruning by loss of likelihood.

The seed is a BPE vocabulary of twice the size. `reference/unigram.py` is this in plain Python.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import compress
from math import ceil, log

import numpy as np
from numpy.typing import NDArray

from tokcli._native import Lattice
from tokcli.engine import spec
from tokcli.engine.observer import Observer
from tokcli.engine.spec.scores import UNREACHABLE_SCORE, round_score
from tokcli.engine.training.config import TrainConfig
from tokcli.engine.training.mixing import Corpus
from tokcli.engine.training.trainers.alphabet import (
    character_alphabet,
    covered_characters,
    fixed_tokens,
    free_slots,
    required_characters,
)
from tokcli.engine.training.trainers.bpe import MergeList
from tokcli.engine.training.trainers.trace import PruningFollower, Round, Trace

SEED_FACTOR = 2  # 4 took twice as long, and compressed held-out text up to 1% worse
KEEP = 0.8  # of the tokens, in each round
MIN_COUNT = 0.01  # so that no token's probability becomes 0
LOWEST_SCORE = -20.0  # the native sums rely on it
_SCORE_PER_BYTE = -10.0  # what a character is taken to cost once it is spelt in bytes
_EXAMPLES = 6

Floats = NDArray[np.float64]


def learn_unigram(
    corpus: Corpus, config: TrainConfig, size: int, observer: Observer, trace: Trace | None
) -> spec.Unigram:
    characters = covered_characters(corpus.pretokens, config)
    # With byte fallback, a rare character can be pruned like any other token.
    required = set(required_characters(config) if config.uses_byte_fallback else characters)
    free_slots(config, size, len(required))
    fixed = fixed_tokens(config)

    merged = MergeList(character_alphabet(characters, config), config)
    merged.grow(corpus, SEED_FACTOR * size, observer, stage="Seeding")
    counts = [*(characters[one.decode()][0] for one in merged.alphabet.symbols), *merged.counts]
    seed = list(map(bytes.decode, merged.tokens[1:]))
    del merged

    target = size - len(fixed)
    shrinking = max(1, len(seed)) / max(1, target)
    observer.begin("Pruning", 1 + max(0, ceil(log(shrinking) / -log(KEEP))), "rounds")
    model = Pruner(corpus, seed, [count / corpus.scale for count in counts], required)
    rounds = model.rounds(target)
    for _ in rounds if trace is None else _recorded(rounds, model, corpus, trace):
        observer.advance(1)
    observer.end()

    scores = {token: round_score(score) for token, score in model.kept().items()}
    ranked = sorted(sorted(scores), key=scores.__getitem__, reverse=True)  # a tie is in text order
    if config.specials.trailing and len(ranked) == target:
        # PAD takes the ID of the rarest token that can go. Only required characters come after it.
        rarest = max(index for index, token in enumerate(ranked) if token not in required)
        if rarest == target - 1:
            ranked.pop()
        else:
            pad = config.specials.trailing[0]
            ranked[rarest], scores[pad] = pad, UNREACHABLE_SCORE
    return spec.Unigram(
        (*fixed, *ranked),
        (*[UNREACHABLE_SCORE] * len(fixed), *map(scores.__getitem__, ranked)),
        unk=config.specials.roles.get("unk"),
        byte_fallback=config.uses_byte_fallback,
    )


def _recorded(
    rounds: Iterator[Round], model: Pruner, corpus: Corpus, trace: Trace
) -> Iterator[Round]:
    words = PruningFollower(corpus)
    trace.snapshots.append(words.snapshot(model.kept()))
    for one_round in rounds:
        trace.rounds.append(one_round)
        trace.snapshots.append(words.snapshot(model.kept()))
        yield one_round


class Pruner:
    """Shrinks a seed vocabulary. A pruned character stays in the lattice, scored as its bytes."""

    def __init__(
        self, corpus: Corpus, seed: Sequence[str], counts: Sequence[float], required: set[str]
    ) -> None:
        self._tokens = seed
        self._scale = corpus.scale
        self._lattice = Lattice(corpus.pretokens, self._tokens)
        self._alive = np.ones(len(seed), bool)
        self._required = np.fromiter(map(required.__contains__, seed), bool)
        self._is_character = np.fromiter(map(len, seed), int) == 1
        lengths = np.fromiter(map(len, map(str.encode, seed)), int)
        self._as_bytes = np.minimum(lengths * _SCORE_PER_BYTE, LOWEST_SCORE)
        self._scores = self._maximize(np.array(counts, np.float64))

    def kept(self) -> dict[str, float]:
        tokens = compress(self._tokens, self._alive.tobytes())
        return dict(zip(tokens, self._scores[self._alive].tolist(), strict=True))

    def rounds(self, target: int) -> Iterator[Round]:
        while True:
            for _ in range(2):
                buffer, likelihood = self._lattice.expect(self._scores.tobytes())
                expected = np.frombuffer(buffer) / self._scale
                self._scores = self._maximize(expected)
            size = int(self._alive.sum())
            if size <= target:
                yield Round(size, likelihood / self._scale, 0, (), 0)
                return
            kept = max(target, int(size * KEEP))
            yield Round(size, likelihood / self._scale, size - kept, *self._prune(expected, kept))

    def _maximize(self, expected: Floats) -> Floats:
        counts = np.maximum(expected, MIN_COUNT)
        scores = np.maximum(
            np.log(counts / max(counts[self._alive].sum(), MIN_COUNT)), LOWEST_SCORE
        )
        return np.where(self._alive, scores, LOWEST_SCORE)

    def _prune(self, expected: Floats, kept: int) -> tuple[tuple[tuple[bytes, float], ...], int]:
        """Keeps the tokens with the highest loss. Returns a `Round`'s examples and ties."""
        alternatives = np.frombuffer(self._lattice.alternatives(self._scores.tobytes()))
        alternatives = np.where(self._is_character, self._as_bytes, alternatives)
        losses = np.where(self._required, np.inf, expected * (self._scores - alternatives))
        living = np.flatnonzero(self._alive)
        ranked = living[np.argsort(-losses[living], kind="stable")]
        self._alive[ranked[kept:]] = False
        self._scores = np.where(self._alive, self._scores, LOWEST_SCORE)
        self._lattice.retain((self._alive | self._is_character).tobytes())

        examples = [(self._tokens[i].encode(), float(losses[i])) for i in ranked[kept:][:_EXAMPLES]]
        at_threshold = losses[ranked] == losses[ranked[kept]]
        return tuple(examples), int(at_threshold.sum()) if at_threshold[:kept].any() else 0
