"""The merge loop of BPE as first published (arXiv 1508.07909).

Each word ends in the symbol `</w>`, and a tie goes to the pair that is seen first. The distinct
words lie end to end in one linked list, in the order in which the corpus first has them, so the
pair that is seen first is the one with the lowest position.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from heapq import heappop, heappush

from tokcli.engine.spec.word_end import MARKER
from tokcli.engine.training.trainers.merge_loop import Merge, Rules

Pair = tuple[int, int]
Entry = tuple[int, int, Pair]  # minus the count, the first position, and the pair

_MARKER = MARKER.encode()


class TextbookMerges:
    """A `MergeLoop`. `tokens` are by ID, and 0 means no token."""

    def __init__(
        self, words: Iterable[tuple[Sequence[bytes], int]], tokens: Sequence[bytes], rules: Rules
    ) -> None:
        self._rules, self._left_to_make = rules, rules.merges
        self._spellings = list(tokens)
        self._taken = {*tokens, *rules.reserved}
        self.tokens = 0  # the length of the corpus
        ids = {token: id for id, token in enumerate(tokens)}
        # By position. A 0 stands between words, so that no pair spans two.
        self._ids, self._weights = [0], [0]
        for symbols, count in words:
            self._ids += [*(ids.get(symbol, 0) for symbol in symbols), 0]
            self._weights += [count] * (len(symbols) + 1)
            self.tokens += count * len(symbols)
        self._next = list(range(1, len(self._ids) + 1))
        self._previous = list(range(-1, len(self._ids) - 1))
        self._counts: Counter[Pair] = Counter()
        self._positions: defaultdict[Pair, set[int]] = defaultdict(set)
        self._queue: list[Entry] = []
        for pair in {self._add(at) for at in range(len(self._ids) - 1)}:
            self._enqueue(pair)

    def step(self, limit: int) -> list[Merge]:
        """Makes up to `limit` merges."""
        made: list[Merge] = []
        while len(made) < limit and self._left_to_make and (best := self._pop()):
            made.append(_as_merge(best))
            self._merge(best[2])
            self._left_to_make -= 1
        return made

    def top_candidates(self, limit: int) -> tuple[list[Merge], int]:
        """The best pairs, and how many pairs share the best count."""
        best: list[Entry] = []
        while (len(best) < limit or best[-1][0] == best[0][0]) and (entry := self._pop()):
            best.append(entry)
        for entry in best:
            heappush(self._queue, entry)
        return list(map(_as_merge, best[:limit])), sum(entry[0] == best[0][0] for entry in best)

    def _pop(self) -> Entry | None:
        """A queued pair can only lose positions, so a stale entry is renewed when it comes up."""
        while self._queue:
            entry = heappop(self._queue)
            if -entry[0] != self._counts[entry[2]]:
                self._enqueue(entry[2])
            elif self._may_join(*entry[2]):
                return entry
        return None

    def _may_join(self, left: int, right: int) -> bool:
        """Text that spells `</w>` never joins into it, since that would decode as a space."""
        joined = self._spellings[left] + self._spellings[right]
        text = joined.removesuffix(_MARKER) if self._spellings[right].endswith(_MARKER) else joined
        fits = len(text.decode()) <= self._rules.max_length
        return fits and _MARKER not in text and joined not in self._taken

    def _merge(self, pair: Pair) -> None:
        id, made = len(self._spellings), set()
        self._spellings.append(self._spellings[pair[0]] + self._spellings[pair[1]])
        self._taken.add(self._spellings[id])
        for at in sorted(self._positions[pair]):
            if at not in self._positions[pair]:
                continue  # in "aaa", the first pair has taken half of the second
            before, second = self._previous[at], self._next[at]
            for position in (before, at, second):
                self._remove(position)
            after = self._next[second]
            self._ids[at], self._next[at], self._previous[after] = id, after, at
            made |= {self._add(before), self._add(at)}
            self.tokens -= self._weights[at]
        for new in made:
            self._enqueue(new)

    def _pair_at(self, at: int) -> Pair:
        return self._ids[at], self._ids[self._next[at]]

    def _add(self, at: int) -> Pair:
        if all(pair := self._pair_at(at)):
            self._counts[pair] += self._weights[at]
            self._positions[pair].add(at)
        return pair

    def _remove(self, at: int) -> None:
        if all(pair := self._pair_at(at)):
            self._counts[pair] -= self._weights[at]
            self._positions[pair].remove(at)

    def _enqueue(self, pair: Pair) -> None:
        if (count := self._counts[pair]) >= self._rules.min_count:
            heappush(self._queue, (-count, min(self._positions[pair]), pair))


def _as_merge(entry: Entry) -> Merge:
    return *entry[2], -entry[0], float(-entry[0]), 0
