"""Shortest path: a vocabulary that is pruned for the fewest tokens.

The seed is a vocabulary of phrases of twice the size. Each round cuts a sample of lines into the
fewest tokens, and drops the tokens that save least. Some rounds add the commonest adjacent pairs
instead, which lets in what the seed lacked. `reference/shortest.py` is this in plain Python.

The result is a Unigram model in which every token costs about 1, so that its most probable
segmentation is the shortest. It is built on characters with byte fallback, and not on bytes, since
`tokenizers` 1.0 allows ByteLevel only with BPE.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import compress, islice
from math import ceil
from typing import TypeVar

import numpy as np

from tokcli._native import Pretokens, ShortestPaths, return_memory
from tokcli.engine import spec
from tokcli.engine.observer import Observer
from tokcli.engine.reference.shortest import CANDIDATES, TIE_BREAK, UNIT
from tokcli.engine.spec.scores import UNREACHABLE_SCORE
from tokcli.engine.training.config import TrainConfig
from tokcli.engine.training.counting.counts import record, weighted_sum
from tokcli.engine.training.mixing import Corpus
from tokcli.engine.training.trainers.alphabet import ASCII, fixed_tokens, free_slots
from tokcli.engine.training.trainers.phrases import learn_phrases
from tokcli.engine.training.trainers.trace import PathRound, PruningFollower, Trace
from tokcli.engine.util.threads import ordered_map, thread_count

SEED_FACTOR = 2
_SEED_SHARE = 0.6  # of the seed's merges, which may span words
_MAX_WORDS = 4  # longer tokens are boilerplate, which other text lacks
_WORD_WEIGHT = 1 / 8  # of a word alone, beside its uses in the lines
_WORDS_PER_TOKEN = 4
_MAX_WORD_BYTES = 64
_SWAPS = (0.25, 0.05)  # the shares of the vocabulary that are added as pairs, and pruned again
_EXAMPLES = 6
_LINES_FOLLOWED = 150  # by a trace, which cuts them in Python after each round

Result = TypeVar("Result")


def learn_shortest(
    corpus: Corpus,
    config: TrainConfig,
    size: int,
    observer: Observer,
    trace: Trace | None,
    threads: int | None,
) -> spec.Unigram:
    assert corpus.lines is not None
    fixed, required = fixed_tokens(config), _required(config)
    free_slots(config, size, len(required) - len(ASCII))
    target = size - len(fixed) + len(ASCII)

    def is_allowed(token: str) -> bool:
        is_short = len(token.encode()) <= config.token_length_limit or len(token) == 1
        return is_short and len(token.split()) <= _MAX_WORDS and token not in special

    special = set(config.specials.all)
    seed = dict.fromkeys([*required, *filter(is_allowed, _seed(corpus, config, size, observer))])
    return_memory()
    pruner = PathPruner(
        _with_words(corpus, corpus.lines, size), seed, len(required), thread_count(threads)
    )
    sizes = schedule(len(seed), target)
    observer.begin("Pruning", len(sizes), "rounds")
    rounds = pruner.rounds(sizes, is_allowed, corpus.lines.min_count(config))
    for _ in rounds if trace is None else _recorded(rounds, pruner, corpus.lines, trace):
        observer.advance(1)
    observer.end()

    scores, learned = pruner.scores(), pruner.ranked()
    if config.specials.trailing and len(scores) == target:
        learned.pop()  # PAD takes its ID
    tokens = (*fixed, *required[len(ASCII) :], *learned)
    return spec.Unigram(
        tokens,
        tuple(scores.get(token, UNREACHABLE_SCORE) for token in tokens),
        unk=config.specials.roles["unk"],
        byte_fallback=True,
    )


def _required(config: TrainConfig) -> list[str]:
    """The tokens that are never pruned, with ASCII first.

    They include the characters of the special tokens. Spelt in bytes, such a character would score
    lower than the special token, so the token would win even where its text is meant as plain text.
    """
    special = set(config.specials.all)
    characters = (one for token in config.specials.all for one in token if one not in special)
    return list(dict.fromkeys([*ASCII, *characters, *config.required_pieces]))


def _seed(corpus: Corpus, config: TrainConfig, size: int, observer: Observer) -> Iterator[str]:
    """Characters, the commonest first, and then the phrases that are whole characters."""
    characters = sorted(corpus.pretokens.characters(), key=lambda usage: (-usage[1], usage[0]))
    yield from (one for one, count, _ in characters if count >= corpus.min_count(config))
    limit = config.token_length_limit
    as_bpe = replace(config, algo="bpe", phrases=True, max_token_length=limit)
    merges = learn_phrases(corpus, as_bpe, SEED_FACTOR * size, observer, share=_SEED_SHARE)
    for token in merges.tokens[1:]:
        with suppress(UnicodeDecodeError):
            yield token.decode()


def _with_words(corpus: Corpus, lines: Corpus, size: int) -> Corpus:
    """The lines, and the whole corpus's commonest words, each as a line of its own.

    A sample misjudges rare words, and other text has the same words in other phrases.
    """
    factor = _WORD_WEIGHT * lines.scale / corpus.scale
    records = (
        record(word, ceil(count * factor))
        for word, count in corpus.pretokens.most_common(_WORDS_PER_TOKEN * size)
        if len(word) <= _MAX_WORD_BYTES
    )
    words = Pretokens([b"".join(records)])
    return Corpus(weighted_sum([(lines.pretokens, 1), (words, 1)]), lines.scale)


def schedule(size: int, target: int) -> list[int]:
    """The size after each round. Steps are small, because a loss assumes that all else stays."""
    sizes = []
    while size > target:
        size = max(target, int(size * (0.76 if size > 1.5 * target else 0.87)))
        sizes.append(size)
    for share in _SWAPS:
        added = int(share * target)
        sizes += [target + added, target + added // 2, target]
    return sizes


def _recorded(
    rounds: Iterator[PathRound], pruner: PathPruner, lines: Corpus, trace: Trace
) -> Iterator[PathRound]:
    follower = PruningFollower(lines, _LINES_FOLLOWED, lambda score: (score + 1) * TIE_BREAK)
    trace.snapshots.append(follower.snapshot(pruner.scores()))
    for one_round in rounds:
        if one_round.pruned or one_round.added or not trace.rounds:
            trace.rounds.append(one_round)
            trace.snapshots.append(follower.snapshot(pruner.scores()))
        yield one_round


class PathPruner:
    """Resizes a seed vocabulary, whose first `required` tokens always stay."""

    def __init__(self, lines: Corpus, seed: Collection[str], required: int, threads: int) -> None:
        self._lines, self._required, self._threads = lines, required, threads
        self._tokens = list(seed)
        self._uses = np.zeros(len(seed), np.uint64)
        self._losses = self._uses
        self._total = 0
        self._measure()

    def scores(self) -> dict[str, float]:
        return dict(zip(self._tokens, (self._costs() / -UNIT).tolist(), strict=True))

    def ranked(self) -> list[str]:
        """The tokens that are not required, the commonest first. A tie is in text order."""
        learned = zip(self._uses.tolist(), self._tokens, strict=True)
        ranked = sorted((-uses, token) for uses, token in islice(learned, self._required, None))
        return [token for _, token in ranked]

    def rounds(
        self, sizes: Iterable[int], is_allowed: Callable[[str], bool], min_count: int
    ) -> Iterator[PathRound]:
        """Prunes or grows to each size in turn. A small corpus may not reach a larger one."""
        for size in sizes:
            before = len(self._tokens)
            examples, tied = self._prune(size) if size < before else ((), 0)
            if size > before:
                examples = self._add_pairs(size - before, is_allowed, min_count)
            change = len(self._tokens) - before
            if change:
                self._measure()
            tokens = self._total / self._lines.scale
            yield PathRound(before, tokens, max(0, -change), max(0, change), examples, tied)

    def _costs(self) -> np.ndarray:
        """Every token costs 1. A rare one costs a tiny bit more, which only breaks ties."""
        shares = (self._uses + 1.0) / (self._total + 1.0)
        return (UNIT - np.rint(np.log(shares) * (UNIT / TIE_BREAK))).astype(np.uint16)

    def _paths(self) -> ShortestPaths:
        costs = self._costs()
        return ShortestPaths(self._tokens, costs.tobytes(), int(costs.max()))

    def _on_threads(self, work: Callable[..., Result]) -> Iterator[Result]:
        lines, parts = self._lines.pretokens, self._threads
        return ordered_map(lambda part: work(lines, part, parts), range(parts), parts)

    def _measure(self) -> None:
        usage = np.zeros((len(self._tokens) + 1, 2), np.uint64)
        for part in self._on_threads(self._paths().measure):
            usage += np.frombuffer(part, np.uint64).reshape(-1, 2)
        self._uses, self._losses = usage[:-1].T
        self._total = int(usage[:, 0].sum())

    def _prune(self, size: int) -> tuple[tuple[tuple[bytes, float], ...], int]:
        """Keeps the highest losses, and of equal ones the oldest. Returns examples and ties."""
        losses = self._losses.astype(np.float64) / (UNIT * self._lines.scale)
        losses[: self._required] = np.inf
        ranked = np.argsort(-losses, kind="stable")
        examples = [(self._tokens[i].encode(), float(losses[i])) for i in ranked[size:][:_EXAMPLES]]
        at_threshold = losses[ranked] == losses[ranked[size]]
        is_kept = np.zeros(len(ranked), bool)
        is_kept[ranked[:size]] = True
        self._tokens = list(compress(self._tokens, is_kept.tobytes()))
        self._uses = self._uses[is_kept]
        return tuple(examples), int(at_threshold.sum()) if at_threshold[:size].any() else 0

    def _add_pairs(
        self, wanted: int, is_allowed: Callable[[str], bool], min_count: int
    ) -> tuple[tuple[bytes, float], ...]:
        """Joins the commonest adjacent tokens. Returns the first of those, with their counts."""
        paths, added = self._paths(), dict[str, int]()
        list(self._on_threads(paths.count_pairs))
        for left, right, count in paths.take_pairs(CANDIDATES * wanted):
            token = self._tokens[left] + self._tokens[right]
            # It is new, since a best path would have used it.
            if len(added) < wanted and count >= min_count and is_allowed(token):
                added.setdefault(token, count)
        self._tokens += added
        self._uses = np.append(self._uses, np.fromiter(added.values(), np.uint64))
        first = islice(added.items(), _EXAMPLES)
        return tuple((token.encode(), count / self._lines.scale) for token, count in first)
