"""Byte-pair encoding: start from single symbols, and keep joining the best adjacent pair.

>>> words = {("l", "o", "w"): 5, ("l", "o", "t"): 2}
>>> list(train(words, alphabet="lotw"))
[(('l', 'o'), 7), (('lo', 'w'), 5), (('lo', 't'), 2)]
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import AnyStr

from tokcli.engine.spec import Kind, MergeBpe, RankBpe, ScoreBpe
from tokcli.engine.spec.byte_fallback import byte_tokens, fuse_unknown
from tokcli.engine.util.byte_level import to_byte_level

Word = tuple[str, ...]
Pair = tuple[str, str]
# From the counts of the pair, of its left token, of its right token and of all tokens.
Score = Callable[[int, int, int, int], float]


def frequency(pair: int, left: int, right: int, total: int) -> float:
    return pair


def join(pair: Pair, prefix: str = "") -> str:
    """The token that a pair makes. Only its left half keeps a prefix such as "##"."""
    return pair[0] + pair[1].removeprefix(prefix)


def merge(
    word: tuple[AnyStr, ...], pair: tuple[AnyStr, AnyStr], joined: AnyStr
) -> tuple[AnyStr, ...]:
    """Replaces each occurrence of `pair`, from left to right."""
    merged, at = [], 0
    while at < len(word):
        found = word[at : at + 2] == pair
        merged.append(joined if found else word[at])
        at += 2 if found else 1
    return tuple(merged)


def train(
    words: Mapping[Word, int], alphabet: Iterable[str], score: Score = frequency, prefix: str = ""
) -> Iterator[tuple[Pair, int]]:
    """Yields each merge with its count, until none is left. A tie goes to the lowest IDs."""
    ids = {token: id for id, token in enumerate(alphabet)}
    while True:
        tokens: Counter[str] = Counter()
        pairs: Counter[Pair] = Counter()
        for word, count in words.items():
            for token in word:
                tokens[token] += count
            for pair in pairwise(word):
                pairs[pair] += count
        total = tokens.total()
        ranked = [
            (-score(count, tokens[left], tokens[right], total), ids[left], ids[right], left, right)
            for (left, right), count in pairs.items()
            if left in ids and right in ids and join((left, right), prefix) not in ids
        ]
        if not ranked:
            return
        best = min(ranked)[-2:]
        yield best, pairs[best]
        joined = join(best, prefix)
        ids[joined] = len(ids)
        words = {merge(word, best, joined): count for word, count in words.items()}


@dataclass(frozen=True)
class Step:
    """`symbols[index]` has just been made from `pair`, whose rank was the lowest."""

    symbols: Word
    index: int
    pair: Pair
    rank: float  # the index in the merge list, the joined token's ID, or minus its score


class Encoder:
    """The three kinds of BPE differ only in how a pair is ranked."""

    def __init__(self, model: MergeBpe | RankBpe | ScoreBpe) -> None:
        self.model = model
        self.tokens = [to_byte_level(t) if isinstance(t, bytes) else t for t in model.tokens]
        self.ids = {token: id for id, token in enumerate(self.tokens) if token is not None}
        self.prefix = model.continuing_prefix if isinstance(model, MergeBpe) else ""
        merges = model.merges if isinstance(model, MergeBpe) else ()
        self._ranks = {pair: rank for rank, pair in enumerate(merges)}

    def rank(self, pair: Pair) -> float | None:
        """How soon a pair is joined, or None if it never is."""
        if isinstance(self.model, MergeBpe):
            return self._ranks.get((self.ids[pair[0]], self.ids[pair[1]]))
        id = self.ids.get(join(pair))
        if id is None or isinstance(self.model, RankBpe):
            return id
        joinable = self.model.kinds[id] in (Kind.NORMAL, Kind.USER_DEFINED)
        return -self.model.scores[id] if joinable else None

    def start(self, pretoken: str) -> Word:
        """The symbols before any merge. Some models look the whole pre-token up first."""
        model = self.model
        if isinstance(model, ScoreBpe):
            return tuple(pretoken)
        if pretoken in self.ids and (isinstance(model, RankBpe) or model.ignore_merges):
            return (pretoken,)
        if isinstance(model, RankBpe):
            return tuple(pretoken)
        ids = []
        for index, character in enumerate(pretoken):
            symbol = self.prefix + character if index else character
            symbol += model.end_of_word if index == len(pretoken) - 1 else ""
            ids += self._look_up(symbol, model.byte_fallback, model.unk)
        ids = fuse_unknown(ids, model.unk) if model.fuse_unk else ids
        return tuple(self.tokens[id] or "" for id in ids)

    def steps(self, pretoken: str) -> Iterator[Step]:
        symbols = self.start(pretoken)
        while True:
            ranks = enumerate(map(self.rank, pairwise(symbols)))
            ranked = [(rank, index) for index, rank in ranks if rank is not None]
            if not ranked:
                return
            rank, index = min(ranked)
            pair = symbols[index], symbols[index + 1]
            symbols = (*symbols[:index], join(pair, self.prefix), *symbols[index + 2 :])
            yield Step(symbols, index, pair, rank)

    def encode(self, pretoken: str) -> list[int]:
        symbols = self.start(pretoken)
        for step in self.steps(pretoken):
            symbols = step.symbols
        if not isinstance(self.model, ScoreBpe):
            return [self.ids[symbol] for symbol in symbols if symbol in self.ids]
        unk = self.model.kinds.index(Kind.UNKNOWN)
        return fuse_unknown(
            [id for symbol in symbols for id in self._look_up(symbol, True, unk)], unk
        )

    def _look_up(self, symbol: str, byte_fallback: bool, unk: int | None) -> list[int]:
        if symbol in self.ids:
            return [self.ids[symbol]]
        fallback = byte_tokens(symbol, self.ids) if byte_fallback else []
        return fallback or ([] if unk is None else [unk])
