"""Why a text became its tokens.

The engine gives the stages and the pre-tokens. The model's step is replayed by the plain-Python
reference, and a replay is only ever shown if it ends in the engine's own IDs.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import regex

from tokcli.engine import spec as steps
from tokcli.engine.compiler.pipeline import build_pipeline
from tokcli.engine.metrics import BoundTokenizer
from tokcli.engine.metrics.aligned import AlignedText, Token
from tokcli.engine.reference import bpe, pretokens, unigram, wordpiece
from tokcli.engine.spec.describe import describe_step
from tokcli.engine.util.buffers import as_bytes
from tokcli.engine.util.byte_level import from_byte_level

MAX_PRETOKEN_SYMBOLS = 400  # symbols; the reference takes quadratic time
_WORDS = regex.compile(f"{steps.SPACE_MARK}*[^{steps.SPACE_MARK}]+|{steps.SPACE_MARK}+")


@dataclass(frozen=True)
class Merge:
    at: int  # the place of its left half among the symbols so far
    rank: float
    left: bytes
    right: bytes
    joined: bytes


@dataclass(frozen=True)
class Merges:
    """BPE. `rank` is a place in the merge list, an ID, or SentencePiece's score negated."""

    symbols: list[bytes]
    merges: list[Merge]


@dataclass(frozen=True)
class Match:
    token: bytes | None
    missed: list[bytes]  # the longer ones, which the vocabulary lacks


@dataclass(frozen=True)
class Matches:
    """WordPiece."""

    matches: list[Match]


@dataclass(frozen=True)
class Segmentation:
    tokens: list[bytes]
    scores: list[float | None]  # None for a character that is no token
    score: float
    probability: float


@dataclass(frozen=True)
class Segmentations:
    """Unigram, the most probable first."""

    segmentations: list[Segmentation]


Reason = Merges | Matches | Segmentations | str
_Found = list[tuple[bytes, int | None, int, int]]


@dataclass(frozen=True)
class Pretoken:
    """A pre-token, or an added token, with what became of it."""

    text: bytes
    tokens: tuple[Token, ...]
    is_added: bool = False
    spelling: str | None = None  # the model's, if its step can be replayed


@dataclass(frozen=True)
class Explanation:
    aligned: AlignedText
    normalized: list[tuple[str, bytes]]  # each normalizer in words, and the text after it
    split: list[Pretoken]  # as the splitters gave them, without tokens
    pretokens: list[Pretoken]


class _AlwaysMerging(bpe.Encoder):
    """Merges even a pre-token that the model would look up whole, to show how it is built."""

    def start(self, pretoken: str) -> bpe.Word:
        return tuple(pretoken) if isinstance(self.model, steps.RankBpe) else super().start(pretoken)


class Explainer:
    def __init__(self, bound: BoundTokenizer) -> None:
        self.bound = bound
        self._spec = spec = bound.tokenizer.spec
        self._reference = pretokens.encoder(spec.model)
        self._merging: bpe.Encoder | None = None
        if isinstance(self._reference, unigram.Encoder) and not bound.allow_special:
            for token in (token for token in spec.added if token.special):
                self._reference.scores.pop(token.text, None)

    def explain(self, aligned: AlignedText) -> Explanation:
        """`aligned` is a whole document."""
        data, normalizers = as_bytes(aligned.text), self._spec.normalizers
        normalized = [
            (
                describe_step(step),
                build_pipeline(normalizers=normalizers[: index + 1]).normalize(data),
            )
            for index, step in enumerate(normalizers)
        ]
        split = [Pretoken(text, (), id is not None) for text, id, _, _ in self._split(aligned)]
        return Explanation(aligned, normalized, split, self.pretokens(aligned))

    def pretokens(self, aligned: AlignedText) -> list[Pretoken]:
        prefix, suffix = self.bound.special_affixes()
        tokens, end = aligned.tokens, len(aligned.tokens) - len(suffix)
        before, after = (
            [Pretoken(token.data, (token,), is_added=True) for token in frame]
            for frame in (tokens[: len(prefix)], tokens[end:])
        )
        return [*before, *self._pretokens(self._split(aligned), tokens[len(prefix) : end]), *after]

    def reason(self, pretoken: Pretoken, nbest: int) -> Reason:
        reference, spelling = self._reference, pretoken.spelling
        if pretoken.is_added:
            if pretoken.tokens[0].start == pretoken.tokens[0].end:
                return "The post-processor adds it, as --add-special asks."
            return "An added token: it is found before the model runs, and is never cut."
        if spelling is None:
            return "This piece is too long to replay, or its tokens depend on its neighbours."
        if isinstance(reference, bpe.Encoder):
            return self._merges(reference, spelling, len(pretoken.tokens))
        if isinstance(reference, wordpiece.Encoder):
            if len(spelling) > reference.model.max_word_chars:
                return f"A word of over {reference.model.max_word_chars} characters is unknown."
            return Matches([self._match(step) for step in reference.steps(spelling)])
        if isinstance(reference, unigram.Encoder):
            chosen = tuple(edge.token for edge in reference.best(spelling))
            cuts = sorted(reference.n_best(spelling, nbest + 1), key=lambda c: c.tokens != chosen)
            return Segmentations([self._segmentation(reference, cut) for cut in cuts[:nbest]])
        if spelling in reference.ids:
            return "The whole word is in the vocabulary."
        return "The vocabulary lacks this word, and this model never cuts one."

    def _split(self, aligned: AlignedText) -> _Found:
        engine = self.bound.tokenizer.engine
        return engine.pipeline.pre_tokenize(as_bytes(aligned.text), self.bound.allow_special)

    def _pretokens(self, found: _Found, tokens: tuple[Token, ...]) -> Iterator[Pretoken]:
        at = 0
        for index, (text, added, _, _) in enumerate(found):
            if added is not None:
                yield Pretoken(text, tokens[at : at + 1], is_added=True)
                at += 1
            elif replayed := self._replay(text, tokens, at):
                yield from replayed
                at += sum(len(pretoken.tokens) for pretoken in replayed)
            else:
                limit = found[index + 1][2] if index + 1 < len(found) else float("inf")
                end = bisect_left(tokens, limit, at, key=lambda token: token.byte_start)
                yield Pretoken(text, tokens[at:end])
                at = end

    def _replay(self, text: bytes, tokens: tuple[Token, ...], at: int) -> list[Pretoken]:
        """SentencePiece gives its model whole texts, which are taken a word at a time if alike."""
        whole = pretokens.spelling(self._spec, text)
        for parts in (_WORDS.findall(whole), [whole]):
            if max(map(len, parts)) > MAX_PRETOKEN_SYMBOLS:
                continue
            ids = [self._reference.encode(part) for part in parts]
            ends = accumulate(map(len, ids), initial=at)
            owned = [tokens[start:end] for start, end in pairwise(ends)]
            if ids == [[token.id for token in own] for own in owned]:
                return [
                    Pretoken(text if part == whole else as_bytes(part), own, spelling=part)
                    for part, own in zip(parts, owned, strict=True)
                ]
        return []

    def _merges(self, reference: bpe.Encoder, spelling: str, tokens: int) -> Reason:
        model = reference.model
        if isinstance(model, steps.MergeBpe) and model.ignore_merges:
            model = replace(model, ignore_merges=False)
        self._merging = self._merging or _AlwaysMerging(model)
        symbols, taken = self._merging.start(spelling), list(self._merging.steps(spelling))
        if len(reference.start(spelling)) == tokens == 1 < len(symbols) - len(taken):
            return "The whole piece is in the vocabulary, which this model checks before merging."
        read = self._readable
        merges = [
            Merge(s.index, s.rank, read(s.pair[0]), read(s.pair[1]), read(s.symbols[s.index]))
            for s in taken
        ]
        return Merges([read(symbol) for symbol in symbols], merges)

    def _match(self, step: wordpiece.Step) -> Match:
        token = None if step.token is None else self._readable(step.token)
        return Match(token, [self._readable(missed) for missed in step.missed])

    def _segmentation(self, reference: unigram.Encoder, cut: unigram.Segmentation) -> Segmentation:
        scores = [reference.scores.get(token) for token in cut.tokens]
        return Segmentation([*map(self._readable, cut.tokens)], scores, cut.score, cut.probability)

    def _readable(self, spelling: str) -> bytes:
        vocabulary = self.bound.tokenizer.vocabulary
        id = self._reference.ids.get(spelling)
        if id is not None:
            return vocabulary.bytes(id)
        return (vocabulary.is_byte_level and from_byte_level(spelling)) or as_bytes(spelling)
