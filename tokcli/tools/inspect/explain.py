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
from tokcli.engine.reference import bpe, unigram, wordpiece
from tokcli.engine.reference import pretokens as pieces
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
class Piece:
    """A pre-token, or an added token, with what became of it."""

    text: bytes
    tokens: tuple[Token, ...]
    is_added: bool = False
    spelling: str | None = None  # the model's, if its step can be replayed


@dataclass(frozen=True)
class Explanation:
    passage: AlignedText
    normalized: list[tuple[str, bytes]]  # each normalizer in words, and the text after it
    pre_tokens: list[Piece]  # as the splitters gave them, without tokens
    pieces: list[Piece]


class _AlwaysMerging(bpe.Encoder):
    """Merges even a piece that the model would look up whole, to show how that token is built."""

    def start(self, piece: str) -> bpe.Word:
        return tuple(piece) if isinstance(self.model, steps.RankBpe) else super().start(piece)


class Explainer:
    def __init__(self, encoder: BoundTokenizer) -> None:
        self.encoder = encoder
        self._spec = spec = encoder.tokenizer.spec
        self._reference = pieces.encoder(spec.model)
        self._merging: bpe.Encoder | None = None
        if isinstance(self._reference, unigram.Encoder) and not encoder.allow_special:
            for token in (token for token in spec.added if token.special):
                self._reference.scores.pop(token.text, None)

    def explain(self, passage: AlignedText) -> Explanation:
        """`passage` is a whole document."""
        data, normalizers = as_bytes(passage.text), self._spec.normalizers
        normalized = [
            (
                describe_step(step),
                build_pipeline(normalizers=normalizers[: index + 1]).normalize(data),
            )
            for index, step in enumerate(normalizers)
        ]
        pre_tokens = [Piece(text, (), id is not None) for text, id, _, _ in self._split(passage)]
        return Explanation(passage, normalized, pre_tokens, self.pieces(passage))

    def pieces(self, passage: AlignedText) -> list[Piece]:
        prefix, suffix = self.encoder.frame(False, False)
        tokens, end = passage.tokens, len(passage.tokens) - len(suffix)
        before, after = (
            [Piece(token.data, (token,), is_added=True) for token in frame]
            for frame in (tokens[: len(prefix)], tokens[end:])
        )
        return [*before, *self._pieces(self._split(passage), tokens[len(prefix) : end]), *after]

    def reason(self, piece: Piece, n_best: int) -> Reason:
        encoder, spelling = self._reference, piece.spelling
        if piece.is_added:
            if piece.tokens[0].start == piece.tokens[0].end:
                return "The post-processor adds it, as --add-special asks."
            return "An added token: it is found before the model runs, and is never cut."
        if spelling is None:
            return "This piece is too long to replay, or its tokens depend on its neighbours."
        if isinstance(encoder, bpe.Encoder):
            return self._merges(encoder, spelling, len(piece.tokens))
        if isinstance(encoder, wordpiece.Encoder):
            if len(spelling) > encoder.model.max_word_chars:
                return f"A word of over {encoder.model.max_word_chars} characters is unknown."
            return Matches([self._match(step) for step in encoder.steps(spelling)])
        if isinstance(encoder, unigram.Encoder):
            chosen = tuple(edge.token for edge in encoder.best(spelling))
            cuts = sorted(encoder.n_best(spelling, n_best + 1), key=lambda c: c.tokens != chosen)
            return Segmentations([self._segmentation(encoder, cut) for cut in cuts[:n_best]])
        if spelling in encoder.ids:
            return "The whole word is in the vocabulary."
        return "The vocabulary lacks this word, and this model never cuts one."

    def _split(self, passage: AlignedText) -> _Found:
        pipeline = self.encoder.tokenizer.engine.pipeline
        return pipeline.pre_tokenize(as_bytes(passage.text), self.encoder.allow_special)

    def _pieces(self, found: _Found, tokens: tuple[Token, ...]) -> Iterator[Piece]:
        at = 0
        for index, (text, added, _, _) in enumerate(found):
            if added is not None:
                yield Piece(text, tokens[at : at + 1], is_added=True)
                at += 1
            elif replayed := self._replay(text, tokens, at):
                yield from replayed
                at += sum(len(piece.tokens) for piece in replayed)
            else:
                limit = found[index + 1][2] if index + 1 < len(found) else float("inf")
                end = bisect_left(tokens, limit, at, key=lambda token: token.byte_start)
                yield Piece(text, tokens[at:end])
                at = end

    def _replay(self, text: bytes, tokens: tuple[Token, ...], at: int) -> list[Piece]:
        """SentencePiece gives its model whole texts, which are taken a word at a time if alike."""
        whole = pieces.spelling(self._spec, text)
        for parts in (_WORDS.findall(whole), [whole]):
            if max(map(len, parts)) > MAX_PRETOKEN_SYMBOLS:
                continue
            ids = [self._reference.encode(part) for part in parts]
            ends = accumulate(map(len, ids), initial=at)
            owned = [tokens[start:end] for start, end in pairwise(ends)]
            if ids == [[token.id for token in own] for own in owned]:
                return [
                    Piece(text if part == whole else as_bytes(part), own, spelling=part)
                    for part, own in zip(parts, owned, strict=True)
                ]
        return []

    def _merges(self, encoder: bpe.Encoder, spelling: str, tokens: int) -> Reason:
        model = encoder.model
        if isinstance(model, steps.MergeBpe) and model.ignore_merges:
            model = replace(model, ignore_merges=False)
        self._merging = self._merging or _AlwaysMerging(model)
        symbols, taken = self._merging.start(spelling), list(self._merging.steps(spelling))
        if len(encoder.start(spelling)) == tokens == 1 < len(symbols) - len(taken):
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

    def _segmentation(self, encoder: unigram.Encoder, cut: unigram.Segmentation) -> Segmentation:
        scores = [encoder.scores.get(token) for token in cut.tokens]
        return Segmentation([*map(self._readable, cut.tokens)], scores, cut.score, cut.probability)

    def _readable(self, spelling: str) -> bytes:
        vocabulary = self.encoder.tokenizer.vocabulary
        id = self._reference.ids.get(spelling)
        if id is not None:
            return vocabulary.bytes(id)
        return (vocabulary.is_byte_level and from_byte_level(spelling)) or as_bytes(spelling)
